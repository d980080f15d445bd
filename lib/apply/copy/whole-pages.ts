// Writes a page all or not at all. From PostgreSQL to PostgreSQL, one that the target takes is never decoded.

import type { RowChange } from '../../model/changes/change.ts';
import { areSameBytes, matchColumn } from '../../model/values/column.ts';
import type { BinaryTest, Source, SourcePage, UnreadPage } from '../../ports/source.ts';
import type { TargetTransaction, Write } from '../../ports/target.ts';
import { entriesOf, writeOfEntry } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';

type Page = UnreadPage & Partial<SourcePage>;

export function pageReader(source: Source, mapper: Mapper) {
  const { planned, table } = mapper;
  const takesBinary: BinaryTest = (shape, types) =>
    mapper.verbatimColumns(shape)?.every((name, at) => {
      const [to, from] = [matchColumn(table.description.columns, name)?.type, types[at]];
      return to && from && areSameBytes(to, from);
    }) ?? false;
  return async (cursor: string, mayBeBinary: boolean): Promise<Page> =>
    (mayBeBinary && (await source.readBinaryPage?.(planned, cursor, takesBinary))) || source.readPage(planned, cursor);
}

/** Answers false if a row is rejected or cannot be read. The transaction must then be rolled back. */
export async function addPage(
  transaction: TargetTransaction,
  mapper: Mapper,
  { shape, count, verbatim, rows }: Page,
  newId: () => string,
): Promise<boolean> {
  if (count === 0) return true;
  const columns = mapper.verbatimColumns(shape);
  if (verbatim && columns && (await transaction.copyNew?.(mapper.table, columns, verbatim))) return true;
  if (!rows) return false;
  const changes = rows().map((values): RowChange => ({ op: 'insert', shape, values }));
  const entries = await entriesOf(changes, mapper, new Images(mapper.nameOf), newId);
  const writes = entries.map((entry) => writeOfEntry(mapper, entry));
  if (writes.some(isRejection)) return false;
  return (await transaction.apply(mapper.table, writes as Write[], 'full', { way: 'at-once' })).size === 0;
}
