// Deferrable unique, primary-key and exclusion constraints. PostgreSQL judges them by a trigger, which a replica skips.
import { boundsOf, rowsByTable, trees } from './partition-trees.ts';
import type { Queryable } from './pool.ts';

export interface Deferrable {
  name: string;
  isExclusion: boolean;
  /** Two rows clash if each operator holds between their values of its expression. */
  elements: { column: string | null; expression: string; operator: string }[];
  nullsAreEqual: boolean;
  /** Only the rows that meet it can clash. */
  condition: string;
}

/** A unique constraint names no operators, so they are the equalities of its index. */
const OPERATOR = `coalesce(k.conexclop[n], (
  select amopopr from pg_opclass c join pg_amop on (amopfamily, amoplefttype, amoprighttype) = (opcfamily, opcintype, opcintype)
  where c.oid = i.indclass[n - 1] and amopstrategy = 3))`;

const deferrablesQuery = (legacy: boolean) => `
  with tree as (${trees(legacy)})
  select root, k.conname, k.conexclop is not null, pg_get_constraintdef(k.oid) like 'UNIQUE NULLS NOT DISTINCT%',
    array_to_json(array(
      select array[
        (select attname::text from pg_attribute where attrelid = part and attnum = k.conkey[n]),
        '(' || pg_get_indexdef(k.conindid, n, false) || ')' || coalesce((
          select ' collate ' || quote_ident(nspname) || '.' || quote_ident(collname)
          from pg_collation l join pg_namespace s on s.oid = collnamespace where l.oid = i.indcollation[n - 1]), ''),
        (select quote_ident(nspname) || '.' || oprname from pg_operator o join pg_namespace s on s.oid = oprnamespace
          where o.oid = ${OPERATOR})]
      from generate_series(1, array_length(k.conkey, 1)) n order by n)),
    pg_get_expr(i.indpred, part), ${boundsOf('part', 'root', legacy)}
  from tree join pg_constraint k on k.conrelid = part join pg_index i on i.indexrelid = k.conindid
  where k.contype in ('p', 'u', 'x') and k.condeferrable ${legacy ? '' : 'and (k.conparentid = 0 or part = root)'}
  order by k.conname`;

/** Answers them by a table's oid, with those that a partition has by itself. */
export async function describeDeferrables(db: Queryable, oids: string[], legacy: boolean) {
  const rowsOf = await rowsByTable(db, deferrablesQuery(legacy), oids);
  return (oid: string) =>
    rowsOf(oid).map(
      ([, name = '', isExclusion, nullsAreEqual, elements = '', predicate, bounds]): Deferrable => ({
        name,
        isExclusion: isExclusion === 't',
        elements: (JSON.parse(elements) as [string | null, string, string][]).map(([column, expression, operator]) => ({
          column,
          expression,
          operator,
        })),
        nullsAreEqual: nullsAreEqual === 't',
        condition: `(${predicate ?? 'true'}) and (${bounds ?? 'true'})`,
      }),
    );
}
