import type { Value } from '../changes/change.ts';
import { SourceFailure } from '../failures.ts';
import { excluder } from '../table/mapping.ts';
import { matchColumn, type TargetColumn } from '../targets/column.ts';
import type { TableDefinition } from '../task/definition.ts';
import type { SourcePage } from './source.ts';

const PAGE_SIZE = 4_000_000;
const MOST_ROWS = 20_000;
const FIRST_ROWS = 2000;

interface Described<Column> {
  columns: Column[];
  primaryKey: string[];
}

export const missingSourceTable = (name: string) =>
  new SourceFailure(
    'table-missing',
    `The source has no table "${name}". Correct the table's "source", or remove it from the task.`,
  );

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
export const pagingKey = <Column extends TargetColumn>(described: Described<Column>, table: TableDefinition) =>
  columnsNamed(described, table.source, described.primaryKey.length > 0 ? described.primaryKey : (table.key ?? []));

export function keyProblems(described: Described<TargetColumn>, table: TableDefinition): string[] {
  const missing = (table.key ?? []).filter((name) => !matchColumn(described.columns, name));
  if (missing.length > 0)
    return [`The source table ${table.source} lacks the key column "${missing[0]}". Correct the table's "key".`];
  if (described.primaryKey.length > 0 || table.key) return [];
  return [
    `The source table ${table.source} has no primary key. Add one, or name columns that are unique in the table's "key".`,
  ];
}

export const copiedColumns = <Column extends TargetColumn>(columns: Column[], table: TableDefinition) =>
  columns.filter(({ name }) => !excluder(table)(name));

/** Collects a page as its rows arrive, and lets the rest go once it is full, so that no row size can exhaust memory. */
export class PageCollector {
  readonly after: Value[] | undefined;
  readonly limit: number;
  private readonly rows: Value[][] = [];
  private size = 0;
  private arrived = 0;

  constructor(cursor: string | null) {
    const { after, limit = FIRST_ROWS } = JSON.parse(cursor ?? '{}');
    [this.after, this.limit] = [after, limit];
  }

  /** A row holds the columns, then the paging key. */
  readonly add = (row: Value[]): void => {
    this.arrived++;
    if (this.size >= PAGE_SIZE) return;
    for (const value of row) this.size += (value?.length ?? 0) + 8;
    this.rows.push(row);
  };

  page(columns: string[]): SourcePage {
    const { rows, size, arrived, limit } = this;
    const after = rows.at(-1)?.slice(columns.length);
    const isLast = arrived < limit && arrived === rows.length;
    if (!isLast && after?.includes(null))
      throw new SourceFailure(
        'table-missing',
        'A source row has NULL in its key, so the table cannot be read in order.',
      );
    for (const row of rows) row.length = columns.length;
    const fitting = Math.max(1, Math.min(MOST_ROWS, Math.floor((0.9 * rows.length * PAGE_SIZE) / size)));
    return { shape: { columns }, rows, cursor: isLast ? null : JSON.stringify({ after, limit: fitting }) };
  }
}
