// The store keeps dirty rows by a digest of their key. To search or relate them, a table's are read once, and an outline
// of them is kept for as long as they stay as they are.

import { mapAll } from '../general/concurrency.ts';
import { digest } from '../general/text.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { dirtyPartition } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { readDirtyKey } from './dirty-list.ts';
import type { DirtyItem } from './dirty-rows.ts';
import { dirtyPages } from './dirty-rows.ts';
import { cached } from './documents.ts';

const OUTLINE_CHARACTERS = 100;
const HEX_DIGITS = [...'0123456789abcdef'];

export const stateOf = (task: Task, record: TableRecord) =>
  digest(
    JSON.stringify([
      dirtyPartition(task, record),
      record.dirtySequence,
      record.dirtyRevision,
      record.epoch,
      record.causes,
    ]),
  );

export interface Outline extends Pick<DirtyItem, 'sk' | 'sequence' | 'cause' | 'column' | 'failedAt' | 'waitsFor'> {
  table: string;
  key: string[];
}

export function outlinesOf(services: Services, task: Task, table: Table): Promise<Outline[]> {
  const { planned, record } = table;
  const partition = dirtyPartition(task, record);
  const outline = async (item: DirtyItem): Promise<Outline> => {
    const { sk, sequence, cause, column, failedAt, waitsFor } = item;
    const key = Object.values((await readDirtyKey(services, table, item)) ?? {}).map((value) => value ?? '');
    return { table: planned.id, sk, sequence, cause, column, failedAt, waitsFor, key };
  };
  const scan = async (digit: string) => {
    const pages: Outline[][] = [];
    for await (const items of dirtyPages(services, partition, { between: [digit, `${digit}g`] }))
      pages.push(await mapAll(items, outline));
    return pages.flat();
  };
  return cached(services, `dirty outlines ${stateOf(task, record)}`, async () => {
    // Sixteen ranges at once are quicker only where there is more than a page.
    const outlines = (await mapAll(record.counters.dirty > 2000 ? HEX_DIGITS : [''], scan)).flat();
    return [outlines, outlines.length * OUTLINE_CHARACTERS];
  });
}
