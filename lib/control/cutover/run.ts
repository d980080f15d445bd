// One cut-over, as it is stored between steps. Any step can run again from the last save. A task has one at a time, and a
// later request takes its place, so nobody waits for one whose function has died.

import { unique } from '../../general/collections.ts';
import type { TableEntry } from '../../model/definition/table-entry.ts';
import { Overtaken } from '../../model/failures.ts';
import type { CutoverMessage, CutoverRequest, StepState } from '../../model/state/cutover.ts';
import type { Findings } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { blobPrefixOf, collectionOf } from '../../model/stored/keys.ts';
import type { Item, Stowed } from '../../model/stored/stored.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import type { Alteration } from '../../model/structure/alterations.ts';
import type { Services } from '../../ports/services.ts';
import { ITEM_INLINE_BYTES, stow, unstow } from '../../store/documents.ts';
import { amendOperation } from '../../store/operations.ts';

export interface CutoverRun {
  operation: string;
  by: string;
  request: CutoverRequest;
  /** The watermark that was asked for with it. A change behind that means that the source is still written. */
  began: string;
  steps: StepState[];
  /** When the step in hand began. */
  since: number;
  /** What the step in hand waits for the tables to pass. */
  awaits?: string;
  /** The problems of the transactions that were open just before that. */
  openWriters?: string[];
  caughtUpAt?: number;
  /** The ids of the tables that it answers for. */
  covered?: string[];
  /** The ids of those that it reads. */
  read?: string[];
  isVerifying?: true;
  findings: Findings & Record<'problems' | 'warnings', string[]>;
  /** The ids of the statements that the target has refused. */
  refused: string[];
  lacksKeys?: boolean;
  /** Keys with which the task could no longer write. They are dropped again unless it ends. */
  lateKeys: Extract<Alteration, { key: unknown }>[];
  wayBack?: { id: string; tables: TableEntry[]; livedWith: string[] };
  isOver?: true;
}

/** What the steps of one invocation share. `task` is read anew before each. */
export interface Cutover {
  services: Services;
  task: Task;
  run: CutoverRun;
}

/** `working` is called again at once, after a save, and `waiting` after a while. */
export type Outcome = 'done' | 'skipped' | 'working' | 'waiting';

export interface CutoverItem extends Item {
  version: number;
  operation: string;
  /** Of the message that saved it. */
  turn: number;
  run: Stowed;
}

export const hasProblems = ({ run }: Cutover) => run.findings.problems.length > 0;

const keyOf = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'cutover' });

export async function loadCutover(services: Services, task: TaskIdentity) {
  const item = await services.items.get<CutoverItem>(keyOf(task));
  return item && { item, run: await unstow<CutoverRun>(services, item.run) };
}

/** Fails with Overtaken if anyone else has saved since `old`. */
export async function saveCutover(
  services: Services,
  task: TaskIdentity,
  run: CutoverRun,
  turn: number,
  old: CutoverItem | undefined,
): Promise<CutoverItem> {
  const { operation } = run;
  const stowed = await stow(services, run, `${blobPrefixOf(task)}cutover/${services.newId()}`, ITEM_INLINE_BYTES);
  const item = { ...keyOf(task), version: (old?.version ?? 0) + 1, operation, turn, run: stowed };
  if (!(await services.items.swap(item))) throw new Overtaken();
  await services.blobs.remove(blobsOf(old?.run));
  return item;
}

export function publish(services: Services, task: TaskIdentity, { operation, steps, findings, isOver }: CutoverRun) {
  const { problems, warnings } = findings;
  const verdict = {
    ...findings,
    ready: problems.length === 0,
    problems: unique(problems),
    warnings: unique(warnings),
  };
  return amendOperation(services, task, operation, { steps, ...(isOver && { verdict }) });
}

/** Leaves out every step that is still to come. */
export function giveUp({ steps, findings }: CutoverRun, problem: string): void {
  findings.problems.push(problem);
  for (const step of steps) if (step.status !== 'done') step.status = 'skipped';
}

export const sendCutover = (services: Services, message: Omit<CutoverMessage, 'type'>, delaySeconds?: number) =>
  services.queues.send('verifications', { type: 'cutover', ...message }, { delaySeconds });
