// What a cut-over is asked, the steps that it takes, and what it leaves in its task.

import { isoTime } from '../../general/text.ts';
import { Problem } from '../problem.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import type { Task } from './task.ts';

export const CUTOVER_STEPS = [
  'catalog',
  'catch-up',
  'verify',
  'schema',
  'sequences',
  'way-back',
  'quiet',
  'foreign-keys',
  'last-check',
  'finish',
] as const;
export type CutoverStep = (typeof CUTOVER_STEPS)[number];

export const STEP_STATUSES = ['waiting', 'running', 'done', 'skipped'] as const;

export interface StepState {
  name: CutoverStep;
  status: (typeof STEP_STATUSES)[number];
}

export interface CutoverRequest {
  verifiedWithinHours?: number;
  finish?: boolean;
  reverse?: boolean;
}

export const stepsFor = ({ finish, reverse }: CutoverRequest) =>
  CUTOVER_STEPS.filter((name) => (name === 'way-back' ? reverse : name !== 'finish' || finish)).map(
    (name): StepState => ({ name, status: 'waiting' }),
  );

/** What travels on the verifications queue. Each invocation sends the next. */
export interface CutoverMessage {
  type: 'cutover';
  task: TaskIdentity;
  operation: string;
  /** Counts the invocations. */
  turn: number;
}

export interface CutoverMark {
  at: number;
  operation: string;
  /** The id of the way back. */
  reverseTask?: string;
}

export function cutoverNotices({ status, cutover, ending, awaitsEndOf }: Task): string[] {
  if (awaitsEndOf) return [`This is the way back of ${awaitsEndOf.id}, whose cut-over starts it or removes it.`];
  if (ending) return ['A cut-over has paused the task in order to end it. If that was cut short, run it again.'];
  if (!cutover) return [];
  const ready = `A cut-over was ready at ${isoTime(cutover.at)}`;
  if (status !== 'finished')
    return [
      `${ready}. The application's new rows at the target would be extra, so no scheduled repair runs until the task is started again. Once the application has switched, pause and delete the task.`,
    ];
  const back = cutover.reverseTask ? ` The way back is the task ${cutover.reverseTask}.` : '';
  return [`${ready}, and ended the task.${back}`];
}

/** For the refusal of whatever would take the target's own rows away. */
export const cutoverCaution = ({ cutover }: Task) =>
  cutover
    ? ` A cut-over was ready at ${isoTime(cutover.at)}: if the application has switched, this destroys what it has written since.`
    : '';

/** For a task that was never started, or is finished. */
export const whyAtRest = ({ id, status }: Task) =>
  status === 'ready'
    ? `The task ${id} has never been started. Start it first.`
    : `The task ${id} is finished, and writes nothing ever again. To copy anew, define another task.`;

export function refuseIfFinished(task: Task): void {
  if (task.status === 'finished') throw new Problem(409, whyAtRest(task));
}
