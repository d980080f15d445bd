// Reads where the sequences stand, in a few queries for any number of them and without a scan of rows.

import { chunks, groupBy, unique } from '../../../general/collections.ts';
import type { CountedColumn, Counter, Counters, Series } from '../../../model/counters/counter.ts';
import { furthest, holdsNumbers } from '../../../model/counters/counter.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Side } from '../../sql/audit.ts';
import { sequenceStatements } from '../../sql/sequences.ts';
import { findTables } from '../catalog.ts';
import { type Queryable, quote, select } from '../pool.ts';

/** Each one is locked until its query ends, and the server has room for only so many locks. */
export const RELATIONS_A_QUERY = 200;

/** Each sequence's options. A server without pg_sequence shows only those that the user has a right to. */
export const optionsOf = (legacy: boolean) =>
  legacy
    ? `(select (quote_ident(sequence_schema) || '.' || quote_ident(sequence_name))::regclass::oid as seqrelid,
        increment as seqincrement, minimum_value as seqmin, maximum_value as seqmax, start_value as seqstart,
        cycle_option = 'YES' as seqcycle, 1 as seqcache
      from information_schema.sequences where has_schema_privilege(sequence_schema::text, 'USAGE') offset 0)`
    : 'pg_sequence';

/** An extension's own are left out. */
const sequencesQuery = (legacy: boolean) => `
  select c.oid, n.nspname, c.relname, quote_ident(n.nspname), quote_ident(c.relname), quote_ident(current_user),
    has_schema_privilege(n.oid, 'USAGE'), s.seqrelid is not null and has_table_privilege(c.oid, 'SELECT'),
    s.seqincrement, s.seqmin, s.seqmax, s.seqstart, s.seqcycle, s.seqcache
  from pg_class c join pg_namespace n on n.oid = c.relnamespace left join ${optionsOf(legacy)} s on s.seqrelid = c.oid
  where c.relkind = 'S' and c.relpersistence <> 't'
    and not exists (select 1 from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
  order by 2, 3`;

/**
 * Each column that owns a sequence or names one in its default. Of the asked tables' columns it also tells the default,
 * and whether an index begins with them. The kind is looked up row by row: as a join, it takes seconds while the
 * catalog's statistics are older than its tables.
 */
const USES = `
  select u.sequence, u.relation, u.number, u.owns, u.draws,
    case when u.relation = any($1::oid[]) then
      (select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = u.relation and adnum = u.number) end,
    exists (select 1 from pg_index i join pg_class x on x.oid = i.indexrelid join pg_am am on am.oid = x.relam
      where i.indrelid = u.relation and i.indkey[0] = u.number and i.indisvalid and i.indpred is null
        and am.amname in ('btree', 'ubtree'))
  from (
    select sequence, relation, number, bool_or(owns) as owns, bool_or(not owns) as draws from (
      select objid as sequence, refobjid as relation, refobjsubid as number, true as owns from pg_depend
      where classid = 'pg_class'::regclass and refclassid = 'pg_class'::regclass and refobjsubid > 0
      union all
      select d.refobjid, a.adrelid, a.adnum, false from pg_depend d join pg_attrdef a on a.oid = d.objid
      where d.classid = 'pg_attrdef'::regclass and d.refclassid = 'pg_class'::regclass
    ) uses where (select relkind from pg_class where oid = sequence) = 'S' group by 1, 2, 3
  ) u order by 2, 3`;

const REQUIRED = `
  select attrelid, attname from pg_attribute
  where attrelid = any($1::oid[]) and attnum > 0 and attnotnull and not atthasdef and not attisdropped`;

const NEXT_VALUE_ALONE = /^\(?nextval\('(?:[^']|'')*'::regclass\)(\)::[\w ]+(\([\d,]+\))?)?$/;

type Table = Awaited<ReturnType<typeof findTables>>[number];

interface Filled extends CountedColumn {
  /** The table and the column in SQL, where an index finds the furthest number. */
  indexed?: { from: string; column: string };
}

function filledBy([, , number, , draws, fallback, isIndexed]: Value[], { name, relation, columns }: Table): Filled[] {
  const column = columns.find((one) => one.number === Number(number));
  if (!column) return [];
  const isAlone = fallback == null || (draws === 't' && NEXT_VALUE_ALONE.test(fallback));
  const type = isAlone ? column.type : undefined;
  // A table that inherits from it may lack the index.
  const from = `${relation.relationKind === 'r' ? 'only ' : ''}${quote(relation.schema)}.${quote(relation.table)}`;
  const indexed = isIndexed === 't' && holdsNumbers(type) ? { from, column: quote(column.name) } : undefined;
  return [{ table: name, name: column.name, type, indexed }];
}

/** A row outside the sequence's range is in nobody's way. */
function heldQueries({ step, min, max }: Series, columns: Filled[]): string[] {
  const queryOf = ({ from, column }: NonNullable<Filled['indexed']>) =>
    `select trunc(${step < 0n ? 'min' : 'max'}(${column})::numeric), null::boolean from ${from}
      where ${column} between '${min}'::bigint and '${max}'::bigint`;
  return unique(columns.flatMap(({ indexed }) => (indexed ? queryOf(indexed) : [])));
}

/** The row of each query, by its text. */
async function answersTo(db: Queryable, queries: string[]): Promise<Map<string, Value[]>> {
  const answers = new Map<string, Value[]>();
  for (const some of chunks(unique(queries), RELATIONS_A_QUERY)) {
    const rows = await select(db, some.map((sql, at) => `select ${at}, * from (${sql}) one`).join(' union all '));
    for (const [at, ...row] of rows) answers.set(some[Number(at)] as string, row);
  }
  return answers;
}

function sequenceOf(row: string[], uses: Value[][], columns: Filled[]) {
  const [, schema = '', name = '', schemaSql, nameSql, user, mayUse, mayRead, ...options] = row;
  const [step = '', min = '', max = '', start = '', cycles, cache] = options;
  const use = uses.some(([, , , owns]) => owns === 't') ? 'own' : uses.length > 0 ? 'default' : 'none';
  const counter = { sql: `${schemaSql}.${nameSql}`, sequence: { schema, name }, use, columns } as const;
  if (mayUse !== 't' || mayRead !== 't') {
    const usage = mayUse === 't' ? '' : `GRANT USAGE ON SCHEMA ${schemaSql} TO ${user}; `;
    return { counter, remedy: `Run: ${usage}GRANT SELECT ON ALL SEQUENCES IN SCHEMA ${schemaSql} TO ${user};` };
  }
  const series = {
    step: BigInt(step),
    min: BigInt(min),
    max: BigInt(max),
    start: BigInt(start),
    cycles: cycles === 't',
  };
  return { counter, series, caches: cache !== '1' };
}

export async function sequencesOf(db: Queryable, side: Side, names: string[], legacy: boolean): Promise<Counters> {
  const tables = await findTables(db, names, { legacy, anySchema: side.name === 'source' });
  const byOid = groupBy(tables, ({ relation }) => relation.oid);
  const usesOf = groupBy(await select(db, USES, [[...byOid.keys()]]), ([oid]) => oid);
  const sequences = ((await select(db, sequencesQuery(legacy))) as string[][])
    .map((row) => {
      const uses = usesOf.get(row[0]) ?? [];
      const filled = uses.flatMap((use) => (byOid.get(use[1] ?? '') ?? []).flatMap((table) => filledBy(use, table)));
      return sequenceOf(row, uses, filled);
    })
    .filter(({ counter }) => counter.use !== 'own' || counter.columns.length > 0)
    .map((one) => ({
      ...one,
      queries: one.series
        ? [
            `select last_value::numeric, is_called from ${one.counter.sql}`,
            ...(side.name === 'target' ? heldQueries(one.series, one.counter.columns) : []),
          ]
        : [],
    }));
  const answers = await answersTo(
    db,
    sequences.flatMap(({ queries }) => queries),
  );

  const counters = sequences.map(({ counter, series, caches, remedy = '', queries }): Counter => {
    if (!series) return { ...counter, state: { kind: 'unreadable', remedy } };
    const [[last, isCalled] = [], ...extremes] = queries.map((sql) => answers.get(sql) ?? []);
    // After a RESTART or a setval(..., false), last_value is the next value, not the last.
    const next = BigInt(last ?? 0) + (isCalled === 't' ? series.step : 0n);
    const held = furthest(
      series,
      extremes.flatMap(([value]) => (value == null ? [] : BigInt(value))),
    );
    return { ...counter, state: { kind: 'read', ...series, next, isCached: caches && isCalled === 't', held } };
  });
  const required = groupBy(
    side.name === 'target' ? await select(db, REQUIRED, [[...byOid.keys()]]) : [],
    ([oid]) => oid,
  );
  return {
    counters,
    required: new Map(
      tables.map(({ name, relation }) => [
        name,
        (required.get(relation.oid) ?? []).flatMap(([, column]) => column ?? []),
      ]),
    ),
    schemas: new Map(tables.map(({ name, relation }) => [name, relation.schema])),
    statements: sequenceStatements(quote, legacy ? '' : 'AS bigint '),
  };
}
