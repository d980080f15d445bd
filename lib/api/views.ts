import type { z } from 'zod';
import { firstWithin, isoTime } from '../general/text.ts';
import { isDatabase } from '../model/definition/definition.ts';
import { leftAloneNotices } from '../model/relations/left-alone.ts';
import { pendingPatterns } from '../model/relations/plan.ts';
import { suspectNotices } from '../model/shaping/withheld.ts';
import { cutoverNotices } from '../model/state/cutover.ts';
import { standingOfTask } from '../model/state/health.ts';
import { refusalOf, statusOf, TABLE_ACTIONS } from '../model/state/offers.ts';
import type { Operation } from '../model/state/operation.ts';
import { secondsLeft } from '../model/state/ranges.ts';
import { taskRevision } from '../model/state/revision.ts';
import type { Selection } from '../model/state/selection.ts';
import { silenceNotices } from '../model/state/silence.ts';
import { awaitsEmptying, isSyncing } from '../model/state/sync.ts';
import { addCounts, NO_COUNTS, oldestHeldAt, thresholdOf } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import { mayWrite } from '../model/state/waiting.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { loadLastLook } from '../store/catalogue.ts';
import { unstowCached } from '../store/documents.ts';
import { readLease } from '../store/lease.ts';
import { summarise } from '../store/operations.ts';
import type { StandingTable } from '../store/standing.ts';
import { standingTables } from '../store/standing.ts';
import type { operationSchema, tableSchema, taskSchema } from './schemas.ts';

const DOWNLOAD_SECONDS = 900;
const TALLIED: Operation['action'][] = ['ignore', 'retry', 'resync', 'skip'];
const MOST_SKIPPED = 1000;
const NOTICE_BYTES = 200_000;

export async function viewTask(services: Services, task: Task): Promise<z.input<typeof taskSchema>> {
  const [tables, skipped, lease, look] = await Promise.all([
    standingTables(services, task),
    services.items.query<Item & { count: number }>(collectionOf(task, 'skipped'), { limit: MOST_SKIPPED }),
    task.capture.state === 'active' ? readLease(services, task) : undefined,
    isDatabase(task.definition.source) ? loadLastLook(services, task) : undefined,
  ]);
  const { cutover } = task;
  const heldSince = tables.flatMap(({ record }) => oldestHeldAt(record) ?? []);
  return {
    id: task.id,
    status: task.status,
    ...standingOfTask(task, tables),
    revision: taskRevision(task),
    definition: task.definition,
    counters: tables.reduce((total, { record }) => addCounts(total, record.counters), NO_COUNTS),
    skipped: Object.fromEntries(skipped.items.map(({ sk, count }) => [sk, count])),
    notices: firstWithin(
      [
        ...cutoverNotices(task),
        ...leftAloneNotices(task.plan.leftAlone),
        ...task.tables.flatMap(suspectNotices),
        ...(look?.notices ?? []),
        ...silenceNotices(task, tables),
      ],
      NOTICE_BYTES,
    ),
    cutover: cutover
      ? { ...cutover, at: isoTime(cutover.at) as string, reverseTask: cutover.reverseTask ?? null }
      : null,
    slotLagBytes: lease?.lagBytes ?? null,
    error: task.error,
    attempt: task.attempt,
    nextAttemptAt: isoTime(task.nextAttemptAt),
    oldestHeldAt: isoTime(heldSince.length > 0 ? Math.min(...heldSince) : null),
    tableCount: task.tables.length,
    pendingPatterns: pendingPatterns(task.plan),
    abortedTables: tables.filter(({ record }) => record.mode === 'aborted').length,
  };
}

export function viewTable(task: Task, table: StandingTable): z.input<typeof tableSchema> {
  const { planned, record } = table;
  const refusals = TABLE_ACTIONS.map((action) => [action, refusalOf(task, table, action)] as const);
  const sync = record.sync?.number === planned.sync ? record.sync : undefined;
  const { copied = 0, estimated = 0 } = sync ?? { copied: record.catchingUp?.copied };
  const left = sync && mayWrite(task, table) ? secondsLeft(sync) : null;
  const isWaiting = task.status === 'running';
  return {
    source: planned.source,
    target: planned.target,
    group: planned.grouped ? planned.target : null,
    status: statusOf(task, table),
    health: table.health,
    lagSeconds: table.lagSeconds,
    drift: record.drift,
    verifiedAt: isoTime(record.verifiedAt),
    waitingFor: isWaiting ? record.waitingFor : [],
    attempt: isWaiting ? record.attempt : 0,
    error: record.error?.message ?? null,
    counters: record.counters,
    thresholdCount: record.thresholdCount,
    dirtyThreshold: thresholdOf(task, planned),
    resyncPending: planned.resync !== undefined && awaitsEmptying(table),
    fullSync: isSyncing(table) ? { done: copied, total: Math.max(copied, estimated), secondsLeft: left } : null,
    building: record.building ?? null,
    actions: refusals.filter(([, refusal]) => !refusal).map(([action]) => action),
    refusals: Object.fromEntries(refusals.filter(([, refusal]) => refusal)),
    lastReadAt: isoTime(record.lastReadAt),
    oldestHeldAt: isoTime(oldestHeldAt(record)),
    nextAttemptAt: isoTime(isWaiting ? record.nextAttemptAt : null),
  };
}

export async function viewOperation(
  services: Services,
  operation: Operation,
): Promise<z.input<typeof operationSchema>> {
  const { status, progress, counts, findings, problems, error, blob, isOver } = summarise(operation);
  const { sk: id, action, repair, by, createdAt, steps } = operation;
  const outcome = findings ?? {
    ...(problems ? { problems } : action !== 'catch-up' && { rows: progress.done }),
    ...(TALLIED.includes(action) && counts),
  };
  // Signed now, so that the link is short-lived however late it is asked for.
  const url = blob && (await services.blobs.downloadUrl(blob, DOWNLOAD_SECONDS));
  return {
    id,
    action,
    repair,
    by,
    selection: operation.selection ? await unstowCached<Selection>(services, operation.selection) : null,
    createdAt: isoTime(createdAt) as string,
    status,
    progress,
    steps,
    result: isOver ? { ...outcome, url, error } : null,
  };
}
