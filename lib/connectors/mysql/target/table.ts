import { keyColumnsOf } from '../../../model/schema/key-columns.ts';
import type { TableOptions } from '../../../model/schema/target-table.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { TargetTable } from '../../../ports/target.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { identifyKeys } from '../../sql/keys.ts';
import { refersToItself } from '../../sql/last-states.ts';
import { SourceKeys } from '../../sql/source-keys.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import type { MysqlPool } from '../pool.ts';
import type { TableContext } from './context.ts';
import { hasRows, referrers } from './empty.ts';
import { canonicalTexts, unsized } from './identify.ts';

const contexts = new WeakMap<TargetTable, { ordinary: TableContext; replica: TableContext }>();

export const contextOf = (table: TargetTable, asReplica = false) =>
  contexts.get(table)?.[asReplica ? 'replica' : 'ordinary'] as TableContext;

/** `pool` is not the one that transactions come from, so its methods can be called during one. */
export function openTable(pool: MysqlPool, table: MysqlTable, options: TableOptions): TargetTable {
  const key = keyColumnsOf<MysqlColumn>(table, options);
  const { isBag = false } = options;
  const byName = new Map(table.columns.map((column) => [column.name, column]));
  const coversKey = (columns: string[]) => !isBag && key.every(({ name }) => columns.includes(name));
  const keyIsPrimary = table.primaryKey.length === key.length && coversKey(table.primaryKey);
  const sourceKeys = new SourceKeys(key, options.sourceColumns);
  const keyIsOnlyUnique =
    keyIsPrimary &&
    sourceKeys.matchedExactly.size === 0 &&
    table.uniqueIndexes.every(({ wholeColumns }) => coversKey(wholeColumns));
  const hasSideEffects = table.triggers.length > 0;
  const isAlwaysOrdered = !keyIsOnlyUnique || hasSideEffects;
  const isOrdered = isAlwaysOrdered || refersToItself(table);
  const context: TableContext = {
    keyIsPrimary,
    keyIsOnlyUnique,
    asReplica: false,
    hasSideEffects,
    isOrdered,
    table,
    key,
    sourceKeys,
    isBag,
    member: options.member,
    untouched: new Set(options.untouched.flatMap((name) => matchColumn(table.columns, name)?.name ?? [])),
    stamped: table.columns
      .filter(({ name, isStamped }) => isStamped && matchColumn(options.sourceColumns ?? [], name))
      .map(({ name }) => name),
    column: (name) => byName.get(name) as MysqlColumn,
  };
  const opened = failingAs(asTargetFailure, {
    description: table,
    isOrdered,
    keyColumns: key.map(({ name }) => name),
    identify: (keys, by) =>
      identifyKeys(by?.map(context.column) ?? key, keys, (column, texts) =>
        sourceKeys.identify(column, texts, ({ unrounded }) =>
          canonicalTexts(pool, unrounded ? unsized(column) : column, texts),
        ),
      ),
    hasRows: () => pool.using((client) => hasRows(client, context)),
    referrers: () => pool.using((client) => referrers(client, context, [{ ...context, member: undefined }])),
  } satisfies TargetTable);
  contexts.set(opened, { ordinary: context, replica: { ...context, asReplica: true, isOrdered: isAlwaysOrdered } });
  return opened;
}
