// Someone else's producer, over HTTP or the inbox.
import { movesKey, told } from './application.ts';
import { FORMATS } from './formats.ts';
import { unchangedBy } from './log-decoder.ts';

/** Rowkeeper waits 30 seconds for the second half of a key change. */
const PROMPT_MS = 20_000;
const LATE_MS = 60_000;

export class Producer {
  /** The second half of a key change came after Rowkeeper had ceased to wait for it. */
  wasLate = false;
  private sent;

  constructor(
    readonly pipeline,
    readonly application,
  ) {
    this.sent = application.log.length;
  }

  private async send(records) {
    if (records.length === 0) return;
    if (this.application.traits.feed === 'http') await this.pipeline.post(records);
    else this.pipeline.world.aws.enqueue('inbox', JSON.stringify(records), { group: 'sim' });
  }

  /** Lets the writer meet the first half of a key change alone. */
  private async linger() {
    const { world } = this.pipeline;
    const since = world.now;
    if (this.application.traits.sendsLateHalves && world.random.chance(0.3)) {
      this.wasLate = true;
      await world.runFor(LATE_MS);
    }
    for (let left = world.random.pick([0, 30, 200]); left > 0 && world.now < since + PROMPT_MS; left--)
      if (!(await world.step(true))) return;
  }

  /** Moves on what has been committed. */
  async deliver() {
    const { application } = this;
    const { database, log, names, traits } = application;
    const records = [];
    for (; this.sent < log.length; this.sent++) {
      const { events, committedAt } = log[this.sent];
      for (const [at, event] of told(database, events).entries()) {
        if (!names.includes(event.table)) continue;
        const [first, ...rest] = FORMATS[traits.format](application, event, { number: this.sent, at, committedAt });
        records.push(first);
        // Once a delete without children is written, only a source could tell the values that its create leaves out.
        const mayPart = movesKey(database, event) && (traits.hasSource || unchangedBy(application, event).length === 0);
        if (rest.length > 0 && mayPart && this.pipeline.world.random.chance(0.4)) {
          await this.send(records.splice(0));
          await this.linger();
        }
        records.push(...rest);
      }
    }
    await this.send(records);
  }
}
