// The writer's schedule: from a lane's state to its next step. docs/architecture.md lists the same rules in this order.

import { cascadingInto } from '../relations/relations.ts';
import { isBag } from '../shaping/planned-table.ts';
import { isAhead, oldestDoubt } from './doubts.ts';
import type { Job } from './jobs.ts';
import { nameOfJob } from './jobs.ts';
import type { Intent, Lane } from './lane.ts';
import { familiesIn, isRetiring, tablesIn } from './lane.ts';
import { nextInTurn, restingIn } from './stepping-aside.ts';
import { awaitsEmptying, needsSync } from './sync.ts';
import { stepForSync } from './sync-step.ts';
import type { Table } from './table.ts';
import type { Task } from './task.ts';
import { mayWrite, standstillsIn } from './waiting.ts';

export type Step =
  | { kind: 'take-messages' | 'hand-over' | 'rest' }
  | {
      kind:
        | 'create'
        | 'rename-target'
        | 'begin-attempt'
        | 'drop-job'
        | 'finish-intent'
        | 'job'
        | 'drain'
        | 'empty'
        | 'copy'
        | 'go-on'
        | 'end-sync'
        | 'read-doubts'
        | 'write-doubts';
      /** Those that it works for, and that its failure sets back. */
      tables: Table[];
    };

const isAttemptDue = (task: Task, { record }: Table) =>
  task.status === 'running' && record.mode === 'handling-dirty' && record.attemptDue;

/** An operator's job runs until the task is finished. An automatic one is dropped if its table has stopped meanwhile. */
function isWanted(task: Task, table: Table, job: Job): boolean {
  if (task.status === 'finished') return false;
  if (job.operation !== undefined || job.repair) return true;
  if (job.kind === 'attempt') return isAttemptDue(task, table);
  // Rows that wait for one parent can abort their table on its threshold, and must still follow that parent.
  const { mode, error } = table.record;
  const mayFollow = mode === 'working' || (mode !== 'paused' && error?.on === 'threshold');
  return task.status === 'running' && mayFollow && !awaitsEmptying(table);
}

const CREATED_A_STEP = 100;

const isUncreated = ({ planned, record }: Table) =>
  planned.awaitsCreation !== undefined && planned.awaitsCreation !== record.createdFor;

const hasWork = ({ record }: Table) =>
  record.backlog !== null || record.mode === 'retrying' || record.catchingUp || oldestDoubt(record);

const those = (kind: Extract<Step, { tables: Table[] }>['kind'], tables: Table[]): Step | undefined =>
  tables.length > 0 ? { kind, tables } : undefined;

/** Nothing else may touch the target or the dirty rows while an intent is open. */
function stepForIntent(lane: Lane, { receipt, through }: Intent): Step {
  const { task, state, tables } = lane;
  // It is finished by releasing its changes from the backlog, and the queue has yet to deliver some of them again.
  if (state.lastSequence < through) return { kind: 'rest' };
  const needy = tables.filter(
    (table) =>
      table.record.jobs.length > 0 ||
      (mayWrite(task, table) && (hasWork(table) || needsSync(table) || receipt.kind === 'none')),
  );
  const isDue = needy.length > 0 || receipt.kind === 'committed' || state.stage === 'closing';
  return isDue ? { kind: 'finish-intent', tables: needy } : { kind: 'rest' };
}

/** A job that several tables have in hand runs for all at once, since their rows may wait for each other. */
function stepForJobs(lane: Lane): Step | undefined {
  const resting = restingIn(lane);
  const tables = lane.tables.filter((table) => !resting.has(table));
  const inHand = ({ record: { jobs } }: Table) => jobs[0] && nameOfJob(jobs[0]);
  const name = tables.map(inHand).find(Boolean);
  return name === undefined ? undefined : { kind: 'job', tables: tables.filter((table) => inHand(table) === name) };
}

/** Tables whose doubts were read together are written together, since their rows may only fit so. */
function stepForDoubts(lane: Lane): Step | undefined {
  if (!lane.tables.some(({ record }) => oldestDoubt(record))) return undefined;
  const { isStuck } = standstillsIn(lane);
  const free = lane.tables.filter((table) => !isStuck(table));
  const read = free.filter(({ record }) => record.reading);
  const hasPassed = ({ record: { reading, watermark } }: Table) => reading && reading.watermark <= watermark;
  if (read.length > 0) return read.every(hasPassed) ? { kind: 'write-doubts', tables: read } : undefined;
  // A keyless table is copied again, which is in vain while a cascade could still reach it through wrong rows.
  const isDue = (table: Table) =>
    !isBag(table.planned) ||
    tablesIn(lane, cascadingInto(lane.task, table.planned.id)).every(
      (one) => !isAhead(one) && !oldestDoubt(one.record),
    );
  return those(
    'read-doubts',
    free.filter((table) => table.record.doubts && !isAhead(table) && isDue(table)),
  );
}

function drainable(lane: Lane): Table[] {
  const { isStuck } = standstillsIn(lane);
  return lane.tables.filter((table) => table.record.backlog && !isStuck(table));
}

export function nextStep(lane: Lane, hasMessages: boolean): Step {
  const { task, state, tables } = lane;
  const uncreated = tables.filter((table) => isUncreated(table) && mayWrite(task, table));
  if (uncreated.length > 0) return { kind: 'create', tables: uncreated.slice(0, CREATED_A_STEP) };
  const unrenamed = tables.filter((table) => table.planned.nextTarget && mayWrite(task, table) && !state.intent);
  if (unrenamed.length > 0) return { kind: 'rename-target', tables: unrenamed.slice(0, 1) };
  if (hasMessages) return { kind: 'take-messages' };
  const upkeep =
    those(
      'drop-job',
      tables.filter((table) => table.record.jobs[0] && !isWanted(task, table, table.record.jobs[0])),
    ) ??
    those(
      'begin-attempt',
      tables.filter((table) => isAttemptDue(task, table) && table.record.jobs.length === 0),
    );
  if (upkeep) return upkeep;
  if (state.intent) return stepForIntent(lane, state.intent);
  if (state.stage === 'closing') return { kind: 'hand-over' };
  // Its tables' changes are in several old lanes, and only their new lane sees them in one order.
  if (isRetiring(lane)) return { kind: 'rest' };
  const step =
    stepForJobs(lane) ??
    those(
      'end-sync',
      tables.filter((table) => table.record.catchingUp && !isAhead(table) && mayWrite(task, table)),
    ) ??
    stepForDoubts(lane) ??
    those('drain', drainable(lane)) ??
    stepForSync(lane) ??
    // An attempt that has nothing to write, or waits for another table, has no failure left to show.
    those(
      'go-on',
      tables.filter((table) => table.record.mode === 'retrying' && mayWrite(task, table)),
    );
  return step && 'tables' in step ? { ...step, tables: nextInTurn(lane, step.tables) } : { kind: 'rest' };
}

/** Tells the tables whose new changes must be held. Those never overtake what their family is about to write. */
export function holdsNewIn(lane: Lane): (table: Table) => boolean {
  if (lane.state.intent || isRetiring(lane)) return () => true;
  const { isStuck } = standstillsIn(lane);
  const draining = new Set(familiesIn(lane, drainable(lane)).flat());
  return (table) => isStuck(table) || table.record.backlog !== null || draining.has(table);
}

export const tablesOf = (step: Step) => ('tables' in step ? step.tables : []);
