// Runs the statements by which a target's columns follow the source, and clears what stands in their way.

import { TargetFailure } from '../../model/failures.ts';
import { familyIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Alteration } from '../../model/structure/alterations.ts';
import { nameOf } from '../../model/structure/column-changes.ts';
import type { ColumnStep } from '../../model/structure/column-steps.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { withDebts } from '../../model/structure/following.ts';
import type { ForeignKeyStructure, TableStructure } from '../../model/structure/structure.ts';
import { qualified } from '../../model/structure/structure.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { changeFollowed, loadFollowed } from '../../store/followed-structure.ts';
import type { Unfinished } from '../../store/mend-structure.ts';
import { mendStructure } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { TableTrouble } from '../rows/trouble.ts';
import { compareTables, owedLoosenings, unfinishedText, WAIT_MS } from './compare.ts';

/** Holds the table's changes. Giving one up would not help. */
export const holding = ({ planned }: Table, message: string) =>
  new TableTrouble([planned.id], new TargetFailure('unavailable', message), false);

export async function compareNow(session: LaneSession, tables: Table[]): Promise<StructureComparison> {
  const followed = await loadFollowed(session.services, session.task);
  return (await compareTables(session, followed, tables)) as StructureComparison;
}

async function attempt(
  { services }: LaneSession,
  { planned: { target } }: Table,
  comparison: StructureComparison,
  alterations: Alteration[],
): Promise<Unfinished | undefined> {
  const step = { target, kind: 'column', alterations } as Difference;
  return (await mendStructure(services.clock, comparison, [step], { forMs: WAIT_MS })).get(target);
}

export async function demand(
  session: LaneSession,
  table: Table,
  comparison: StructureComparison,
  alterations: Alteration[],
): Promise<void> {
  const unfinished = await attempt(session, table, comparison, alterations);
  if (unfinished) throw holding(table, unfinishedText(table.planned.target, unfinished));
}

/** What `work` takes from the target for a time, such as NOT NULL or an index, is left for the builder to put back. */
export async function owingBack(
  session: LaneSession,
  tables: Table[],
  before: StructureComparison,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } finally {
    const after = await compareNow(session, tables);
    await changeFollowed(session.services, session.task, (old) => old && withDebts(old, before, after));
  }
}

/** Drops the foreign keys between the task's tables that this column is in, at either end. */
export async function freeColumn(session: LaneSession, table: Table, column: string): Promise<void> {
  const family = familyIn(session, table);
  const comparison = await compareNow(session, family);
  const { tables } = comparison.actual;
  const own = tables[table.planned.target] as TableStructure;
  const inTask = new Set(Object.values(tables).map(qualified));
  const isInTheWay = (child: TableStructure, { parent, columns, parentColumns }: ForeignKeyStructure) =>
    (child === own && columns.includes(column) && inTask.has(qualified(parent))) ||
    (qualified(parent) === qualified(own) && parentColumns.includes(column));
  const drops = Object.values(tables).flatMap((child) =>
    child.foreignKeys
      .filter((key) => isInTheWay(child, key))
      .map((key): Alteration => ({ kind: 'drop-foreign-key', table: nameOf(child), key })),
  );
  if (drops.length > 0) await owingBack(session, family, comparison, () => demand(session, table, comparison, drops));
}

/** A target's values are given up only after it has refused to convert them, and never for a lock. */
export async function takeStep(
  session: LaneSession,
  table: Table,
  comparison: StructureComparison,
  { column, alterations, discarding }: ColumnStep,
): Promise<void> {
  const { services, task } = session;
  const unfinished = await attempt(session, table, comparison, alterations);
  if (!unfinished) return;
  const isRefused = unfinished.refusals.length > 0 && !unfinished.refusals.some(({ isLocked }) => isLocked);
  if (!discarding || !isRefused) throw holding(table, unfinishedText(table.planned.target, unfinished));
  // The source has dropped the checks and indexes that its new type could not have.
  const followed = await loadFollowed(services, task);
  const owed = followed ? owedLoosenings(session, followed, await compareNow(session, [table]), [table]) : [];
  await mendStructure(services.clock, comparison, owed, { forMs: WAIT_MS });
  await freeColumn(session, table, column);
  await demand(session, table, comparison, discarding);
}
