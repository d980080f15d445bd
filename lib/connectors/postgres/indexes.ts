import type { Index } from '../sql/indexes.ts';
import { rowsByTable, trees } from './partition-trees.ts';
import type { Queryable } from './pool.ts';

/** An expression, or a column under another collation than its own, has no name here: `=` cannot search it. */
const indexesQuery = (legacy: boolean) => `
  select distinct root, array_to_json(array(
    select array_to_json(array[i.indisunique::text] || array(
      select (select attname::text from pg_attribute
        where attrelid = part and attnum = i.indkey[n] and attcollation = i.indcollation[n])
      from generate_series(0, ${legacy ? 'i.indnatts' : 'i.indnkeyatts'} - 1) n order by n))::text
    from pg_index i join pg_class x on x.oid = i.indexrelid join pg_am am on am.oid = x.relam
    where i.indrelid = part and i.indisvalid and i.indpred is null and am.amname in ('btree', 'ubtree', 'hash')
    order by 1))::text
  from (${trees(legacy)}) tree join pg_class c on c.oid = part where c.relkind = 'r'`;

function indexOf(json: string): Index {
  const [isUnique, ...names]: (string | null)[] = JSON.parse(json);
  const end = names.includes(null) ? names.indexOf(null) : names.length;
  return { columns: names.slice(0, end) as string[], isUnique: isUnique === 'true' && end === names.length };
}

/** Answers, by a table's oid, the indexes of each table that holds its rows. Partitions that are alike count once. */
export async function describeIndexes(db: Queryable, oids: string[], legacy: boolean) {
  const rowsOf = await rowsByTable(db, indexesQuery(legacy), oids);
  return (oid: string): Index[][] => rowsOf(oid).map(([, indexes = '']) => JSON.parse(indexes).map(indexOf));
}
