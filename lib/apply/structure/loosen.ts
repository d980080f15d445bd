// Before a row is set aside: it may have been rejected only because the target has yet to follow the source, which has
// loosened a constraint, or holds a value that a type of Rowkeeper's choice cannot.

import { getOrMake, unique } from '../../general/collections.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { reachOf, relationsOf } from '../../model/relations/relations.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { about, logged } from '../../model/state/deltas.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { differencesBetween } from '../../model/structure/differences.ts';
import type { Followed } from '../../model/structure/following.ts';
import { mayBeLoosened } from '../../model/structure/following.ts';
import type { Structure } from '../../model/structure/structure.ts';
import { wantedStructure } from '../../model/structure/wanted.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Source } from '../../ports/source.ts';
import type { Phase } from '../../ports/target.ts';
import { absencesOf } from '../../store/absences.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { hasStructure } from '../../store/compare-structures.ts';
import { sourceOf } from '../../store/credentials.ts';
import { dropForeignKeys } from '../../store/dropped-tables.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { mendStructure } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { blaming, Reshaped, TableTrouble } from '../rows/trouble.ts';
import { compareTables, owedLoosenings, unfinishedText, WAIT_MS } from './compare.ts';
import { followsCatalog, isBehind } from './follow-columns.ts';
import { inspectShaped, rememberStructure } from './source-structure.ts';

/** Longer than a batch is written, and than two clocks differ. It costs only a second try. */
const LATELY_MS = 300_000;

export interface Rejected {
  table: Table;
  rejections: Rejection[];
}

export interface Loosening {
  comparison: StructureComparison;
  differences: Difference[];
  tables: Table[];
  /** Their relatives that the source has dropped, and whose targets still have foreign keys. */
  dropped?: PlannedTable[];
  /** Those whose columns have yet to follow the source. */
  behind?: Table[];
}

/** A run's changes were all accepted before it began, so one look in it has seen every statement that came before them. */
const looks = new WeakMap<LaneSession, Map<string, StructureComparison | undefined>>();
const askedAbout = new WeakMap<LaneSession, Set<string>>();

/** The target's differences from `looser` in which that differs from what was wanted. */
function amongChanged(looser: Structure, wanted: Structure, actual: Structure): Difference[] {
  const idOf = ({ target, subject }: Difference) => `${target} ${subject}`;
  const changed = new Set(differencesBetween(looser, wanted).map(idOf));
  return differencesBetween(looser, actual).filter((one) => changed.has(idOf(one)));
}

function forOutgrown({ ends, wanted, actual }: StructureComparison, rejected: Rejected[]): Difference[] {
  const columns = rejected.map(({ table: { planned }, rejections }) => {
    const named = new Set(
      rejections
        .filter(({ cause }) => cause !== 'unique' && cause !== 'foreign-key' && cause !== 'not-null')
        .map(({ column }) => column),
    );
    const own =
      wanted.tables[planned.target]?.columns.filter(({ name, mayBeOutgrown }) => mayBeOutgrown && named.has(name)) ??
      [];
    return [planned.target, own.map(({ name }) => name)] as const;
  });
  if (columns.every(([, names]) => names.length === 0)) return [];
  const roomier = wantedStructure({ ...ends, outgrown: Object.fromEntries(columns) });
  // The checks that come again are left to the builder, since they wait for the older rows.
  return amongChanged(roomier, wanted, actual).filter((one) => one.kind === 'type' || one.consequence !== 'tightens');
}

function forStricterKeys({ wanted, actual }: StructureComparison, rejected: Rejected[]): Difference[] {
  return rejected.flatMap(({ table: { planned }, rejections }) => {
    const table = wanted.tables[planned.target];
    const stricter = table?.foreignKeys.filter(({ isStricter }) => isStricter) ?? [];
    if (!table || stricter.length === 0 || !rejections.some(({ cause }) => cause === 'foreign-key')) return [];
    const without = {
      ...wanted,
      tables: {
        [planned.target]: { ...table, foreignKeys: table.foreignKeys.filter((key) => !stricter.includes(key)) },
      },
    };
    return amongChanged(without, wanted, actual);
  });
}

/** PostgreSQL's log has no drop, so a parent's later delete comes before any word of it. */
async function droppedRelatives(session: LaneSession, rejected: Rejected[]): Promise<PlannedTable[]> {
  const { services, task } = session;
  const asked = getOrMake(askedAbout, session, () => new Set());
  const ids = rejected
    .filter(({ rejections }) => rejections.some(({ cause }) => cause === 'foreign-key'))
    .flatMap(({ table: { planned } }) => [...relationsOf(task, planned.id).parents, ...reachOf(task, planned.id)]);
  const relatives = unique(ids).flatMap((id) => (!asked.has(id) && task.byId.get(id)) || []);
  for (const { id } of relatives) asked.add(id);
  const absences = await absencesOf(services, task, relatives);
  return relatives.filter(({ id, grouped }) => !grouped && absences.get(id)?.kind === 'dropped');
}

/** The log tells nothing of a renamed label, nor of any change to a table's columns that a producer does not pass on. */
async function behindAmong(session: LaneSession, tables: Table[]): Promise<Table[]> {
  const source = (await sourceOf(session.services, session.task)) as Source;
  const behind: Table[] = [];
  for (const table of tables.filter((one) => followsCatalog(session, one))) {
    const shaped = await inspectShaped(session, table, source);
    if (shaped && isBehind(table, await session.structures.get(table.planned.id), shaped)) behind.push(table);
  }
  return behind;
}

/** Nothing shows what the source has loosened in a table under another name, so its changes wait for the watch to follow. */
async function demandNames(session: LaneSession, tables: Table[]): Promise<void> {
  const { services, task } = session;
  const absences = await absencesOf(
    services,
    task,
    tables.map(({ planned }) => planned),
  );
  // A producer's statement is behind these changes, and would never come if they were held.
  const away = [...absences].filter(
    ([, { kind }]) => kind === 'renamed' || (kind === 'missing' && readsLog(task.definition)),
  );
  if (away.length === 0) return;
  await session.refreshTask();
  if (session.task.planId !== task.planId) throw new Reshaped();
  const failure = new SourceFailure(
    'table-missing',
    'The source has renamed the table, and the task has yet to follow.',
  );
  throw new TableTrouble(
    away.map(([id]) => id),
    failure,
    false,
  );
}

/** The builder may have added a partition between a row's rejection and the look, which then finds nothing to follow. */
async function wasLoosenedLately({ services, task }: LaneSession, tables: Table[]): Promise<boolean> {
  const [followed, since] = [await loadFollowed(services, task), services.clock.now() - LATELY_MS];
  return tables.some(({ planned }) => mayBeLoosened(followed?.tables[planned.target], since));
}

/** Only reads, so a transaction may be open. Undefined if the target has nothing to follow. */
export async function looseningFor(
  session: LaneSession,
  phase: Phase,
  all: Rejected[],
  isFirstTry: boolean,
): Promise<Loosening | undefined> {
  const { services, task } = session;
  const policy = task.definition.schemaChanges;
  const followed = all.length > 0 && hasStructure(task.definition) ? await loadFollowed(services, task) : undefined;
  const isCreated = ({ table }: Rejected) => followed?.tables[table.planned.target]?.isCreated;
  const rejected = followed ? all.filter((one) => policy !== 'notify' || isCreated(one)) : [];
  if (rejected.length === 0) return undefined;
  const tables = rejected.map(({ table }) => table);
  const [known, name] = [getOrMake(looks, session, () => new Map()), idsOf(tables).join()];
  const seen = phase === 'incremental' && known.get(name);
  const comparison: StructureComparison | undefined = seen || (await compareTables(session, followed, tables));
  if (!seen) await demandNames(session, tables);
  known.set(name, comparison);
  if (!comparison) return undefined;
  const dropped = await droppedRelatives(session, rejected);
  if (dropped.length > 0) return { comparison, differences: [], tables, dropped };
  const behind = seen ? [] : await behindAmong(session, tables);
  if (behind.length > 0) return { comparison, differences: [], tables, behind };
  const labels = comparison.differences.filter(({ mayBeRename }) => mayBeRename && policy !== 'notify');
  const owed = [...owedLoosenings(session, followed as Followed, comparison, tables), ...labels];
  const differences =
    owed.length > 0
      ? owed
      : [forOutgrown, forStricterKeys].flatMap((find) => find(comparison, rejected.filter(isCreated)));
  const isDue = differences.length > 0 || (isFirstTry && !seen && (await wasLoosenedLately(session, tables)));
  return isDue ? { comparison, differences, tables } : undefined;
}

/** Fails, so that the tables hold their changes, unless the target has followed. */
export async function loosen(
  session: LaneSession,
  { comparison, differences, tables, dropped = [], behind }: Loosening,
): Promise<void> {
  looks.delete(session);
  if (behind) {
    const source = (await sourceOf(session.services, session.task)) as Source;
    for (const table of behind) await blaming([table.planned.id], () => rememberStructure(session, table, source));
    throw new Reshaped();
  }
  for (const { target } of dropped) await dropForeignKeys(session.services, session.task, target);
  const unfinished = await mendStructure(session.services.clock, comparison, differences, { forMs: WAIT_MS });
  for (const [target, left] of unfinished) {
    throw new TableTrouble(
      idsOf(tables.filter(({ planned }) => planned.target === target)),
      new TargetFailure('unavailable', unfinishedText(target, left)),
      false,
    );
  }
  await session.save(
    tables.flatMap((table) =>
      about(
        table,
        ...differences
          .filter(({ target }) => target === table.planned.target)
          .map(({ reason }) => logged('INFO', `The target followed the source. ${reason}`)),
      ),
    ),
  );
}
