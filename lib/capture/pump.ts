import type { ChangeLog, LoggedChange, ResumeToken } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { feedOf } from '../store/lease.ts';
import { type Gathered, Gathering } from './gathering.ts';
import type { LeaseHolder } from './lease-holder.ts';
import { lastPositionOf, queueLogged } from './queue-logged.ts';
import { tableFinders } from './table-finder.ts';

const MOST_WAIT_MS = 100;

/** Moves changes from the log to the queue. One batch is read while the one before it is being queued. */
export class Pump {
  private readonly gathering = new Gathering();
  private sending: Promise<void> = Promise.resolve();
  private beingSent: LoggedChange | undefined;
  /** Everything before it is on the queue. Undefined until the log has told where this run stands. */
  private queuedTo: ResumeToken | undefined;
  /** By the source's clock. */
  lastCommittedAt: number | undefined;

  constructor(
    private readonly services: Services,
    private readonly holder: LeaseHolder,
    private readonly log: ChangeLog,
    private readonly finderFor = tableFinders(services),
  ) {}

  /** Reads for a moment. */
  async step(): Promise<void> {
    const { gathering } = this;
    const waitMs = Math.max(0, Math.min(MOST_WAIT_MS, gathering.dueAt - performance.now()));
    gathering.add(await this.log.read(waitMs), performance.now());
    if (gathering.dueAt <= performance.now()) await this.dispatch();
  }

  private async dispatch(): Promise<void> {
    await this.sending;
    const { isHuge } = this.gathering;
    this.sending = this.send(this.gathering.take());
    this.sending.catch((error) => this.holder.fail(error));
    // Packing holds a batch several times over, so there is no room for a second such one.
    if (isHuge) await this.sending;
  }

  private async send({ changes, token }: Gathered): Promise<void> {
    const { holder } = this;
    if (changes.length > 0) {
      this.beingSent = changes[0];
      // The task is read after the changes, so a table that it lacks will get them from its full sync.
      const task = await holder.reload();
      await queueLogged(this.services, task, changes, {
        find: await this.finderFor(task),
        queuedThrough: holder.position,
        feed: { name: feedOf(task) },
        clockOffsetMs: holder.lease.progress?.clockOffsetMs,
      });
      this.beingSent = undefined;
      this.lastCommittedAt = changes.at(-1)?.change.transaction?.committedAt;
    }
    // A description takes no number of its own, so it must not hide the one that a new connection sends.
    const last = changes.findLast(({ change }) => change.op !== 'schema');
    holder.advance(last && lastPositionOf(last), token);
    if (token === undefined) return;
    this.queuedTo = token;
    this.log.acknowledge(token);
  }

  /** Queues every whole transaction that has been read. */
  async flush(): Promise<void> {
    await this.dispatch();
    await this.sending;
  }

  /** Resolves when nothing is on its way to the queue, however that ended. */
  async settle(): Promise<void> {
    await Promise.allSettled([this.sending]);
  }

  hurry(): void {
    this.gathering.hurry();
  }

  hasQueued(head: ResumeToken): boolean {
    return this.queuedTo !== undefined && this.log.hasReached(this.queuedTo, head);
  }

  /** The oldest change that has been read but not queued. */
  get oldest(): LoggedChange | undefined {
    return this.beingSent ?? this.gathering.oldest;
  }

  get isWithinTransaction(): boolean {
    return this.gathering.isWithinTransaction;
  }
}
