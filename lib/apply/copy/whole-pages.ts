// Writes pages that the target takes whole, and reads each next one meanwhile. PostgreSQL mostly takes them undecoded.

import { isDeepStrictEqual } from 'node:util';
import { sum } from '../../general/collections.ts';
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

/**
 * Adds the first page of `run`, and any that `later` puts behind it. Answers false, and leaves the transaction as it was,
 * if a row is rejected or cannot be read.
 */
async function addPages(
  transaction: TargetTransaction,
  { mapper, newId }: WholePages,
  run: [Page, ...Page[]],
  later: AsyncGenerator<Buffer>,
): Promise<boolean> {
  const [{ shape, verbatim, rows }] = run;
  const columns = mapper.verbatimColumns(shape);
  if (verbatim && columns && (await transaction.copyNew?.(mapper.table, columns, verbatim, later))) return true;
  // It may still be waiting for a page, and would add that to the run afterwards.
  await later.return(undefined);
  if (!rows || run.length > 1) return false;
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
  /** How many may share a statement. The target rests between statements. */
  mostPages: number;
  /** Whether to read another page, after so many rows. */
  goesOn(count: number): boolean;
  /** Runs `add` in a transaction, and answers what it does. Undefined ends the work without that page. */
  write(add: (transaction: TargetTransaction) => Promise<boolean>): Promise<boolean | undefined>;
}

const kindOf = ({ shape, verbatim }: Page) => [shape, verbatim?.types, verbatim?.isBinary];

/** Moves `advance` on with each run of pages that is written, so that it is true also if a later one fails. */
export async function writeWholePages(work: WholePages, advance: RangeAdvance): Promise<void> {
  const { source, mapper, mostPages, goesOn, write } = work;
  const read = pageReader(source, mapper);
  let [mayBeBinary, readCount] = [true, 0];
  let ahead: Promise<Page> | undefined = read(advance.from, mayBeBinary);

  function take(page: Page): Page {
    readCount += page.count;
    ahead = page.cursor !== null && goesOn(readCount) ? read(page.cursor, mayBeBinary) : undefined;
    ahead?.catch(() => {});
    return page;
  }

  async function* extend(run: [Page, ...Page[]], length: number) {
    while (ahead && run.length < length) {
      // A page that cannot be read fails the next run, once this one is written.
      const page = await ahead.catch(() => undefined);
      if (!page?.verbatim || page.count === 0 || !isDeepStrictEqual(kindOf(page), kindOf(run[0]))) return;
      run.push(take(page));
      yield page.verbatim.data;
    }
  }

  try {
    // One bad row undoes its whole run, so runs grow only as they succeed.
    for (let length = 1; ahead; ) {
      const first = take(await ahead);
      const run: [Page, ...Page[]] = [first];
      const isWritten =
        first.count === 0 || (await write((transaction) => addPages(transaction, work, run, extend(run, length))));
      if (isWritten) {
        advance.to = (run.at(-1) as Page).cursor;
        advance.count += sum(run.map(({ count }) => count));
        for (const page of run) page.release?.();
        length = Math.min(2 * length, mostPages);
      } else if (isWritten === false && (run.length > 1 || first.verbatim?.isBinary)) {
        await ahead?.catch(() => {});
        // A lone page's rows may only be there already, from before a crash. They must be decoded to be written over.
        mayBeBinary &&= run.length > 1;
        [length, readCount] = [1, advance.count];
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
