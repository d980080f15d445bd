// Writes pages that the target takes whole, and reads each next one meanwhile. From PostgreSQL to PostgreSQL they are never decoded.

import type { RowChange } from '../../model/changes/change.ts';
import type { RangeAdvance } from '../../model/state/ranges.ts';
import { areSameBytes, matchColumn } from '../../model/values/column.ts';
import type { BinaryTest, Source, SourcePage, UnreadPage } from '../../ports/source.ts';
import type { TargetTransaction, Write } from '../../ports/target.ts';
import { entriesOf, writeOfEntry } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';

type Page = UnreadPage & Partial<SourcePage>;

function pageReader(source: Source, mapper: Mapper) {
  const { planned, table } = mapper;
  const takesBinary: BinaryTest = (shape, types) =>
    mapper.verbatimColumns(shape)?.every((name, at) => {
      const [to, from] = [matchColumn(table.description.columns, name)?.type, types[at]];
      return to && from && areSameBytes(to, from);
    }) ?? false;
  return async (cursor: string | null, mayBeBinary: boolean): Promise<Page> =>
    (cursor && mayBeBinary && (await source.readBinaryPage?.(planned, cursor, takesBinary))) ||
    source.readPage(planned, cursor);
}

/** Answers false, and leaves the transaction as it was, if a row is rejected or cannot be read. */
async function addPage(
  transaction: TargetTransaction,
  mapper: Mapper,
  { shape, verbatim, rows }: Page,
  newId: () => string,
): Promise<boolean> {
  const columns = mapper.verbatimColumns(shape);
  if (verbatim && columns && (await transaction.copyNew?.(mapper.table, columns, verbatim))) return true;
  if (!rows) return false;
  const changes = rows().map((values): RowChange => ({ op: 'insert', shape, values }));
  const entries = await entriesOf(changes, mapper, new Images(mapper.nameOf), newId);
  const writes = entries.map((entry) => writeOfEntry(mapper, entry));
  if (writes.some(isRejection)) return false;
  return transaction.attempt(
    'immediate',
    async () => (await transaction.apply(mapper.table, writes as Write[], 'full', { way: 'at-once' })).size === 0,
  );
}

export interface WholePages {
  source: Source;
  mapper: Mapper;
  newId(): string;
  /** Whether to read another page, after so many rows. */
  goesOn(count: number): boolean;
  /** Runs `add` in a transaction, and answers what it does. Undefined ends the work without that page. */
  write(add: (transaction: TargetTransaction) => Promise<boolean>): Promise<boolean | undefined>;
}

/** Moves `advance` on with each page that is written, so that it is true also if a later one fails. */
export async function writeWholePages(work: WholePages, advance: RangeAdvance): Promise<void> {
  const { source, mapper, newId, goesOn, write } = work;
  const read = pageReader(source, mapper);
  let mayBeBinary = true;
  let ahead: Promise<Page> | undefined = read(advance.from, mayBeBinary);
  try {
    while (ahead) {
      const page: Page = await ahead;
      ahead = page.cursor !== null && goesOn(advance.count + page.count) ? read(page.cursor, mayBeBinary) : undefined;
      ahead?.catch(() => {});
      const isWritten = page.count === 0 || (await write((transaction) => addPage(transaction, mapper, page, newId)));
      if (isWritten) {
        [advance.to, advance.count] = [page.cursor, advance.count + page.count];
        page.release?.();
      } else if (isWritten === false && page.verbatim?.isBinary) {
        // Its rows may only be there already, from before a crash. They must be decoded to be written over.
        await ahead?.catch(() => {});
        mayBeBinary = false;
        ahead = read(advance.to ?? advance.from, mayBeBinary);
      } else {
        if (isWritten === false) advance.isRefused = true;
        return;
      }
    }
  } finally {
    // The next step's page would otherwise be a second read at the source.
    await ahead?.catch(() => {});
  }
}
