import type { SourceColumn } from '../../../model/schema/structure.ts';
import type { Alteration } from '../../../model/schema/target-table.ts';
import type { PostgresTable } from '../catalog.ts';
import { type Queryable, quote, select } from '../pool.ts';

/** A change of type would otherwise give the column its new type's collation. */
const OWN_COLLATION = `
  select quote_ident(n.nspname) || '.' || quote_ident(c.collname)
  from pg_attribute a join pg_type t on t.oid = a.atttypid join pg_collation c on c.oid = a.attcollation
    join pg_namespace n on n.oid = c.collnamespace
  where a.attrelid = $1 and a.attname = $2 and a.attcollation <> t.typcollation`;

export async function alterSql(
  db: Queryable,
  table: PostgresTable,
  alterations: Alteration[],
  declare: (column: SourceColumn) => string,
): Promise<string> {
  // A rename can share its statement with nothing.
  const [renames, actions]: [string[], string[]] = [[], []];
  for (const one of alterations) {
    if (one.kind === 'rename') renames.push(`RENAME COLUMN ${quote(one.from)} TO ${quote(one.to)}`);
    else if (one.kind === 'allow-null') actions.push(`ALTER COLUMN ${quote(one.name)} DROP NOT NULL`);
    else if (one.kind === 'add') actions.push(`ADD COLUMN ${quote(one.column.name)} ${declare(one.column)}`);
    else {
      const [[collation] = []] = await select(db, OWN_COLLATION, [table.oid, one.column.name]);
      actions.push(
        `ALTER COLUMN ${quote(one.column.name)} TYPE ${declare(one.column)}${collation ? ` COLLATE ${collation}` : ''}`,
      );
    }
  }
  const statements = [...renames, actions.join(', ')].filter(Boolean);
  return statements.map((statement) => `ALTER TABLE ${table.sql} ${statement};`).join(' ');
}
