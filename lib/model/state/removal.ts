// What goes with tables that leave their task.

import { sum } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import type { Effect } from './effects.ts';
import type { Table } from './table.ts';
import { garbageOf } from './table.ts';
import type { Task } from './task.ts';

/** What would be lost with these tables; undefined if nothing. */
export function lossOf(tables: Table[]): string | undefined {
  const [dirty = 0, held = 0] = (['dirty', 'held'] as const).map((name) =>
    sum(tables.map(({ record }) => record.counters[name])),
  );
  return dirty + held > 0 ? `${plural(dirty, 'dirty row')} and ${plural(held, 'held change')}` : undefined;
}

export function cleanUpOf(task: Task, removed: Table[]): Effect[] {
  const garbage = removed.filter(({ record }) => record.version > 0).map(({ record }) => garbageOf(task, record));
  const [partitions, prefixes] = [
    garbage.flatMap((one) => one.partitions ?? []),
    garbage.flatMap((one) => one.prefixes ?? []),
  ];
  return garbage.length > 0 ? [{ type: 'purge-later', garbage: { partitions, prefixes } }] : [];
}
