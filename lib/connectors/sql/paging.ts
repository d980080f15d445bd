import type { TableDefinition } from '../../model/definition/definition.ts';
import { namedBy } from '../../model/definition/table-entry.ts';
import { SourceFailure } from '../../model/failures.ts';
import { findRuled, keptColumns } from '../../model/shaping/column-rules.ts';
import type { TableFacts } from '../../model/shaping/planned-table.ts';
import { shared, toldAlone } from '../../model/shared-problems.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';

export const PAGE_SIZE = 4_000_000;
const MOST_ROWS = 20_000;
const FIRST_ROWS = 2000;
const MOST_RANGE_PAGES = 16;

interface Described<Column> {
  columns: Column[];
  primaryKey: string[];
}

const DOTTED_SCHEMA =
  ' A schema or database with a dot in its name cannot be followed: rename it, or put its tables in the pattern\'s "except".';

export const missingSourceProblem = (name: string) =>
  shared({ name }, ({ named, say }) => {
    const lack = say(
      `The source has no table "${named}". Correct the table's "source", or remove it from the task.`,
      `The source lacks ${named}. Correct each one's "source", or remove them from the task.`,
    );
    return lack + (name.split('.').length > 2 ? DOTTED_SCHEMA : '');
  });

export const missingSourceTable = (name: string) =>
  new SourceFailure('table-missing', toldAlone(missingSourceProblem(name)));

export function columnsNamed<Column extends TargetColumn>(
  { columns }: Described<Column>,
  source: string,
  names: string[],
): Column[] {
  return names.map((name) => {
    const column = matchColumn(columns, name);
    if (!column) throw new SourceFailure('table-missing', `The source table ${source} has no key column "${name}".`);
    return column;
  });
}

/** The columns by which a table is read in order. They must tell its rows apart. */
export const pagingKey = <Column extends TargetColumn>(
  described: Described<Column>,
  { source, key, rowKey = [] }: TableDefinition & Pick<TableFacts, 'rowKey'>,
) => columnsNamed(described, source, described.primaryKey.length > 0 ? described.primaryKey : (key ?? rowKey));

export function keyProblems(described: Described<TargetColumn>, table: TableDefinition): string[] {
  const missing = table.key?.find((name) => !matchColumn(described.columns, name));
  return missing
    ? [`The source table ${table.source} lacks the key column "${missing}". Correct the table's "key".`]
    : [];
}

/** What is withheld need not leave the source, and a page that holds nothing else can go to the target undecoded. */
export function copiedColumns<Column extends TargetColumn>(columns: Column[], table: TableDefinition): Column[] {
  const names = columns.map(({ name }) => name);
  const kept = keptColumns(table, names);
  const filtered = namedBy(table, 'where').flatMap((ruled) => findRuled(table, ruled, names));
  return columns.filter((_, at) => kept[at] || filtered.includes(at));
}

/** The cursor of a first page that is to hold all of a small table. */
export const FULL_FIRST_PAGE = JSON.stringify({ limit: MOST_ROWS });

/** The rows after one key, and up to and with another. `limit` rows are asked for at a time. */
export interface Cursor {
  after?: Value[];
  upTo?: Value[];
  limit: number;
}

export const readCursor = (cursor: string | null): Cursor => ({ limit: FIRST_ROWS, ...JSON.parse(cursor ?? '{}') });

function asBound(key: Value[]): Value[] {
  if (!key.includes(null)) return key;
  throw new SourceFailure('table-missing', 'A source row has NULL in its key, so the table cannot be read in order.');
}

/** The next page asks for as many rows as would fit, if they are like these. */
export function cursorAfter(after: Value[], rows: number, size: number, upTo?: Value[]): string {
  const limit = Math.max(1, Math.min(MOST_ROWS, Math.floor((0.9 * rows * PAGE_SIZE) / size)));
  return JSON.stringify({ after: asBound(after), upTo, limit } satisfies Cursor);
}

/** See `Source.cutRange`. `keyAt` answers the key that comes after so many others. */
export async function cutRange(
  cursor: string,
  rows: number,
  keyAt: (range: Cursor, offset: number) => Promise<Value[] | undefined>,
) {
  const range = readCursor(cursor);
  const pages = Math.max(1, Math.min(MOST_RANGE_PAGES, Math.ceil(rows / range.limit)));
  // One row short of whole pages, since a full page is followed by another that would be empty.
  const bound = range.after && (await keyAt(range, Math.max(0, pages * range.limit - 2)));
  if (!bound) return undefined;
  return {
    first: JSON.stringify({ ...range, upTo: asBound(bound) }),
    rest: JSON.stringify({ ...range, after: bound }),
  };
}
