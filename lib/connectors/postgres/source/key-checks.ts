// A key must tell the source's rows apart at every moment, or two of them become one at the target.
import { matchColumn } from '../../../model/values/column.ts';
import { type PostgresPool, quote } from '../pool.ts';
import type { DescribedTable } from './described.ts';
import { probe } from './probe.ts';

const isTable = ({ relationKind }: DescribedTable) => relationKind === 'r' || relationKind === 'p';

/** Undefined also for a bag, and for a key that names a column which the table lacks. */
export function keyProblem(table: DescribedTable, key: string[]): string | undefined {
  const columns = key.flatMap((name) => matchColumn(table.sourceColumns, name) ?? []);
  if (key.length === 0 || columns.length < key.length || !isTable(table)) return undefined;
  const names = columns.map(({ name }) => name);
  const [subject, list] = [`The key (${names.join(', ')}) of ${table.name}`, names.map(quote).join(', ')];
  const unlogged = columns.find(({ generated }) => generated?.isUnlogged);
  if (unlogged)
    return `${subject} has the generated column "${unlogged.name}", which the log leaves out. Name another "key".`;

  const covering = table.uniqueIndexes.filter((index) => index.columns.every((name) => names.includes(name)));
  const [first] = covering;
  if (!first)
    return `${subject} is not unique at the source, so two rows could become one. Run: CREATE UNIQUE INDEX CONCURRENTLY ON ${table.sql} (${list}); or name another "key", or set "keyless".`;
  if (covering.every(({ isDeferrable }) => isDeferrable)) {
    const kind = table.constraints.find(({ name }) => name === first.name)?.kind === 'p' ? 'PRIMARY KEY' : 'UNIQUE';
    return `${subject} is deferrable, so two rows can hold one key within a transaction. Run: ALTER TABLE ${table.sql} DROP CONSTRAINT ${quote(first.name)}, ADD ${kind} (${first.columns.map(quote).join(', ')}); or name another "key".`;
  }
  const nullable = columns
    .filter((column) => column.nullable)
    .map(({ name }) => `ALTER COLUMN ${quote(name)} SET NOT NULL`);
  if (nullable.length === 0) return undefined;
  return `${subject} can be NULL at the source. Run: ALTER TABLE ${table.sql} ${nullable.join(', ')}; or name another "key".`;
}

/** A view or a foreign table has no constraints, so its rows are asked. */
export async function viewKeyProblem(
  pool: PostgresPool,
  table: DescribedTable,
  key: string[],
): Promise<string | undefined> {
  const list = key.flatMap((name) => matchColumn(table.columns, name) ?? []).map(({ name }) => quote(name));
  if (isTable(table) || list.length === 0) return undefined;
  const sql = `select exists (select 1 from ${table.sql} group by ${list} having count(*) > 1 or num_nulls(${list}) > 0)`;
  if ((await probe(pool, sql)) !== 'yes') return undefined;
  return `The key (${key.join(', ')}) of ${table.name} is NULL or repeated in some of its rows. Name another "key".`;
}
