import type { DatabaseSourceDefinition } from '../../model/definition/definition.ts';
import { SourceFailure } from '../../model/failures.ts';
import { Problem } from '../../model/problem.ts';
import { TASK_TABLE } from '../../model/shaping/planned-table.ts';
import { lossOf } from '../../model/state/removal.ts';
import type { TableRecord } from '../../model/state/table.ts';
import { garbageOf } from '../../model/state/table.ts';
import type { Task, TaskRecord } from '../../model/state/task.ts';
import { isActive } from '../../model/state/task-status.ts';
import { blobPrefixOf, collectionOf, TASK_COLLECTIONS } from '../../model/stored/keys.ts';
import type { Item } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { revealed } from '../../store/credentials.ts';
import { writeOutJournals } from '../../store/journals.ts';
import { queryAll } from '../../store/paging.ts';
import { purge } from '../../store/purge.ts';
import { sendRetry } from '../../store/send.ts';
import { loadTables } from '../../store/tables.ts';
import { changeTask, loadTask, recordOf } from '../../store/tasks.ts';
import { dropSlot, mayHaveSlot, released, slotRemains } from './end-capture.ts';

export const REMOVALS = 'removals';

/** By then every function that had loaded the task has ended, so one pass finds all that they wrote. */
const LAST_PASS_AFTER_MS = 16 * 60_000;

interface Removal extends Item {
  at: number;
  record: Pick<TaskRecord, 'id' | 'incarnation' | 'effects'>;
  /** As much of the plan as is needed to reach the source. */
  plan: Task['plan'];
  hasSlot: boolean;
  /** Its slot may yet appear, so it is looked for until the last pass. */
  isBeingStarted?: boolean;
}

export async function removeTask(services: Services, task: Task, confirm: boolean): Promise<void> {
  if (isActive(task.status)) throw new Problem(409, `The task ${task.id} is ${task.status}. Pause it first.`);
  const loss = confirm ? undefined : lossOf(await loadTables(services, task, [...task.tables, TASK_TABLE]));
  if (loss)
    throw new Problem(409, `Deleting the task loses ${loss}. Send ?confirm=true to go ahead.`, { needsConfirm: true });
  // Whoever deletes a task may take its network path away next. If this fails with `confirm`, the clean-up keeps trying.
  const isDropped = await dropSlot(services, task, confirm);
  const { id, incarnation, effects, definition, plan } = task;
  // The topics of a Kafka source could fill the item, and only a database has anything to release.
  const source = definition.source.type === 'kafka' ? { ...definition.source, topics: [] } : definition.source;
  const slim = { ...definition, source, tables: [], notify: { ...definition.notify, channels: [], templates: {} } };
  const removal: Removal = {
    pk: REMOVALS,
    sk: incarnation,
    at: services.clock.now(),
    record: { id, incarnation, effects },
    plan: { definition: slim, secret: plan.secret, hashSecret: plan.hashSecret, tables: [] },
    hasSlot: mayHaveSlot(task.capture),
    isBeingStarted: task.capture.state === 'creating',
  };
  await services.items.put(removal);
  if (!(await services.items.remove(recordOf(task), task.version))) {
    // The task may live on, and must not seem to have the slot that was dropped.
    const current = await changeTask(services, task, ({ capture }) =>
      isDropped && capture.number === task.capture.number
        ? { fields: { capture: released(capture, services.clock.now()) } }
        : undefined,
    );
    return current && removeTask(services, current, confirm);
  }
  await sendRetry(services, { type: 'remove-task', incarnation });
}

/** Answers whether the slot is gone for good. */
async function removeSlot(services: Services, removal: Removal, isLastPass: boolean): Promise<boolean> {
  const { source: place } = await revealed(services, removal);
  const source = await services.source(place as DatabaseSourceDefinition, removal.sk);
  try {
    await source.release();
  } catch (error) {
    if (!(error instanceof SourceFailure)) throw error;
    const message = `The task is deleted, and this is tried again each minute. ${slotRemains(source, error)}`;
    services.log.write('ERROR', message, { task: removal.record.id });
    return false;
  }
  if (removal.isBeingStarted && !isLastPass) return false;
  await services.items.set(removal, { hasSlot: false });
  return true;
}

/** The sweep calls it again until nothing is left. */
export async function cleanUpTask(services: Services, incarnation: string, deadline: number): Promise<void> {
  const { items, clock } = services;
  const removal = await items.get<Removal>({ pk: REMOVALS, sk: incarnation });
  if (!removal) return;
  const task = removal.record;
  const isLastPass = clock.now() > removal.at + LAST_PASS_AFTER_MS;
  if (await loadTask(services, task)) {
    // The deletion was refused or cut short.
    if (isLastPass) await items.remove(removal);
    return;
  }
  const isSlotGone = !removal.hasSlot || (await removeSlot(services, removal, isLastPass));
  const partitions = TASK_COLLECTIONS.filter((name) => name !== 'tables').map((name) => ({
    pk: collectionOf(task, name),
  }));
  const secrets = isSlotGone && removal.plan.secret ? [removal.plan.secret] : [];
  if (removal.plan.hashSecret) secrets.push(removal.plan.hashSecret);
  for (const effect of task.effects) if (effect.type === 'purge-later') secrets.push(...(effect.garbage.secrets ?? []));
  await writeOutJournals(services, task);
  const isPurged = await purge(services, { partitions, prefixes: [blobPrefixOf(task)], secrets }, deadline);
  // A task is often deleted to be made again, and removing its many dirty and held items would slow the new one's start.
  if (!isPurged || !isLastPass) return;
  for (const record of await queryAll<TableRecord>(items, collectionOf(task, 'tables'))) {
    if (!(await purge(services, garbageOf(task, record), deadline))) return;
    await items.remove(record);
  }
  if (isSlotGone) await items.remove(removal);
}
