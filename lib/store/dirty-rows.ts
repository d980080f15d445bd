import { digest, isoTime } from '../general/text.ts';
import type { MalformedChange, RowChange } from '../model/changes/change.ts';
import type { RuledTable } from '../model/shaping/column-rules.ts';
import { shownName } from '../model/shaping/planned-table.ts';
import { withoutLeftOut } from '../model/shaping/stored-changes.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { dirtyPartition } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Item, ItemKey, Stowed } from '../model/stored/stored.ts';
import { matchColumn } from '../model/values/column.ts';
import type { Value } from '../model/values/image.ts';
import type { Rejection } from '../model/values/rejection.ts';
import type { Query } from '../ports/aws.ts';
import type { Services } from '../ports/services.ts';
import { hashOf } from './dirty-index.ts';
import { unstow } from './documents.ts';
import { pagesOf } from './paging.ts';

/** The key under which a row still stands at the target. */
export interface OldKey {
  key: string;
  keyValues: Value[];
  /** Its delete is a change of its own, and only rows of tables outside the task have yet to follow. */
  isDeletedApart?: true;
}

/** What is needed to take a dirty row out of the counts. `sk` is a digest of its key. */
export interface DirtyMark extends Pick<Rejection, 'cause' | 'column'> {
  /** For a key change that rows have yet to follow. */
  origin?: OldKey;
  sk: string;
  hash: number;
  /** Names this change, and orders the table's dirty rows. */
  sequence: number;
  epoch: number;
  attempts: number;
  phase: 'full' | 'incremental';
  blob?: string;
}

export interface DirtyItem extends Item, DirtyMark, Rejection {
  failedAt: number;
  /** Why the target refused an operator's values, at its last attempt. */
  correctionError?: string;
  size: number;
  body: Stowed;
  /** Beside a body that is in the bucket, so that a search by key need not fetch it. */
  key?: Record<string, Value> | null;
}

export type DirtyChange = Omit<RowChange, 'before'> | MalformedChange;

export function markOf({
  sk,
  hash,
  sequence,
  epoch,
  attempts,
  phase,
  cause,
  column,
  blob,
  origin,
}: DirtyMark): DirtyMark {
  return { sk, hash, sequence, epoch, attempts, phase, cause, column, blob, origin };
}

export async function changeOf(services: Services, item: DirtyItem, planned: RuledTable): Promise<DirtyChange> {
  return withoutLeftOut(planned, [await unstow<DirtyChange>(services, item.body)])[0] as DirtyChange;
}

/** One attribute costs far less to send and store than a dozen. `body` is for the clean-up, which removes its object. */
interface StoredRow extends Item {
  row: string;
  body?: Stowed;
}

const pack = ({ pk, sk, ...row }: DirtyItem): StoredRow => ({
  pk,
  sk,
  row: JSON.stringify(row),
  body: row.blob ? row.body : undefined,
});
const unpack = ({ pk, sk, row }: StoredRow): DirtyItem => ({ pk, sk, ...JSON.parse(row) });

export const writeDirtyItems = ({ items }: Services, put: DirtyItem[], remove: ItemKey[]) =>
  items.writeMany({ put: put.map(pack), remove });

export async function getDirtyItems(
  { items }: Services,
  task: TaskIdentity,
  record: TableRecord,
  sortKeys: string[],
): Promise<DirtyItem[]> {
  const pk = dirtyPartition(task, record);
  return (await items.getMany<StoredRow>([...new Set(sortKeys)].map((sk) => ({ pk, sk })))).map(unpack);
}

export async function* dirtyPages({ items }: Services, partition: string, query?: Query): AsyncGenerator<DirtyItem[]> {
  for await (const page of pagesOf<StoredRow>(items, partition, query)) yield page.map(unpack);
}

/** A bag's dirty inserts are all kept, each under a key of its own. Copies of one row share a hash, and sort together. */
const COPY = /^\0copy ([0-9a-f]{32}) /;
const SHARED_DIGITS = 20;

export const copyKey = (row: string, own: string) => `\0copy ${row} ${own}`;

export function addressOfKey(key: string): Pick<DirtyMark, 'sk' | 'hash'> {
  const row = key.match(COPY)?.[1];
  const sk = digest(key);
  return row
    ? { sk: row.slice(0, SHARED_DIGITS) + sk.slice(SHARED_DIGITS), hash: hashOf(row) }
    : { sk, hash: hashOf(key) };
}

export async function dirtyCopiesOf(
  services: Services,
  task: TaskIdentity,
  record: TableRecord,
  row: string,
  most: number,
): Promise<DirtyItem[]> {
  const shared = row.slice(0, SHARED_DIGITS);
  const copies: DirtyItem[] = [];
  for await (const page of dirtyPages(services, dirtyPartition(task, record), {
    between: [shared, `${shared}g`],
    limit: most,
  }))
    if (copies.push(...page) >= most) break;
  return copies.slice(0, most);
}

export const dirtyIdOf = (table: string, { sk, sequence }: Pick<DirtyMark, 'sk' | 'sequence'>) =>
  `${table}-${sk}-${sequence}`;

export function parseDirtyId(id: string) {
  const [, table, sk, sequence] = id.match(/^([a-z0-9]{1,16})-([0-9a-f]{32})-(\d{1,15})$/) ?? [];
  return table && sk ? { table, sk, sequence: Number(sequence) } : undefined;
}

type Reason = Pick<DirtyMark, 'cause' | 'column'>;

export const passes = (reason: Reason, { cause, column }: Partial<Reason>) =>
  (cause === undefined || reason.cause === cause) && (column === undefined || reason.column === column);

/** A table counts only so many columns apart, so a count that names none may hold rows of any. */
export const mayHold = (counted: Reason, filter: Partial<Reason>) =>
  passes(counted, counted.column === null ? { cause: filter.cause } : filter);

/** The rows that were dirty at `upTo` and pass the filter, a page at a time. */
export async function* scanDirty(
  services: Services,
  partition: string,
  filter: Partial<Reason> & { upTo: number },
): AsyncGenerator<DirtyItem[]> {
  for await (const page of dirtyPages(services, partition)) {
    yield page.filter((item) => item.sequence <= filter.upTo && passes(item, filter));
  }
}

const cellsOf = (change: DirtyChange) =>
  change.op === 'malformed' ? [] : change.shape.columns.map((name, at) => ({ name, value: change.values[at] ?? null }));

const entries = (cells: ReturnType<typeof cellsOf>) =>
  Object.fromEntries(cells.map(({ name, value }) => [name, value]));

export function keyIn(change: DirtyChange, { cause }: Pick<DirtyMark, 'cause'>, keyColumns: string[]) {
  const cells = cellsOf(change);
  return cause === 'malformed' ? null : entries(keyColumns.flatMap((name) => matchColumn(cells, name) ?? []));
}

export function viewDirtyRow({ planned, record }: Table, item: DirtyItem, change: DirtyChange) {
  return {
    id: dirtyIdOf(planned.id, item),
    table: shownName(planned),
    key: keyIn(change, item, record.keyColumns),
    op: change.op === 'malformed' ? null : change.op,
    row: change.op === 'malformed' ? null : entries(cellsOf(change)),
    ...(change.op === 'malformed'
      ? { raw: change.raw }
      : change.shape.unchanged && { unchanged: change.shape.unchanged }),
    phase: item.phase,
    cause: item.cause,
    column: item.column,
    code: item.code,
    message: item.message,
    correctionError: item.correctionError ?? null,
    retryable: item.cause !== 'malformed',
    attempts: item.attempts,
    failedAt: isoTime(item.failedAt) as string,
  };
}

export type DirtyRow = ReturnType<typeof viewDirtyRow>;
