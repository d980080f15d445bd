// Once a catch-up is done, the target has each row that has not changed since it was asked for, unless something is dirty.
import assert from 'node:assert/strict';
import { contentsOf, surplusOf } from './contents.ts';

export class CatchUps {
  private open = [];

  constructor(readonly scenario) {}

  /** For when the target is about to be emptied. */
  forget() {
    this.open = [];
  }

  async request() {
    const { scenario } = this;
    await scenario.feed.deliver();
    const rows = new Set(scenario.names.flatMap((name) => [...scenario.source.rowsOf(name).values()]));
    const { status, json } = await scenario.call('POST', '/catch-up');
    if (status === 202) this.open.push({ id: json.id, rows });
  }

  private async statusOf({ id }) {
    return (await this.scenario.ok('GET', `/operations/${id}`)).status;
  }

  async checkOldest() {
    const { scenario } = this;
    const { source, target, names } = scenario;
    if (this.open.length === 0 || (await this.statusOf(this.open[0])) !== 'done') return;
    const { rows } = this.open.shift();
    const owed = contentsOf(source, names, (name, row) => rows.has(row) && scenario.keeps(name, row));
    const late = surplusOf(owed, contentsOf(target, names));
    if (late.length === 0) return;
    const isTold = (await scenario.list('/tables')).some(({ counters, drift }) => counters.dirty > 0 || drift !== null);
    assert.ok(isTold || scenario.feed.wasLate, `A catch-up was done without ${late}`);
  }

  async assertAllDone() {
    for (const one of this.open) assert.equal(await this.statusOf(one), 'done', 'a catch-up');
  }
}
