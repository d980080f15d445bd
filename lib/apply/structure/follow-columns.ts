// With a database at both ends, a table's columns follow the source's catalog. That may be ahead of the log, so where
// values are in doubt the older changes are written without them, and a refresh comes behind those changes.

import { unique } from '../../general/collections.ts';
import { Overtaken } from '../../model/failures.ts';
import { isSameKey, keyAfter } from '../../model/schema/catalogue.ts';
import type { ColumnPair, FollowedColumn } from '../../model/schema/column-pairs.ts';
import { changesOf, isAltered, pairByStatement, pairColumns } from '../../model/schema/column-pairs.ts';
import { narrowestAfter } from '../../model/schema/narrowest.ts';
import type { ColumnChange, SourceColumn, SourceTable } from '../../model/schema/structure.ts';
import { carriedColumns } from '../../model/schema/structure.ts';
import { shapeColumns } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { laterExclusion } from '../../model/shaping/stored-changes.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { about, logged } from '../../model/state/deltas.ts';
import { drifted } from '../../model/state/gaps.ts';
import { awaitsFinalCopy, isCopiedAnew } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Naming } from '../../model/structure/column-naming.ts';
import { naming } from '../../model/structure/column-naming.ts';
import { columnPlan } from '../../model/structure/column-steps.ts';
import type { TableStructure } from '../../model/structure/structure.ts';
import { matchColumn } from '../../model/values/column.ts';
import { missingTable } from '../../ports/target.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { hasStructure } from '../../store/compare-structures.ts';
import { refusalText } from '../../store/mend-structure.ts';
import type { KnownStructure } from '../../store/structures.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import type { LaneSession } from '../lane/session.ts';
import { emptyTargets } from '../lane/target.ts';
import { Reshaped } from '../rows/trouble.ts';
import { compareNow, demand, freeColumn, holding, owingBack, takeStep } from './alter-columns.ts';
import { columnOf, tellOfChange } from './schema-alerts.ts';

const NEW_VALUES = 'ALTER TABLE gave rows new values';

/** A group's target serves several sources, so none of them may narrow a column or take its values. */
export const followsCatalog = ({ task: { definition } }: LaneSession, { planned }: Table) =>
  hasStructure(definition) && definition.schemaChanges !== 'notify' && !planned.grouped;

/** A column that has been left out since it was seen was not dropped. The log tells nothing of expressions. */
function lastFollowed({ planned }: Table, known: KnownStructure, columns: SourceColumn[]): FollowedColumn[] {
  const told = known.columns?.map((one) => ({ ...one, generated: matchColumn(columns, one.name)?.generated }));
  const unlogged = columns.filter(({ generated }) => generated?.isUnlogged);
  return shapeColumns(laterExclusion(planned), known.followed ?? (told ? [...told, ...unlogged] : columns));
}

export const isBehind = (table: Table, known: KnownStructure, { columns }: SourceTable) =>
  pairColumns(lastFollowed(table, known, columns), columns).some(isAltered);

/** Rows cannot be found by a key that has other values now, so the target is emptied for the refresh. */
async function emptyForNewKey(session: LaneSession, table: Table, key: string[]): Promise<void> {
  for (const column of key) await freeColumn(session, table, column);
  while (!(await emptyTargets(session, [table]))) await session.fence();
  await session.save(about(table, { type: 'emptied' }));
}

/** Has the table show `full-sync`, and be refreshed once the changes so far are past. Answers whether it is to be emptied. */
async function overtake(session: LaneSession, table: Table, columns: string[], isRekeyed: boolean): Promise<boolean> {
  const { services, task } = session;
  const isKeyless = isBag(table.planned);
  if (awaitsFinalCopy(table) && (isKeyless || columns.length === 0)) return false;
  if (isKeyless && !isCopiedAnew(task, table)) {
    await session.save(about(table, drifted(`${NEW_VALUES}, and no change says which.`)));
    return false;
  }
  // Rows that are only marked as deleted would not come back.
  const empties = isRekeyed && !task.definition.softDeleteColumn;
  const watermark = await requestWatermark(services, task, [table.planned.id]);
  const deltas: TableDelta[] = [
    { type: 'outdated', watermark, columns, isWhole: isKeyless || empties },
    ...(isRekeyed && !empties ? [{ type: 'verify-due', isDue: true } as const] : []),
    logged('INFO', `Refreshing the rows. ${NEW_VALUES}`),
  ];
  await session.save(about(table, ...deltas));
  return empties;
}

function actualOf({ actual }: StructureComparison, { planned }: Table): TableStructure {
  const table = actual.tables[planned.target];
  if (!table) throw missingTable(planned.target);
  return table;
}

/** The source may have renamed or dropped the table since the look before. The step then begins anew, and finds that. */
function planFor({ planned }: Table, pairs: ColumnPair[], names: Naming, comparison: StructureComparison) {
  if (pairs.some(({ now }) => now) && !comparison.wanted.tables[planned.target]) throw new Reshaped();
  return columnPlan(pairs, names, comparison, planned.target);
}

function afterPairs(known: KnownStructure, pairs: ColumnPair[], { kept }: Naming, followed: FollowedColumn[]) {
  const changes = pairs.flatMap(changesOf);
  const gone = pairs.flatMap(({ old }): FollowedColumn[] =>
    old && kept.some((name) => name.toLowerCase() === old.name.toLowerCase()) ? [{ ...old, isGone: true }] : [],
  );
  const dropped = changes.flatMap((change) => (change.kind === 'drop' ? change.name : []));
  const come = changes.filter(({ kind }) => kind === 'add' || kind === 'rename').map(columnOf);
  return {
    ...known,
    followed: [...followed, ...gone],
    columns: carriedColumns(followed),
    primaryKey: known.primaryKey && keyAfter(known.primaryKey, changes),
    told: unique([...known.told.filter((name) => !dropped.includes(name)), ...come]),
    changes: [...(known.changes ?? []), ...changes],
    narrowest: changes.reduce(narrowestAfter, known.narrowest),
  };
}

async function tell(session: LaneSession, table: Table, known: KnownStructure, pairs: ColumnPair[], unfit: string[]) {
  const dropping = session.task.definition.schemaChanges === 'mirror' ? 'applied' : 'kept';
  for (const change of pairs.flatMap(changesOf)) {
    const result = change.kind === 'drop' ? dropping : unfit.includes(columnOf(change)) ? 'unfit' : 'applied';
    await tellOfChange(session, table, known.revision, { change, result });
  }
}

const isLeft = ({ old, now }: ColumnPair) =>
  old?.isRefreshed && now?.alteredBy !== undefined && old.alteredBy === now.alteredBy && !isAltered({ old, now });

interface Sight {
  pairs: ColumnPair[];
  /** Missing where the pairs come from a statement, which tells only of names. */
  source?: SourceTable & { names: string[] };
}

/** Answers false if the source has dropped or renamed the table since `source` was read. */
async function follow(session: LaneSession, table: Table, known: KnownStructure, { pairs, source }: Sight) {
  const { planned } = table;
  const first = await compareNow(session, [table]);
  const present = first.ends.source.tables[planned.source]?.columns;
  if (source && !present) return false;
  if (source?.names.some((name) => !present?.some((column) => column.name === name))) throw new Overtaken();
  const names = naming(pairs, actualOf(first, table), first.actual.dialect);
  const oldKey = known.primaryKey ?? [];
  const key = keyAfter(actualOf(first, table).primaryKey, pairs.flatMap(changesOf));
  // Under another primary key the table aborts, and must keep its rows.
  const hasItsKey = !source || isSameKey(keyAfter(oldKey, pairs.flatMap(changesOf)), source.primaryKey);
  const isRekeyed = (columns: string[]) =>
    hasItsKey && !isBag(planned) && key.some((name) => columns.some((one) => one.toLowerCase() === name.toLowerCase()));
  let [unfit, isRefreshed]: [string[], boolean] = [[], false];

  await owingBack(session, [table], first, async () => {
    // Before a name changes, since after a crash nothing would show that it had been another column's.
    if (names.confused.length > 0) await overtake(session, table, names.confused, false);
    const result = names.alterations.length > 0 && (await first.editor.alter(names.alterations, first.actual.dialect));
    if (result && result.kind === 'refused') throw holding(table, refusalText(result));
    const comparison = result ? await compareNow(session, [table]) : first;
    // After a crash a swap may have been made twice, which leaves each of its columns with the other's type.
    const isSwapped = (name: string) =>
      names.confused.includes(name) && matchColumn(actualOf(comparison, table).columns, name);
    const due = source ? pairs : pairs.filter(({ now }) => !now || isSwapped(now.name));
    const plan = planFor(table, due, names, comparison);
    unfit = plan.unfit;
    isRefreshed = plan.needsRefresh && unfit.length === 0;
    if (plan.needsRefresh && !isRefreshed) await session.save(about(table, { type: 'refresh-later', columns: unfit }));
    if (isRefreshed && (await overtake(session, table, plan.outdated, isRekeyed(plan.outdated))))
      await emptyForNewKey(session, table, actualOf(comparison, table).primaryKey);
    for (const step of plan.steps) await takeStep(session, table, comparison, step);
    // The builder leaves a label that may be a renamed one.
    const left = comparison.differences.filter(({ mayBeRename }) => mayBeRename && source);
    const labels = left.length > 0 ? (await compareNow(session, [table])).differences : [];
    const additions = labels.filter(({ mayBeRename }) => mayBeRename).flatMap(({ alterations }) => alterations);
    await demand(session, table, comparison, additions);
  });
  await tell(session, table, known, pairs, unfit);
  const followed = pairs.flatMap(({ old, now }): FollowedColumn[] => {
    if (!now || !source) return now ? [now] : [];
    const isFresh = (isRefreshed && now.alteredBy !== undefined) || isLeft({ old, now });
    return [{ ...now, isUnfit: unfit.includes(now.name) || undefined, isRefreshed: isFresh || undefined }];
  });
  await session.structures.store(planned.id, afterPairs(known, pairs, names, followed));
  return true;
}

/**
 * `source` is in the target's names, and `names` are the source's own. With `isLacking`, the target is read in any case.
 * Answers false if the source no longer has the table.
 */
export async function followCatalog(
  session: LaneSession,
  table: Table,
  source: SourceTable & { names: string[] },
  isLacking = false,
): Promise<boolean> {
  const known = await session.structures.reload(table.planned.id);
  const pairs = pairColumns(lastFollowed(table, known, source.columns), source.columns);
  if (isLacking || pairs.some(isAltered)) return follow(session, table, known, { pairs, source });
  const isStale = (pair: ColumnPair) => pair.now && pair.old?.isRefreshed && !isLeft(pair);
  if (known.followed && !pairs.some(isStale)) return true;
  const followed = pairs.map(({ old, now }) => (now && !isLeft({ old, now }) ? now : (old as FollowedColumn)));
  await session.structures.store(table.planned.id, { ...known, followed, columns: carriedColumns(source.columns) });
  return true;
}

/** Where columns have no ids, only a statement tells a rename, or a drop of a name that is there again. */
export async function followStatement(session: LaneSession, table: Table, changes: ColumnChange[]): Promise<void> {
  const known = await session.structures.reload(table.planned.id);
  const pairs = pairByStatement(lastFollowed(table, known, known.columns ?? []), changes);
  if (pairs.some(isAltered)) await follow(session, table, known, { pairs });
}

/** For changes that name a column which the source has had only in between. They lack the `absent` ones. */
export async function overtakeShapes(session: LaneSession, table: Table, absent: string[]): Promise<void> {
  const comparison = await compareNow(session, [table]);
  const actual = actualOf(comparison, table);
  const plan = planFor(
    table,
    absent.map((name) => ({ now: { name, nullable: true } })),
    { alterations: [], confused: absent, kept: [] },
    comparison,
  );
  const isRekeyed = absent.some((name) => actual.primaryKey.includes(name));
  await owingBack(session, [table], comparison, async () => {
    for (const step of plan.steps.filter(({ discarding }) => !discarding))
      await takeStep(session, table, comparison, step);
  });
  if (await overtake(session, table, [], isRekeyed)) await emptyForNewKey(session, table, actual.primaryKey);
}
