// Which columns a statement gave new values depends on how they were declared just before it. The catalog cannot say,
// since it may be several statements ahead, so the declarations are carried from one statement to the next.
import { declarationOf, leavesValues, withCharset } from './mysql-declaration.ts';
import type { ColumnChange, ColumnClause, Declaration, SourceColumn } from './structure.ts';

/** A name that is no longer in use stays, without a declaration: the target may still have values under it. */
export interface DeclaredColumn {
  name: string;
  declaration?: Declaration;
}

/** Missing for a source that tells of no statements. */
export function firstDeclared(
  columns: SourceColumn[] = [],
  changes: ColumnChange[] = [],
): DeclaredColumn[] | undefined {
  const present = columns.map((column) => ({ name: column.name, declaration: declarationOf(column) }));
  const dropped = changes.flatMap((change) => (change.kind === 'drop' ? { name: change.name } : []));
  return present.some(({ declaration }) => declaration) ? [...dropped, ...present] : undefined;
}

/** The clauses of one statement all speak of the table as it was before it. */
export function afterClauses(known: DeclaredColumn[], clauses: ColumnClause[], tableCharset: string | undefined) {
  const before = new Map(known.map((column) => [column.name.toLowerCase(), column]));
  const after = new Map(before);
  const changed: string[] = [];
  for (const { from } of clauses) if (from !== undefined) after.set(from.toLowerCase(), { name: from });
  for (const { from, to, declaration } of clauses) {
    if (to === undefined) continue;
    const old = from === undefined ? undefined : before.get(from.toLowerCase())?.declaration;
    const next = declaration && withCharset(declaration, tableCharset);
    const reusesName = from?.toLowerCase() !== to.toLowerCase() && before.has(to.toLowerCase());
    if (reusesName || (from !== undefined && next && !(old && leavesValues(old, next)))) changed.push(to);
    after.set(to.toLowerCase(), { name: to, declaration: next ?? old });
  }
  return { declared: [...after.values()], changed };
}
