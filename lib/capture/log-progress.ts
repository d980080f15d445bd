import type { ChangeLog, ResumeToken } from '../ports/change-log.ts';
import type { Clock } from '../ports/services.ts';
import { type Lease, LOG_CHECK_MS } from '../store/lease.ts';
import type { Pump } from './pump.ts';

/** Tells how far behind the log the reader is, by whether it has passed the head that it saw at an earlier check. */
export class ProgressCheck {
  /** The oldest head that was not passed at the last check. */
  private goal: { token: ResumeToken; at: number } | undefined;
  private checkedAt = Number.NEGATIVE_INFINITY;
  private lastCommittedAt: number | undefined;
  /** When a change that still waits may have been committed, at the earliest. */
  private behindSince: number | undefined;
  /** At the last check. */
  wasAtHead = false;
  /** Whether this run has ever passed a head. */
  hasCaughtUp = false;

  constructor(
    private readonly clock: Clock,
    private readonly log: ChangeLog,
    private readonly pump: Pump,
  ) {}

  private get hasPassedGoal(): boolean {
    return this.goal !== undefined && this.pump.hasQueued(this.goal.token);
  }

  /** Catching up is told at once. */
  get isDue(): boolean {
    return this.clock.now() - this.checkedAt >= LOG_CHECK_MS || (!this.wasAtHead && this.hasPassedGoal);
  }

  async check({ progress }: Lease): Promise<Pick<Lease, 'progress' | 'lagBytes'>> {
    const { pump, goal } = this;
    const { token, sourceTime, lagBytes } = await this.log.head('recent');
    const now = this.clock.now();
    const clockOffsetMs = now - sourceTime;
    const isPassed = this.hasPassedGoal;
    this.wasAtHead = pump.hasQueued(token) || (isPassed && goal?.at === this.checkedAt);
    this.hasCaughtUp ||= this.wasAtHead || isPassed;
    this.checkedAt = now;
    if (!goal || isPassed) this.goal = { token, at: now };

    // The log is in commit order, so what waits behind the last change read is hardly younger than it.
    const lately = pump.lastCommittedAt === this.lastCommittedAt ? undefined : pump.lastCommittedAt;
    const committedAt = pump.oldest?.change.transaction?.committedAt ?? lately;
    this.lastCommittedAt = pump.lastCommittedAt;
    if (this.wasAtHead) this.behindSince = undefined;
    else if (committedAt !== undefined) this.behindSince = committedAt + clockOffsetMs;
    // A run that has only just begun knows no more than the one before it.
    else if (!goal) return { lagBytes, progress };
    else this.behindSince ??= progress?.waitingSince ?? goal.at;
    return { lagBytes, progress: { checkedAt: now, waitingSince: this.behindSince ?? null, clockOffsetMs } };
  }
}
