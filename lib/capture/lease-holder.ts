import { isDeepStrictEqual } from 'node:util';
import type { Task } from '../model/state/task.ts';
import type { ResumeToken } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { feedOf, type Lease, leaseKey, reachedIn } from '../store/lease.ts';
import { loadTask } from '../store/tasks.ts';
import { updateItem } from '../store/update.ts';

const LEASE_MS = 50_000;

/** Another run has the lease, or the task no longer reads this log. */
export class Dismissed extends Error {}

/** One run's hold on a task's log. */
export class LeaseHolder {
  lease: Lease;
  /** Whether this run has come further than the runs before it. */
  hasAdvanced = false;
  /** Whether the run before this one rested until it. */
  hasRested = false;
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly services: Services,
    public task: Task,
    private readonly runId: string,
  ) {
    this.lease = { runId, until: 0, lagBytes: 0, failures: 0 };
  }

  /** Answers false if another run has the lease. */
  async begin(): Promise<boolean> {
    const { runId } = this;
    const now = this.services.clock.now();
    const stored = await updateItem<Lease>(this.services, leaseKey(this.task), (held) =>
      held?.runId === runId || (held?.until ?? 0) < now
        ? { ...this.lease, ...held, runId, until: now + LEASE_MS }
        : undefined,
    );
    if (stored?.runId !== runId) return false;
    // Any other run stays for its whole time, so that two chains of brief runs cannot go on side by side.
    this.hasRested = stored.rest?.nextRunId === runId;
    this.lease = { ...stored, rest: undefined, catalogue: this.hasRested ? stored.catalogue : undefined };
    return true;
  }

  /** Answers false if another run has taken the lease. */
  private async store(until: number): Promise<boolean> {
    const stored = await updateItem<Lease>(this.services, leaseKey(this.task), (held) =>
      held?.runId === this.runId ? { ...this.lease, until } : undefined,
    );
    return stored?.runId === this.runId;
  }

  async renew(fields: Partial<Lease>): Promise<void> {
    Object.assign(this.lease, fields);
    if (!(await this.store(this.services.clock.now() + LEASE_MS))) throw new Dismissed();
  }

  /** Answers false if the lease was no longer this run's. */
  end(): Promise<boolean> {
    return this.store(0);
  }

  /** Ends the lease likewise, but keeps the sweep from sending a reader meanwhile. */
  restUntil(nextRunId: string): Promise<boolean> {
    this.lease.rest = { nextRunId, until: this.services.clock.now() + LEASE_MS };
    return this.end();
  }

  /** Whether the task, as it is now, still reads the log that this run opened. */
  isFor(task: Task): boolean {
    const isSameLog =
      feedOf(task) === feedOf(this.task) && isDeepStrictEqual(task.definition.source, this.task.definition.source);
    return task.capture.state === 'active' && isSameLog;
  }

  async reload(): Promise<Task> {
    const task = await loadTask(this.services, this.task);
    if (!task || !this.isFor(task)) throw new Dismissed();
    this.task = task;
    return task;
  }

  /** Of the last change that is queued; empty if none is. */
  get position(): string {
    return reachedIn(this.task, this.lease)?.position ?? '';
  }

  /** Stored with the next renewal. What a crash has read twice, the tables' high-water marks leave out. */
  advance(position = '', token?: ResumeToken): void {
    const old = reachedIn(this.task, this.lease);
    const isFurther = position > this.position;
    this.hasAdvanced ||= isFurther || (token !== undefined && old?.token !== undefined && token !== old.token);
    this.lease.reached = {
      feed: feedOf(this.task),
      position: isFurther ? position : this.position,
      token: token ?? old?.token,
    };
  }

  /** Work that runs beside the reading ends the run through this. */
  fail(error: unknown): void {
    this.failure ??= { error };
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }
}
