import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../../general/collections.ts';
import type { Dialect, IndexStructure, ObjectName, TableStructure } from '../../../model/structure/structure.ts';
import { qualified } from '../../../model/structure/structure.ts';
import { definitionsOf } from '../definitions.ts';
import { foreignKeysIn } from '../foreign-keys.ts';
import type { MysqlClient } from '../pool.ts';
import { type Reading, untorn } from '../torn-reads.ts';
import { declaredIn } from './declared.ts';
import { restoreTexts } from './lost-texts.ts';
import { sequencesIn, sqlName } from './names.ts';
import { COLUMNS, columnOf } from './read-columns.ts';
import { askChecks, checksOf, foreignKeyOf, INDEXES, indexesOf, isFullText, serves } from './read-constraints.ts';
import { PARTITIONS, partitioningOf } from './read-partitions.ts';
import { ask, type Question } from './views.ts';

const TABLES: Question = { fields: 'table_type, engine, table_collation, table_comment', view: 'tables' };
const TRIGGERS: Question = {
  fields: 'trigger_name',
  view: 'triggers',
  by: ['event_object_schema', 'event_object_table'],
  rest: 'order by trigger_name',
};

/** `needs` are the lists of columns that must each have an index. */
function markNeeded(indexes: IndexStructure[], needs: string[][]): void {
  for (const columns of needs) {
    const [only, another] = indexes.filter((index) => serves(index, columns));
    if (only && !another) only.isNeeded = true;
  }
}

async function readOnce(
  client: MysqlClient,
  names: ObjectName[],
  dialect: Dialect,
): Promise<Reading<TableStructure[]>> {
  const facts = await ask(client, names, TABLES);
  const found = names.filter((name) => facts(name).length > 0);
  if (found.length === 0) return { value: [], isTorn: false };
  const isMariadb = dialect.variant === 'mariadb';
  const columnRows = await ask(client, found, COLUMNS);
  const indexRows = await ask(client, found, INDEXES);
  const partitionRows = await ask(client, found, PARTITIONS);
  const triggerRows = await ask(client, found, TRIGGERS);
  const checkRows = await askChecks(client, isMariadb ? [] : found);
  const keys = await foreignKeysIn(
    client,
    unique(found.map(({ schema }) => schema)),
    found.map(({ name }) => name),
  );
  const [keysFrom, keysTo] = [
    groupBy(keys, ({ childSql }) => childSql),
    groupBy(keys, ({ parentName }) => sqlName(parentName)),
  ];
  const isView = (name: ObjectName) => facts(name)[0]?.[0] === 'VIEW';
  const defined = found.filter((name) => !isView(name) && (isMariadb || indexRows(name).some(isFullText)));
  const definitions = await definitionsOf(client, defined.map(sqlName), dialect);

  const tables = found.map((name): TableStructure => {
    const [, engine, collation, comment] = facts(name)[0] ?? [];
    const declared = declaredIn(definitions.get(sqlName(name)));
    const columns = columnRows(name).map((row) => columnOf(row, declared, dialect));
    const indexes = indexesOf(indexRows(name), declared, engine);
    const foreignKeys = (keysFrom.get(sqlName(name)) ?? []).map(foreignKeyOf);
    const partitioning = partitioningOf(partitionRows(name), name.schema, declared);
    const keyParts = indexes.find((index) => index.name === 'PRIMARY')?.parts ?? [];
    for (const { column, ...inKey } of keyParts)
      if (Object.keys(inKey).length > 0) Object.assign(columns.find(({ name }) => name === column) ?? {}, { inKey });
    markNeeded(indexes, [
      ...columns.filter(({ identity }) => identity).map(({ name }) => [name]),
      ...foreignKeys.map((key) => key.columns),
      ...(keysTo.get(sqlName(name)) ?? []).map((key) => key.parentColumns),
    ]);
    return {
      schema: name.schema,
      name: name.name,
      columns,
      primaryKey: keyParts.flatMap(({ column }) => column ?? []),
      indexes: indexes.filter((index) => index.name !== 'PRIMARY'),
      checks: checksOf(checkRows(name), declared, columns, dialect),
      foreignKeys,
      ...(partitioning && { partitioning }),
      ...(comment && !isView(name) && { comment }),
      ...(collation && { collation }),
      triggers: triggerRows(name).flatMap(([trigger]) => trigger ?? []),
      needs: unique(columns.flatMap((column) => sequencesIn(column.default?.sql ?? '').map(qualified))),
    };
  });
  const columnsAfter = await ask(client, found, COLUMNS);
  const isTorn = found.some(
    (name) => columnRows(name).length === 0 || !isDeepStrictEqual(columnRows(name), columnsAfter(name)),
  );
  return { value: tables, isTorn };
}

/** Those of the tables that exist, by their exact names. Stand-in indexes are among their indexes. */
export async function readTables(
  client: MysqlClient,
  names: ObjectName[],
  dialect: Dialect,
): Promise<TableStructure[]> {
  const tables = await untorn(() => readOnce(client, names, dialect));
  await restoreTexts(client, tables, dialect);
  return tables;
}
