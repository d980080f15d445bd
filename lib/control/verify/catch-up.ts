// Waits until the tables have written every change that was on its way.

import { plural } from '../../general/text.ts';
import { hasSettled } from '../../model/state/doubts.ts';
import { needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import type { Invocation } from './invocation.ts';
import type { Stage, StageName, Step } from './run.ts';
import { nextStage, openTablesOf, tableOf, WAITING } from './run.ts';

/** How long a table that is being retried may hold a verify up. */
const PATIENCE_MS = 30 * 60_000;

const awaitedIn = (invocation: Invocation, only: string[] | undefined) =>
  invocation.run.suspectSets.length > 0
    ? invocation.suspectSets.map(({ table }) => table)
    : openTablesOf(invocation.run).flatMap(({ id }) => (only && !only.includes(id) ? [] : id));

/** Of the tables that have suspects in hand, else of `tables` or all. */
export async function afterCatchingUp(invocation: Invocation, next: StageName, tables?: string[]): Promise<Step> {
  const watermark = await requestWatermark(invocation.services, invocation.task, awaitedIn(invocation, tables));
  return { kind: 'next', stage: 'catch-up', awaits: { watermark, next, tables } };
}

const isStopped = ({ record: { mode } }: Table) => mode === 'paused' || mode === 'aborted';

/** The table itself, or one that it waits for, that only an operator can get going. */
function stopperOf(table: Table, all: Table[]): Table | undefined {
  const chain = new Set([table]);
  for (const { record } of chain)
    for (const other of all) if (record.waitingFor.includes(other.planned.source)) chain.add(other);
  return [...chain].find(isStopped);
}

function whyNotComparable(table: Table, culprit: Table): string {
  const { mode, error, counters } = culprit.record;
  const own = needsSync(table) ? 'has not been copied yet' : `holds ${plural(table.record.counters.held, 'change')}`;
  const state = culprit === table ? `is ${mode}` : `waits for ${culprit.planned.source}, which is ${mode}`;
  const remedy = error?.on === 'gap' ? 'Repair or resync' : counters.dirty > 0 && error ? 'Mend and start' : 'Start';
  return `It ${own} and ${state}, so changes on their way cannot be told from differences. ${remedy} ${culprit.planned.source} first.`;
}

export async function awaitWatermark(invocation: Invocation): Promise<Step> {
  const { run, task } = invocation;
  const { watermark, next, tables: only } = run.stage.awaits as NonNullable<Stage['awaits']>;
  const isHeld = ({ record }: Table) => (record.backlog?.watermark ?? '') >= watermark;
  const tables = await invocation.load(awaitedIn(invocation, only));
  // What a table held may tell of the same gap again, or of a later one.
  const gaps = tables.filter((table) => table.record.error?.on === 'gap' && isHeld(table));
  if (run.purpose === 'repair' && next === 'scan' && !only && gaps.length > 0) {
    for (const { planned, record } of gaps) tableOf(run, planned.id).gap = record.error?.message;
    return nextStage('begin');
  }
  const behind = tables.filter((table) => !hasSettled(table, watermark));
  // Only then has the writer taken whatever was sent to the table before, such as a start.
  const holding = behind.filter(isHeld);
  const others = holding.some(({ record }) => record.waitingFor.length > 0) ? task.tables.map(({ id }) => id) : [];
  const all = others.length > 0 ? await invocation.load(others) : [];
  const isOverdue = invocation.now > run.stage.since + PATIENCE_MS;
  for (const table of holding) {
    const culprit = stopperOf(table, all) ?? (isOverdue && table.record.mode !== 'working' ? table : undefined);
    if (culprit) tableOf(run, table.planned.id).error = whyNotComparable(table, culprit);
  }
  return behind.every(({ planned }) => tableOf(run, planned.id).error) ? nextStage(next) : WAITING;
}
