// What the task's own group of the writes queue carries out.

import { unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { isDatabase, setsRowsAside } from '../../model/definition/definition.ts';
import { classify } from '../../model/failures.ts';
import { laneOf } from '../../model/relations/relations.ts';
import { TASK_TABLE } from '../../model/shaping/planned-table.ts';
import type { JobRequest } from '../../model/state/jobs.ts';
import type { TaskCommand } from '../../model/state/messages.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { blobPrefixOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { sourceOf } from '../../store/credentials.ts';
import { receiveProbe } from '../../store/delays.ts';
import { stow, unstow } from '../../store/documents.ts';
import { refreshRelations } from '../../store/relations.ts';
import { sendToTable, sendWrite } from '../../store/send.ts';
import { changeFor, failureChange, recordFailure } from '../../store/task-events.ts';
import { changeTask, loadTask } from '../../store/tasks.ts';
import { noteUnseenTargets } from './note-targets.ts';

export interface TableRequest {
  table: string;
  upTo: number;
  request: JobRequest;
}

/** That this runs at all shows that the store and the queue work again, so only the source is asked. */
async function attempt(services: Services, task: Task, timer: number): Promise<void> {
  const isAwaited = (current: Task) => current.status === 'retrying' && current.timer === timer;
  if (!isAwaited(task)) return;
  let error: unknown;
  try {
    await (await sourceOf(services, task))?.ping();
  } catch (thrown) {
    error = thrown;
  }
  await changeTask(services, task, (current) => {
    if (!isAwaited(current)) return undefined;
    if (!error) return changeFor(services, current, { type: 'recovered' });
    return failureChange(
      services,
      current,
      { failure: classify(error), at: services.clock.now(), run: current.runs },
      true,
    );
  });
}

/** A task that has run since before there were lanes gets them from its next write, and an idle one here. */
async function findFirstLanes(services: Services, task: Task): Promise<void> {
  if (task.plan.relations || !setsRowsAside(task.definition)) return;
  // The next probe tries again. A target that is down must not hold up the task's other commands.
  await refreshRelations(services, task).catch((error) =>
    services.log.write('WARN', `The lanes could not be found. ${classify(error).message}`, { task: task.id }),
  );
}

export async function runTaskCommand(services: Services, which: TaskIdentity, command: TaskCommand): Promise<void> {
  const task = await loadTask(services, which);
  if (!task) return;
  switch (command.type) {
    case 'wake-tables':
      return void (await mapAll(unique(task.tables.map(({ id }) => laneOf(task, id))), (lane) =>
        sendWrite(services, { task, lane, command: { type: 'wake' } }),
      ));
    case 'probe':
      await receiveProbe(services, task);
      await findFirstLanes(services, task);
      return noteUnseenTargets(services, task).catch((error) =>
        services.log.write('WARN', `The target tables could not be looked up. ${classify(error).message}`, {
          task: task.id,
        }),
      );
    case 'due':
      return attempt(services, task, command.timer);
    case 'failed':
      return void (await recordFailure(services, task, command.report));
    case 'handle': {
      const { action: type, operation } = command;
      const send = async ({ table, upTo, request: whole }: TableRequest) => {
        const request = await stow(services, whole, `${blobPrefixOf(task)}${table}/requests/${operation}`, 1024);
        await sendToTable(services, task, table, { type, operation, upTo, request }, `${operation}-${table}`);
      };
      const requests = await unstow<TableRequest[]>(services, command.requests);
      // Unreadable input may have been a change of any table.
      if (
        type === 'ignore' &&
        isDatabase(task.definition.source) &&
        requests.some(({ table }) => table === TASK_TABLE.id)
      )
        await mapAll(task.tables, ({ id }) =>
          sendToTable(services, task, id, { type: 'note', deltas: [{ type: 'unverified' }] }),
        );
      await mapAll(requests, send);
    }
  }
}
