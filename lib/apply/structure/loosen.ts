// Before a row is set aside: it may have been rejected only because the target has yet to follow the source, which has
// loosened a constraint, or holds a value that a type of Rowkeeper's choice cannot.

import { getOrMake, unique } from '../../general/collections.ts';
import { TargetFailure } from '../../model/failures.ts';
import { about, logged } from '../../model/state/deltas.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { differencesBetween } from '../../model/structure/differences.ts';
import type { Followed } from '../../model/structure/following.ts';
import { afterLook, owedAmong } from '../../model/structure/following.ts';
import type { Structure } from '../../model/structure/structure.ts';
import { wantedStructure } from '../../model/structure/wanted.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Phase } from '../../ports/target.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { hasStructure } from '../../store/compare-structures.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { mendStructure, refusalText } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { TableTrouble } from '../rows/trouble.ts';
import { compareTables } from './compare.ts';

/** A new type may rewrite the table. After this its changes are held, and the database goes on alone. */
const WAIT_MS = 60_000;

export interface Rejected {
  table: Table;
  rejections: Rejection[];
}

export interface Loosening {
  comparison: StructureComparison;
  differences: Difference[];
  tables: Table[];
}

/** A run's changes were all accepted before it began, so one look in it has seen every statement that came before them. */
const looks = new WeakMap<LaneSession, Map<string, StructureComparison | undefined>>();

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

/** Only reads, so a transaction may be open. Undefined if the target has nothing to follow. */
export async function looseningFor(
  session: LaneSession,
  phase: Phase,
  all: Rejected[],
): Promise<Loosening | undefined> {
  const { services, task } = session;
  const policy = task.definition.schemaChanges;
  const followed = all.length > 0 && hasStructure(task.definition) ? await loadFollowed(services, task) : undefined;
  const isCreated = ({ table }: Rejected) => followed?.tables[table.planned.target]?.isCreated;
  const rejected = followed ? all.filter((one) => policy !== 'notify' || isCreated(one)) : [];
  if (rejected.length === 0) return undefined;
  const tables = rejected.map(({ table }) => table);
  const [known, name] = [getOrMake(looks, session, () => new Map()), idsOf(tables).join()];
  const comparison: StructureComparison | undefined =
    (phase === 'incremental' && known.get(name)) || (await compareTables(session, followed, tables));
  known.set(name, comparison);
  if (!comparison) return undefined;
  const targets = unique(tables.map(({ planned }) => planned.target));
  const owed = owedAmong(
    afterLook(policy, followed as Followed, comparison, targets, session.now),
    comparison.differences,
  )
    .map(({ difference }) => difference)
    .filter(({ target, consequence }) => consequence === 'loosens' && targets.includes(target as string));
  const differences =
    owed.length > 0
      ? owed
      : [forOutgrown, forStricterKeys].flatMap((find) => find(comparison, rejected.filter(isCreated)));
  return differences.length > 0 ? { comparison, differences, tables } : undefined;
}

/** Fails, so that the tables hold their changes, unless the target has followed. */
export async function loosen(session: LaneSession, { comparison, differences, tables }: Loosening): Promise<void> {
  looks.delete(session);
  const unfinished = await mendStructure(session.services.clock, comparison, differences, { forMs: WAIT_MS });
  for (const [target, { refusals, running }] of unfinished) {
    const message = refusals[0] ? refusalText(refusals[0]) : `The target is still altering ${running?.name ?? target}.`;
    throw new TableTrouble(
      idsOf(tables.filter(({ planned }) => planned.target === target)),
      new TargetFailure('unavailable', message),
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
