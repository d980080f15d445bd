// Copying a large table again is too dear for a column that was only widened.

import { unique } from '../../general/collections.ts';
import { afterClauses } from '../../model/schema/declared-columns.ts';
import { charsetOf } from '../../model/schema/mysql-declaration.ts';
import type { ColumnClause, SchemaNotice } from '../../model/schema/structure.ts';
import type { Table } from '../../model/state/table.ts';
import { sourceOf } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';

async function changedBy(session: LaneSession, { planned }: Table, clauses: ColumnClause[]): Promise<string[]> {
  const known = await session.structures.reload(planned.id);
  const statement = JSON.stringify(clauses);
  // After a crash the notice comes again, and would find its own declarations.
  if (known.lastStatement?.clauses === statement) return known.lastStatement.changed;
  const source = await sourceOf(session.services, session.task);
  const collation = (await source?.inspect([planned]))?.structures.get(planned.source)?.collation;
  const { declared, changed } = afterClauses(known.declared ?? [], clauses, collation && charsetOf(collation));
  await session.structures.store(planned.id, { ...known, declared, lastStatement: { clauses: statement, changed } });
  return changed;
}

/** The columns that may have new values. Undefined where any may. */
export async function changedColumns(
  session: LaneSession,
  table: Table,
  { columns, clauses = [] }: Extract<SchemaNotice, { kind: 'refresh' }>,
): Promise<string[] | undefined> {
  const changed = clauses.length > 0 ? await changedBy(session, table, clauses) : [];
  return columns && unique([...columns, ...changed]);
}
