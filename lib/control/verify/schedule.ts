// `verify.everyHours`, as a duty of the sweep.

import type { Task } from '../../model/state/task.ts';
import { collectionOf } from '../../model/stored/keys.ts';
import type { Item } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { loadOperation, summarise } from '../../store/operations.ts';
import { refusalToCompare, requestVerify } from './request.ts';

export const HOUR_MS = 3_600_000;

interface Schedule extends Item {
  version: number;
  /** When the last run began; before the first, when the task did. */
  since: number;
  operation?: string;
}

export async function verifyWhenDue(services: Services, task: Task): Promise<void> {
  const { everyHours } = task.definition.verify;
  // After a ready cut-over the application's new rows would be deleted as extra.
  const repair = task.definition.verify.repair && !task.cutover;
  if (everyHours === null || (await refusalToCompare(services, task))) return;
  const { items, clock } = services;
  const key = { pk: collectionOf(task, 'state'), sk: 'verify-schedule' };
  const stored = await items.get<Schedule>(key);
  const schedule = stored ?? { ...key, version: 1, since: task.runningSince };
  // Kept at once, so that a task which is restarted every day still comes to its weekly verify.
  if (!stored && !(await items.swap(schedule))) return;
  if (clock.now() < schedule.since + everyHours * HOUR_MS) return;
  const last = schedule.operation && (await loadOperation(services, task, schedule.operation));
  if (last && !summarise(last).isOver) return;
  // Recorded afterwards: a crash between the two then costs a second run, and never loses one.
  const { sk: operation } = await requestVerify(services, task, { repair, confirm: true }, 'schedule');
  await items.swap<Schedule>({ ...key, version: schedule.version + 1, since: clock.now(), operation });
}
