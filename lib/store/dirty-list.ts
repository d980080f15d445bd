import type { Selection } from '../model/state/selection.ts';
import type { Table } from '../model/state/table.ts';
import { dirtyPartition } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { changeOf, type DirtyItem, type DirtyRow, dirtyPages, mayHold, passes, viewDirtyRow } from './dirty-rows.ts';
import { MissingDocument } from './documents.ts';

/** A page stops short once it holds this much, so that it fits Lambda's response after escaping. */
export const PAGE_BYTES = 1_000_000;

/** A filter that matches little answers a short page and a cursor, rather than run out of time. */
const MOST_SCANNED = 30_000;

export type ListFilter = Pick<Selection, 'cause' | 'column'>;

/** Undefined for a large row that was superseded while it was being read. */
export async function readDirtyRow(services: Services, table: Table, item: DirtyItem): Promise<DirtyRow | undefined> {
  try {
    return viewDirtyRow(table, item, await changeOf(services, item, table.planned));
  } catch (error) {
    if (error instanceof MissingDocument) return undefined;
    throw error;
  }
}

/** Null for input that has no key, and for a large row that has been superseded. */
export const readDirtyKey = async (services: Services, table: Table, item: DirtyItem) =>
  item.key === undefined ? ((await readDirtyRow(services, table, item))?.key ?? null) : item.key;

/** Gathers rows until it has `limit`, or as much as an answer can hold. The first always fits. */
export class DirtyPage {
  readonly rows: DirtyRow[] = [];
  private size = 0;

  constructor(
    private readonly services: Services,
    private readonly limit: number,
  ) {}

  hasRoomFor({ size }: DirtyItem): boolean {
    return this.rows.length === 0 || (this.rows.length < this.limit && this.size + size <= PAGE_BYTES);
  }

  async add(table: Table, item: DirtyItem): Promise<void> {
    const row = await readDirtyRow(this.services, table, item);
    if (row) this.rows.push(row);
    this.size += item.size + item.message.length;
  }
}

export const mayMatch = ({ record }: Table, filter: ListFilter) =>
  record.causes.some((counted) => mayHold(counted, filter));

/** In the order of the store. `after` and `next` are a table's id and a row's sort key. */
export async function listDirty(
  services: Services,
  task: Task,
  tables: Table[],
  filter: ListFilter,
  limit: number,
  after = '',
) {
  const [afterTable = '', afterRow] = after.split('-');
  const remaining = tables.filter((table) => table.planned.id >= afterTable && mayMatch(table, filter));
  const isFiltered = filter.cause !== undefined || filter.column !== undefined;
  const page = new DirtyPage(services, limit);
  let [scanned, next] = [0, after];
  for (const table of remaining.sort((a, b) => (a.planned.id < b.planned.id ? -1 : 1))) {
    const query = {
      after: table.planned.id === afterTable ? afterRow : undefined,
      limit: isFiltered ? undefined : limit + 1,
    };
    for await (const items of dirtyPages(services, dirtyPartition(task, table.record), query)) {
      for (const item of items) {
        if (++scanned > MOST_SCANNED) return { rows: page.rows, next };
        if (passes(item, filter)) {
          if (!page.hasRoomFor(item)) return { rows: page.rows, next };
          await page.add(table, item);
        }
        next = `${table.planned.id}-${item.sk}`;
      }
    }
  }
  return { rows: page.rows, next: undefined };
}
