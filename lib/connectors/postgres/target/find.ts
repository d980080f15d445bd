import type { PoolClient } from 'pg';
import { chunks, groupBy } from '../../../general/collections.ts';
import { foldedSql } from '../../../model/values/collations.ts';
import type { Value } from '../../../model/values/image.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { Lookup, OrphanSearch, Probe } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { fromOrphans } from '../../sql/orphans.ts';
import { areSame, isOfReferences, ownKey } from '../../sql/references.ts';
import { foldsOf } from '../../sql/spellings.ts';
import { encodeOrNull } from '../encode.ts';
import { isRowsFault } from '../errors.ts';
import { refersTo } from '../foreign-keys.ts';
import { within } from '../partition-trees.ts';
import { arrayLiteral, quote, select } from '../pool.ts';
import { ANY_PLAN, accessBy, type Plan } from './plans.ts';
import type { TableContext } from './statements.ts';
import { hasAnyValue, hasValue, keyCast } from './statements.ts';

/** The rows to search, and how each of the lookup's columns in `t` is held against its text in `v`. */
function searchOf(context: TableContext, lookup: Lookup) {
  const { table } = context;
  const [under, referredBy] = [lookup.under, lookup.referredBy].map((key) => ownKey(table.foreignKeys, key));
  const referring = under && areSame(under.columns, lookup.by) ? under : undefined;
  const comparisons = (referredBy ?? referring)?.comparisons;
  const matches = lookup.by.map((name, at) => {
    const [column, comparison, own, text] = [context.column(name), comparisons?.[at], `t.${quote(name)}`, `v.c${at}`];
    if (comparison && referredBy) return refersTo(comparison, `${text}::${comparison.childType}`, own);
    if (comparison) return refersTo(comparison, own, `${text}::${comparison.parentType}`);
    return isOfReferences(lookup) ? `${own} = ${text}::${keyCast(column)}` : hasValue(context, column, text);
  });
  const searchable = lookup.by.filter((_, at) => referring?.comparisons[at]?.suitsIndex ?? true);
  const rows = within(table.sql, under?.childBounds ?? referredBy?.parentBounds);
  return { rows, matches, access: accessBy(table, searchable) };
}

/** Its fields are the lookup's columns and the place of the value that a row has. It skips so many parameters. */
function lookupQuery(context: TableContext, lookup: Lookup, skipped = 0): { sql: string; plan: Plan } {
  const { by, columns, locks } = lookup;
  const { rows, matches, access } = searchOf(context, lookup);
  const fields = by.map((_, at) => `unnest($${skipped + at + 1}::text[]) as c${at}`);
  const values = `select ${fields}, generate_series(0, $${skipped + by.length + 1}::int) as n`;
  const lock = locks && context.table.mayLock ? `for ${context.legacy ? 'share' : 'key share'} of t` : '';
  if (columns.length === 0 && access.isIndexed) {
    const first = `select true from ${rows} t where ${matches.join(' and ')} limit 1 ${lock}`;
    return { sql: `select v.n from (${values}) v where (${first})`, plan: ANY_PLAN };
  }
  const { narrowedBy, plan } = access;
  const narrowing = narrowedBy ? [hasAnyValue(context.column(narrowedBy), `v.c${by.indexOf(narrowedBy)}`, values)] : [];
  const sql = `select ${[...columns.map((name) => `t.${quote(name)}`), 'v.n']}
    from (${values}) v join ${rows} t on ${[...matches, ...narrowing].join(' and ')} ${lock}`;
  return { sql, plan };
}

const parametersOf = (context: TableContext, by: string[], values: Value[][]) => [
  ...by.map(context.column).map((column, at) => arrayLiteral(values.map((one) => encodeOrNull(column, one[at])))),
  values.length - 1,
];

/** See `TargetTransaction.find`. The client is inside a transaction. */
export async function findRows(client: PoolClient, context: TableContext, lookup: Lookup): Promise<Value[][][]> {
  const { values } = lookup;
  const columns = lookup.columns.map(context.column);
  const { sql, plan } = lookupQuery(context, lookup);

  async function findSome(some: Value[][]): Promise<Value[][][]> {
    await client.query(`savepoint reading;${plan.enter}`);
    try {
      const rows = readPostgresRows(
        columns.map(({ type }) => type),
        await select(client, sql, parametersOf(context, lookup.by, some)),
      );
      await client.query(`${plan.leave};release reading`);
      const byPlace = groupBy(rows, (row) => Number(row.pop()));
      return some.map((_, at) => byPlace.get(at) ?? []);
    } catch (error) {
      if (!isRowsFault(error as DriverError)) throw error;
      await client.query('rollback to reading; release reading');
      // Values that the table cannot read match no row.
      const half = some.length >> 1;
      return half === 0 ? [[]] : [...(await findSome(some.slice(0, half))), ...(await findSome(some.slice(half)))];
    }
  }
  return values.length > 0 ? findSome(values) : [];
}

const PROBES_A_STATEMENT = 100;

/** See `TargetTransaction.probe`. Those that need the same settings share statements. */
export async function probeRows(client: PoolClient, probes: (Probe & { context: TableContext })[]) {
  const lookups = probes.map((probe) => ({ ...probe, columns: [], locks: true, found: new Set<Value[]>() }));
  const asked = lookups.filter(({ values }) => values.length > 0);
  try {
    for (const [{ enter, leave }, alike] of groupBy(asked, (one) => lookupQuery(one.context, one).plan)) {
      if (enter) await client.query(enter);
      for (const some of chunks(alike, PROBES_A_STATEMENT)) {
        const parameters: unknown[] = [];
        const parts = some.map((one, at) => {
          const { sql } = lookupQuery(one.context, one, parameters.length);
          parameters.push(...parametersOf(one.context, one.by, one.values));
          return `select ${at}, n from (${sql}) found`;
        });
        for (const [at, place] of await select(client, parts.join(' union all '), parameters)) {
          const { found, values } = some[Number(at)] as (typeof some)[number];
          found.add(values[Number(place)] as Value[]);
        }
      }
      if (leave) await client.query(leave);
    }
    return lookups.map(({ found }) => [...found]);
  } catch (error) {
    if (isRowsFault(error as DriverError)) return undefined;
    throw error;
  }
}

export async function findOrphans(client: PoolClient, child: TableContext, parent: TableContext, search: OrphanSearch) {
  const key = ownKey(child.table.foreignKeys, search.under);
  const refers = (own: string, referred: string, at: number) => {
    const comparison = key?.comparisons[at];
    return comparison ? refersTo(comparison, own, referred) : `${referred} = ${own}`;
  };
  const [children, parents] = [within(child.table.sql, key?.childBounds), within(parent.table.sql, key?.parentBounds)];
  const sql = `select ${search.columns.map(quote)} ${fromOrphans(children, parents, search, quote, refers)}`;
  const types = search.columns.map((name) => child.column(name).type);
  return readPostgresRows(types, await select(client, sql));
}

export async function findSpellings(client: PoolClient, { table }: TableContext, column: string, texts: string[]) {
  const folds = foldsOf(texts);
  const mayBeEqual = folds ? `${foldedSql(quote(column))} = any($1::text[])` : `${quote(column)} is not null`;
  const sql = `select distinct ${quote(column)}::text collate "C" from ${table.sql} where ${mayBeEqual}`;
  return (await select(client, sql, folds ? [arrayLiteral(folds)] : [])).flat() as string[];
}
