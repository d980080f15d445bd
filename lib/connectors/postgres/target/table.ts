import { keyColumnsOf } from '../../../model/schema/key-columns.ts';
import type { TableOptions } from '../../../model/schema/target-table.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { TargetTable } from '../../../ports/target.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { identifyKeys } from '../../sql/keys.ts';
import { type Liveness, refersToItself } from '../../sql/last-states.ts';
import { SourceKeys } from '../../sql/source-keys.ts';
import type { PostgresColumn, PostgresTable } from '../catalog.ts';
import type { PostgresPool } from '../pool.ts';
import { hasRows, referrers } from './empty.ts';
import { canonicalTexts, unsized } from './identify.ts';
import type { TableContext } from './statements.ts';

const contexts = new WeakMap<TargetTable, { ordinary: TableContext; replica: TableContext }>();

export const contextOf = (table: TargetTable, asReplica = false) =>
  contexts.get(table)?.[asReplica ? 'replica' : 'ordinary'] as TableContext;

function livenessOf(
  { table, key, isBag, sourceKeys }: Omit<TableContext, keyof Liveness>,
  asReplica: boolean,
): Liveness {
  const coversKey = (columns: string[]) => !isBag && key.every(({ name }) => columns.includes(name));
  const firesTriggers = table.triggers.some(({ fires }) => fires !== (asReplica ? 'origin' : 'replica'));
  const judged = table.constraints.filter(({ deferrable }) => !(asReplica && deferrable));
  const isOrdered =
    sourceKeys.matchedExactly.size > 0 ||
    firesTriggers ||
    (!asReplica && refersToItself(table)) ||
    judged.some(({ kind, columns }) => kind === 'x' || ('pu'.includes(kind) && !coversKey(columns)));
  return { asReplica, hasSideEffects: firesTriggers || table.hasRules, isOrdered };
}

/** `pool` is not the one that transactions come from, so its methods can be called during one. */
export function openTable(
  pool: PostgresPool,
  table: PostgresTable,
  options: TableOptions,
  legacy: boolean,
): TargetTable {
  const key = keyColumnsOf<PostgresColumn>(table, options);
  const { isBag = false } = options;
  const byName = new Map(table.columns.map((column) => [column.name, column]));
  const sourceKeys = new SourceKeys(key, options.sourceColumns);
  const fixed: Omit<TableContext, keyof Liveness> = {
    table,
    key,
    sourceKeys,
    legacy,
    takesCopy: pool.takesCopy,
    isBag,
    member: options.member,
    untouched: new Set(options.untouched.flatMap((name) => matchColumn(table.columns, name)?.name ?? [])),
    column: (name) => byName.get(name) as PostgresColumn,
  };
  const context = { ...fixed, ...livenessOf(fixed, false) };
  const opened = failingAs(asTargetFailure, {
    description: table,
    isOrdered: context.isOrdered,
    keyColumns: key.map(({ name }) => name),
    identify: (keys, by) =>
      identifyKeys(by?.map(context.column) ?? key, keys, (column, texts) =>
        sourceKeys.identify(column, texts, ({ unrounded }) =>
          canonicalTexts(pool, unrounded ? unsized(column) : column, texts),
        ),
      ),
    hasRows: () => hasRows(pool, context),
    referrers: () => referrers(pool, context, [{ ...context, member: undefined }]),
  } satisfies TargetTable);
  contexts.set(opened, { ordinary: context, replica: { ...fixed, ...livenessOf(fixed, true) } });
  return opened;
}
