import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, expiryAfter, sortable } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { queryAll } from './paging.ts';

const MINUTE = 60_000;
const KEPT_DAYS = 2;

type Counts = { written: number; dirty: number };

/** For the chart only: a crash can lose a batch here, never in the counters. */
export function addToHistory({ items, clock, metric }: Services, task: TaskIdentity, counts: Counts): Promise<void> {
  metric('RowsWritten', counts.written, 'Count');
  if (counts.dirty > 0) metric('RowsRejected', counts.dirty, 'Count');
  const now = clock.now();
  const key = { pk: collectionOf(task, 'history'), sk: sortable(Math.floor(now / MINUTE)) };
  return items.add({ ...key, expiresAt: expiryAfter(now, KEPT_DAYS) }, counts);
}

/** One point a minute, oldest first. */
export async function readHistory({ items, clock }: Services, task: TaskIdentity, minutes: number) {
  const last = Math.floor(clock.now() / MINUTE);
  const first = last - minutes + 1;
  const stored = await queryAll<Item & Counts>(items, collectionOf(task, 'history'), {
    between: [sortable(first), sortable(last)],
  });
  const byMinute = new Map(stored.map((item) => [Number(item.sk), item]));
  return Array.from({ length: minutes }, (_, offset) => {
    const { written = 0, dirty = 0 } = byMinute.get(first + offset) ?? {};
    return { at: new Date((first + offset) * MINUTE).toISOString(), written, dirty };
  });
}
