import { groupBy, unique } from '../../general/collections.ts';
import type { ForeignKey, KeyAction } from '../../model/schema/foreign-keys.ts';
import { splitAtCommas, tokensOf, unquote } from '../../model/schema/mysql-tokens.ts';
import type { Value } from '../../model/values/image.ts';
import { definitionOf, definitionsOf, unlessGone } from './definitions.ts';
import type { MysqlClient, MysqlPool } from './pool.ts';
import { literal, quote, select } from './pool.ts';
import { type Reading, untorn } from './torn-reads.ts';

export interface MysqlForeignKey extends ForeignKey {
  childSql: string;
  parentName: { schema: string; name: string };
  /** The events that it refuses with `RESTRICT`. InnoDB treats that as it does `NO ACTION`. */
  restricts: ('delete' | 'update')[];
}

const ACTIONS: Record<string, KeyAction> = { CASCADE: 'cascade', 'SET NULL': 'set-null' };

/** A key's rules on delete and on update. */
type Rules = (string | undefined)[];

/** MariaDB's catalogue hides the rules from a user who may only read, but the table's definition has them. */
function declaredRules(definition: string, name: string | undefined): Rules | undefined {
  const tokens = tokensOf(definition);
  const clauses = splitAtCommas(tokens.slice(tokens.indexOf('(') + 1));
  const clause = clauses.find(
    ([first, own, third]) => first === 'CONSTRAINT' && unquote(own) === name && third === 'FOREIGN',
  );
  if (!clause) return undefined;
  const words = clause.filter((token) => /^[A-Z]+$/.test(token)).join(' ');
  return ['DELETE', 'UPDATE'].map(
    (event) => words.match(`ON ${event} (CASCADE|SET NULL|NO ACTION)`)?.[1] ?? 'RESTRICT',
  );
}

function foreignKeyOf(rows: string[][], [onDelete = '', onUpdate = '']: Rules): MysqlForeignKey {
  const [schema = '', table = '', name = '', parentSchema = '', parentTable = ''] = rows[0] as string[];
  return {
    name,
    child: `${schema}.${table}`,
    childSql: `${quote(schema)}.${quote(table)}`,
    columns: rows.map((row) => row[5] as string),
    parent: `${parentSchema}.${parentTable}`,
    parentColumns: rows.map((row) => row[6] as string),
    onDelete: ACTIONS[onDelete] ?? 'refuse',
    onUpdate: ACTIONS[onUpdate] ?? 'refuse',
    parentName: { schema: parentSchema, name: parentTable },
    restricts: (['delete', 'update'] as const).filter((_, at) => [onDelete, onUpdate][at] === 'RESTRICT'),
    deferrable: false,
    isPartial: false,
    dropSql: `ALTER TABLE ${quote(schema)}.${quote(table)} DROP FOREIGN KEY ${quote(name)};`,
  };
}

/** A table of one schema refers to a table of another. */
export interface Crossing {
  from: string;
  to: string;
}

const CROSSINGS = `select distinct table_schema, referenced_table_schema from information_schema.key_column_usage
  where table_schema not in ('information_schema', 'performance_schema', 'mysql', 'sys')
    and cast(referenced_table_schema as binary) <> cast(table_schema as binary)`;
const CROSSINGS_KEPT_MS = 60_000;

const knownCrossings = new WeakMap<MysqlPool, { crossings: Crossing[]; until: number }>();

/** MariaDB opens every table that it has to answer, so the answer is kept for a while. */
export async function crossingsOf(pool: MysqlPool): Promise<Crossing[]> {
  const known = knownCrossings.get(pool);
  if (known && Date.now() < known.until) return known.crossings;
  const crossings = (await pool.select(CROSSINGS)).map(([from, to]) => ({ from, to }) as Crossing);
  knownCrossings.set(pool, { crossings, until: Date.now() + CROSSINGS_KEPT_MS });
  return crossings;
}

async function readKeys(client: MysqlClient, schema: string, only?: string[]): Promise<Reading<MysqlForeignKey[]>> {
  const named = only ? `and table_name in (${only.map(literal)})` : '';
  const byKey = async (sql: string) =>
    groupBy((await select(client, sql)) as string[][], (row) => JSON.stringify(row.slice(0, 3)));
  const usages = await byKey(`select table_schema, table_name, constraint_name, referenced_table_schema,
      referenced_table_name, column_name, referenced_column_name
    from information_schema.key_column_usage
    where table_schema = ${literal(schema)} ${named} and referenced_table_name is not null
    order by table_name, constraint_name, ordinal_position`);
  if (usages.size === 0) return { value: [], isTorn: false };
  const shown = await byKey(`select constraint_schema, table_name, constraint_name, delete_rule, update_rule
    from information_schema.referential_constraints where constraint_schema = ${literal(schema)} ${named}`);
  const tableOf = (rows: string[][]) => `${quote(schema)}.${quote(rows[0]?.[1] ?? '')}`;
  const hidden = [...usages].filter(([id]) => !shown.has(id)).map(([, rows]) => tableOf(rows));
  const isMariadb = hidden.length > 0 && /MariaDB/.test(`${await select(client, 'select version()')}`);
  const definitions = await definitionsOf(client, unique(hidden), { variant: isMariadb ? 'mariadb' : undefined });
  const keys: MysqlForeignKey[] = [];
  for (const [id, rows] of usages) {
    // Asked again, so that a login which may not read the definition fails, and is not taken to have no such key.
    const definition = async () =>
      definitions.get(tableOf(rows)) ?? (await definitionOf(client, tableOf(rows)).catch(unlessGone));
    const rules = shown.get(id)?.[0]?.slice(3) ?? declaredRules((await definition()) ?? '', rows[0]?.[2]);
    if (rules) keys.push(foreignKeyOf(rows, rules));
  }
  // A key without rules was dropped, or its table renamed, between the queries.
  return { value: keys, isTorn: keys.length < usages.size };
}

/**
 * The foreign keys of all tables in these schemas. Those from other schemas are not looked for, since the server would
 * open every table that it has. With `only`, those from tables of these names.
 */
export async function foreignKeysIn(
  client: MysqlClient,
  schemas: string[],
  only?: string[],
): Promise<MysqlForeignKey[]> {
  const keys: MysqlForeignKey[] = [];
  for (const schema of schemas) keys.push(...(await untorn(() => readKeys(client, schema, only))));
  return keys;
}

/** Whether one of these tables has a key, within its schema, that its description lacks. */
export async function haveNewKeys(
  client: MysqlClient,
  tables: { name: string; schema: string; foreignKeys: ForeignKey[] }[],
): Promise<boolean> {
  for (const [schema, own] of groupBy(tables, (table) => table.schema)) {
    const keys = await select(
      client,
      `select constraint_name, concat(table_schema, '.', table_name), concat(referenced_table_schema, '.', referenced_table_name)
      from information_schema.key_column_usage where table_schema = ${literal(schema)} and referenced_table_name is not null`,
    );
    const described = new Map(own.map(({ name, foreignKeys }) => [name as Value | undefined, foreignKeys]));
    for (const [name, child, parent] of keys)
      for (const known of [described.get(child), described.get(parent)])
        if (known?.every((key) => key.name !== name || key.child !== child)) return true;
  }
  return false;
}
