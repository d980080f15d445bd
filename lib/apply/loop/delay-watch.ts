// A lane's oldest queued change is among the messages that its writer holds, so the writer can tell the queue's lag.

import type { BatchCommand } from '../../model/state/messages.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { HANDOVER_MS, LATE_MS, noteDelay, REDELIVERY_MS } from '../../store/delays.ts';
import { lastSequenceOf } from '../../store/lanes.ts';
import type { Commands } from './messages.ts';

const LOOK_MS = 1000;
/** A run that takes this long over other work hides the messages that have come behind its own. */
const BLIND_MS = 10_000;

const sinceOf = ({ acceptedAt, parts }: BatchCommand) =>
  acceptedAt - Math.max(0, ...parts.map(({ ageMs = 0 }) => ageMs));

/** Runs beside the writer, so that it also tells of one that the target keeps waiting. */
export class DelayWatch {
  private readonly beganAt: number;
  private readonly batches: { sequence: string; batch: BatchCommand }[];

  private looking: Promise<void> = Promise.resolve();
  private noted: { since: number | null } | undefined;

  constructor(
    private readonly services: Services,
    private readonly task: TaskIdentity,
    private readonly lane: string,
    private readonly deliveries: Commands,
  ) {
    this.beganAt = services.clock.now();
    this.batches = deliveries.flatMap(({ message, sequence }) =>
      message.type === 'batch' && message.parts.some(({ count }) => count > 0) ? [{ sequence, batch: message }] : [],
    );
  }

  /** A store that fails is reported by the writer itself. */
  private inOrder(step: () => Promise<void>): Promise<void> {
    this.looking = this.looking.then(step).catch(() => {});
    return this.looking;
  }

  private isLate(batch: BatchCommand | undefined): batch is BatchCommand {
    return batch !== undefined && this.services.clock.now() - batch.acceptedAt > LATE_MS;
  }

  private note(since: number | null, forMs: number): Promise<void> {
    const { services, task, lane } = this;
    return noteDelay(services, task, `lane#${lane}`, { lane, since, until: services.clock.now() + forMs });
  }

  private async look(): Promise<void> {
    const isBlind = this.services.clock.now() - this.beganAt > BLIND_MS;
    if (!isBlind && !this.isLate(this.batches[0]?.batch)) return;
    const taken = await lastSequenceOf(this.services, this.task, this.lane);
    const oldest = this.batches.find(({ sequence }) => sequence > taken) ?? (isBlind ? undefined : this.batches.at(-1));
    const since = oldest ? sinceOf(oldest.batch) : null;
    if (this.noted?.since === since) return;
    this.noted = { since };
    await this.note(since, REDELIVERY_MS);
  }

  private async close(): Promise<void> {
    const newest = this.batches.at(-1)?.batch;
    if (this.isLate(newest)) return this.note(sinceOf(newest), HANDOVER_MS);
    // A run that died may have left a note too.
    if (this.noted || this.deliveries.some(({ receiveCount }) => receiveCount > 1)) await this.note(null, 0);
  }

  async during(work: () => Promise<void>): Promise<void> {
    const look = () => this.inOrder(() => this.look());
    const { clock } = this.services;
    const lookSoon = (): (() => void) =>
      clock.when(clock.now() + LOOK_MS, () => {
        void look();
        cancel = lookSoon();
      });
    let cancel = lookSoon();
    try {
      await work().finally(() => cancel());
    } catch (error) {
      await look();
      throw error;
    }
    await this.inOrder(() => this.close());
  }
}
