// Decides when what has been read goes to the queue. A batch costs the same whether it holds one change or thousands,
// so a quiet table's change goes at once, a steady trickle is gathered, and a burst goes as it fills batches.

import type { LoggedChange, LoggedTable, LogPage, ResumeToken } from '../ports/change-log.ts';
import { tablesOfLogged } from '../ports/change-log.ts';

/** A transaction past either size is cut. */
export const WHOLE_TRANSACTION = { changes: 50_000, bytes: 16 * 2 ** 20 };
const FULL_BATCH = { changes: 50_000, bytes: 5_000_000 };

/** A table that has had no change for this long is quiet. */
const QUIET_MS = 1500;
/** The longest that a change waits for others, and the pause in the log that ends the wait. */
const TRICKLE = { mostMs: 3000, lullMs: 500 };
const BURST = { mostMs: 200, lullMs: 15, leastChanges: 500 };

export interface Gathered {
  changes: LoggedChange[];
  /** The last place between transactions that these changes complete. */
  token: ResumeToken | undefined;
}

class Pile {
  changes: LoggedChange[] = [];
  count = 0;
  bytes = 0;

  add(changes: LoggedChange[]): void {
    for (const logged of changes) {
      this.changes.push(logged);
      this.count += logged.change.op === 'bulk' ? logged.change.count : 1;
      this.bytes += logged.size;
    }
  }

  isPast({ changes, bytes }: typeof FULL_BATCH): boolean {
    return this.count > changes || this.bytes > bytes;
  }
}

/** Times are milliseconds of any steady clock. */
export class Gathering {
  private ready = new Pile();
  /** Of the transaction whose end has not been read. */
  private open = new Pile();
  private token: ResumeToken | undefined;
  private isCut = false;
  private readonly changedAt = new WeakMap<LoggedTable, number>();
  private lastAt = Number.NEGATIVE_INFINITY;
  private firstAt = 0;
  private busySince = 0;
  private isUrgent = false;
  private wasBurst = false;
  private hasMore = false;

  add({ changes, boundary, hasMore = false }: LogPage, now: number): void {
    this.hasMore = hasMore;
    if (boundary) {
      this.open.add(changes.slice(0, boundary.after));
      this.release(now);
      this.token = boundary.token;
      this.isCut = false;
    }
    this.open.add(boundary ? changes.slice(boundary.after) : changes);
    // Once a transaction is cut, nothing is gained by holding more of it than a batch.
    if (this.open.isPast(this.isCut ? FULL_BATCH : WHOLE_TRANSACTION)) {
      this.release(now);
      this.isCut = true;
    }
  }

  private release(now: number): void {
    const { changes } = this.open;
    if (changes.length === 0) return;
    if (this.ready.changes.length === 0) this.firstAt = now;
    if (now - this.lastAt >= QUIET_MS) this.busySince = now;
    this.lastAt = now;
    let previous: LoggedTable | undefined;
    for (const table of changes.flatMap(tablesOfLogged)) {
      if (table === previous) continue;
      this.isUrgent ||= now - (this.changedAt.get(table) ?? Number.NEGATIVE_INFINITY) >= QUIET_MS;
      this.changedAt.set(table, now);
      previous = table;
    }
    this.ready.add(changes);
    this.open = new Pile();
  }

  /** When `take` should be called, if nothing more is read. */
  get dueAt(): number {
    const { ready, firstAt, lastAt } = this;
    if (ready.changes.length === 0) return this.token === undefined ? Number.POSITIVE_INFINITY : 0;
    if (ready.isPast(FULL_BATCH)) return 0;
    // In a backlog every table seems to have been quiet, and each would begin with a batch of its own.
    if (this.hasMore) return firstAt + BURST.mostMs;
    if (this.isUrgent) return 0;
    if (this.wasBurst || ready.count >= BURST.leastChanges)
      return Math.min(firstAt + BURST.mostMs, lastAt + BURST.lullMs);
    // The wait grows with the time that the log has been busy, so a few changes in a row are hardly held up.
    return Math.min(firstAt + Math.min(TRICKLE.mostMs, firstAt - this.busySince), lastAt + TRICKLE.lullMs);
  }

  /** Someone waits for what has been read. */
  hurry(): void {
    this.isUrgent ||= this.ready.changes.length > 0;
  }

  take(): Gathered {
    const gathered = { changes: this.ready.changes, token: this.token };
    if (this.ready.count > 0) this.wasBurst = this.ready.count >= BURST.leastChanges;
    [this.ready, this.token, this.isUrgent] = [new Pile(), undefined, false];
    return gathered;
  }

  get isHuge(): boolean {
    return this.ready.bytes > WHOLE_TRANSACTION.bytes;
  }

  get oldest(): LoggedChange | undefined {
    return this.ready.changes[0] ?? this.open.changes[0];
  }

  get isWithinTransaction(): boolean {
    return this.isCut || this.open.changes.length > 0;
  }
}
