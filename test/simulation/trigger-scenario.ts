// A trigger that both databases have must be skipped at the target. One that only the target has must fire once for
// each row that is written, also when a writer dies after its commit.
import assert from 'node:assert/strict';
import { hasAction } from '../../lib/model/schema/foreign-keys.ts';
import { spell } from './related/contents.ts';
import { RelatedScenario } from './related-scenario.ts';

/** A second firing leaves a second mark. */
const stamp = (row) => ({ ...row, note: `${row.note}!` });

export class TriggerScenario extends RelatedScenario {
  /** By row as it was spelt: how often the source has written it, less how often the target has. */
  private unwritten = new Map();

  constructor(world) {
    const { random } = world;
    super(world, { targetKeys: random.pick(['all', 'none']), hasKeylessChild: false, isPrompt: true });
    const { source, target, names } = this;
    const isPostgres = target.engine === 'postgres';
    // MySQL cannot skip a trigger, and its cascades fire none.
    const stamped = names.filter(() => isPostgres && random.chance(0.4));
    this.audited = names.filter(() => random.chance(0.6));
    source.triggers = stamped.map((table) => ({ table, name: 'stamp', fires: 'origin', rewrite: stamp }));
    const audit = (table) => ({ table, name: 'audit', fires: isPostgres && random.chance(0.6) ? 'always' : 'origin' });
    target.triggers = [...source.triggers, ...this.audited.map(audit)];
    source.observers.push(({ events }) => events.forEach((event) => void this.count(event, 1)));
    target.observers.push((transaction) => this.judge(transaction));
  }

  private count({ table, row }, step) {
    const text = row && spell(this.source, table, row);
    if (text) this.unwritten.set(text, (this.unwritten.get(text) ?? 0) + step);
    return text && this.unwritten.get(text);
  }

  private judge(transaction) {
    const { bugs } = this.world;
    const { syncs, feed, listsCascades, hasFilters } = this.traits;
    const isCopy = transaction.asked.some(({ phase }) => phase === 'full');
    // A change may write again a row that was read from the source before it.
    const readsSource = syncs || hasFilters || (feed !== 'log' && !listsCascades);
    for (const event of transaction.events.filter(({ table, row }) => row && this.audited.includes(table))) {
      const { table, old, row } = event;
      const text = spell(this.source, table, row);
      if (!transaction.triggersOn(table).some(({ name }) => name === 'audit'))
        bugs.push(`No trigger fired for ${text}`);
      if (isCopy ? old : !readsSource && this.count(event, -1) < 0) bugs.push(`A trigger fired again for ${text}`);
    }
  }

  /** Switching PostgreSQL's keys or shared triggers off would skip an ordinary trigger of the target's too. */
  async start() {
    const { engine, triggers, foreignKeys } = this.target;
    const { status, json } = await this.world.withoutFaults(() => this.call('POST', '/start'));
    if (status < 300) return;
    const ordinary = triggers.filter(({ name, fires }) => name === 'audit' && fires === 'origin');
    const mayNeedRole = this.source.triggers.length > 0 || this.traits.hasCycles || foreignKeys.some(hasAction);
    assert.ok(engine === 'postgres' && ordinary.length > 0 && mayNeedRole, json.detail);
    for (const problem of json.problems) assert.match(problem, /ENABLE ALWAYS TRIGGER/);
    for (const trigger of ordinary) trigger.fires = 'always';
    await super.start();
  }
}
