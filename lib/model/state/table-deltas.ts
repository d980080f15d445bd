// What each delta does to a table's record, and what must follow from it.

import { sum, unique } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import type { AlertCause, AlertKind } from '../definition/alert-event.ts';
import { blobsOf } from '../stored/stored.ts';
import type { TableDelta } from './deltas.ts';
import type { Effect, LogLine } from './effects.ts';
import { purged } from './effects.ts';
import { failedResync } from './failed-resync.ts';
import type { Job } from './jobs.ts';
import { describeEnd, nameOfJob, progressOf } from './jobs.ts';
import type { KeyWatch } from './key-watch.ts';
import { watchesAfter, withWatch } from './key-watch.ts';
import type { OperationPart } from './operation.ts';
import { advanced } from './ranges.ts';
import type { SyncProgress } from './sync.ts';
import { isRefreshing, syncProgress } from './sync.ts';
import type { DirtySummary, Table, TableRecord } from './table.ts';
import { addCounts, dirtyPartition, mayHeal, NO_COUNTS, rulesFor, withoutDirtyRows } from './table.ts';
import type { TableEvent } from './table-status.ts';
import { transitionTable } from './table-status.ts';
import type { Task } from './task.ts';

export interface Circumstances {
  task: Task;
  lane: string;
  now: number;
  newId(): string;
}

export interface Consequences {
  fields?: Partial<TableRecord>;
  effects?: Effect[];
  log?: LogLine[];
}

function alert(
  { planned: { id, source }, record }: Table,
  { newId, now }: Circumstances,
  kind: AlertKind,
  cause?: AlertCause,
): Effect {
  return {
    type: 'alert',
    event: {
      id: newId(),
      kind,
      cause,
      at: now,
      since: kind.startsWith('table-') ? record.failingSince : undefined,
      table: { id, source },
    },
  };
}

function resyncReports({ planned }: Table, part: OperationPart): Effect[] {
  return (planned.resync?.operations ?? []).map((operation) => ({ type: 'part', operation, table: planned.id, part }));
}

function describeChange(before: TableRecord, { mode, attempt, error, timer }: TableRecord): LogLine[] {
  if (timer === before.timer || (mode === before.mode && attempt === before.attempt)) return [];
  if (mode === 'aborted') return [{ level: 'ERROR', message: `The table aborted. ${error?.message}` }];
  if (attempt > 0) return [{ level: 'WARN', message: `The table waits for attempt ${attempt}. ${error?.message}` }];
  return [
    {
      level: before.attempt > 0 ? 'WARN' : 'INFO',
      message: mode === 'paused' ? 'The table is paused' : 'The table goes on',
    },
  ];
}

function afterEvent(table: Table, event: TableEvent, circumstances: Circumstances): Consequences {
  const { task, lane, now } = circumstances;
  const { planned, record } = table;
  const { id, source } = planned;
  const [fields, ...signals] = transitionTable(record, event, rulesFor(task, table, now));
  if (Object.keys(fields).length === 0) return {};
  const next = { ...record, ...fields };
  const effects = signals.flatMap((signal): Effect[] => {
    if (signal.type === 'timer')
      return [{ type: 'timer', of: { lane, table: id }, timer: next.timer, at: next.nextAttemptAt ?? now }];
    if (signal.type === 'alert') return [alert(table, circumstances, signal.kind, signal.cause)];
    if (signal.type === 'wake') return [];
    const failure = {
      level: 'task',
      origin: 'target',
      retry: false,
      message: `Table ${source}: ${next.error?.message}`,
    } as const;
    return [
      {
        type: 'tell-task',
        command: {
          type: 'failed',
          report: { failure, at: now, run: task.runs, table: { id, source }, cause: signal.cause },
        },
      },
    ];
  });
  // A resync's operation would otherwise stay `running` for as long as its table is aborted.
  const isInResync =
    planned.resync !== undefined && (planned.sync > record.syncedFor || record.catchingUp?.reports.length);
  const failed =
    isInResync && next.mode === 'aborted' && record.mode !== 'aborted' ? failedResync(table, next) : undefined;
  if (failed) {
    const { copied: done = 0, estimated: total = 0 } = record.sync ?? {};
    effects.push(...resyncReports(table, { status: 'failed', done, total, error: failed.error }));
  }
  // Quiet retries that came while it stood still were dropped.
  if (next.mode === 'working' && next.timer !== record.timer && mayHeal(record))
    effects.push({ type: 'tell-lane', lane, command: { type: 'heal' } });
  return { fields: { ...fields, ...failed?.fields }, effects, log: describeChange(record, next) };
}

function afterDirtyRows(
  table: Table,
  summary: DirtySummary,
  towardThreshold: number,
  circumstances: Circumstances,
): Consequences {
  const { record } = table;
  const toldOf = ({ causes, expected }: DirtySummary) => sum(causes.map(({ count }) => count)) - expected;
  const turnsDirty = toldOf(record) === 0 && toldOf(summary) > 0;
  return {
    fields: {
      ...summary,
      thresholdCount: record.thresholdCount + towardThreshold,
      dirtyRevision: (record.dirtyRevision ?? 0) + 1,
    },
    effects: turnsDirty ? [alert(table, circumstances, 'dirty-rows')] : [],
  };
}

function afterProgress(table: Table, sync: SyncProgress): Consequences {
  const { copied: done, estimated, ranges } = sync;
  const slots = unique([...(table.record.copierSlots ?? []), ...ranges.flatMap(({ loan }) => loan?.slot ?? [])]);
  return {
    fields: { sync, ...(slots.length > 0 && { copierSlots: slots }) },
    effects: isRefreshing(table)
      ? []
      : resyncReports(table, { status: 'running', done, total: Math.max(done, estimated) }),
  };
}

function afterPage(table: Table, page: Extract<TableDelta, { type: 'page-written' }>, { task, now }: Circumstances) {
  const old = syncProgress(task, table);
  // Where one page had bad rows the next is likely to, and a copier would only read it in vain.
  const isRefused = table.record.dirtySequence > page.dirtySequence || page.isRefused;
  const progress = old.number === page.number && advanced(old, { ...page, isRefused }, now);
  return progress ? afterProgress(table, { ...progress, run: page.run }) : {};
}

function afterCopy(table: Table, { task, now }: Circumstances, aheadUntil: string | undefined): Consequences {
  const { planned, record } = table;
  const { copied, snapshot, watermark = '' } = syncProgress(task, table);
  const fields = {
    sync: null,
    copierSlots: undefined,
    needsRefresh: false,
    snapshot,
    syncedAt: now,
    aheadUntil,
    catchingUp: (isRefreshing(table) && record.catchingUp) || {
      copied,
      reports: isRefreshing(table) ? [] : (planned.resync?.operations ?? []),
    },
    ...(watermark > record.watermark && { watermark }),
  };
  if (isRefreshing(table)) return { fields, log: [{ level: 'INFO', message: `Refreshed ${plural(copied, 'row')}` }] };
  // A change of rules may have come too late for its first pages, or for the held changes that only a resync drops.
  const since = Math.min(record.emptiedAt ?? 0, (!planned.resync && record.backlog?.oldestAt) || now);
  const isEqual = record.drift === null || (record.driftedAt ?? 0) <= since;
  return {
    fields: {
      ...fields,
      syncedFor: planned.sync,
      ...(isEqual && { drift: null }),
      ...(planned.resync && { catchingUp: { ...fields.catchingUp, isResync: true } }),
    },
    log: [{ level: 'INFO', message: `The full sync copied ${plural(copied, 'row')}` }],
  };
}

function afterCatchingUp({ planned, record }: Table, now: number): Consequences {
  const { copied = 0, reports = [], isResync } = record.catchingUp ?? {};
  const { written, dirty: stillDirty } = record.counters;
  const part = { status: 'done', done: copied, total: copied, written, stillDirty } as const;
  // Only now is it known whether the copy has left rows without their parents, which are dirty.
  const isEqual = isResync && stillDirty === 0 && record.drift === null && record.unverifiedAt === undefined;
  return {
    fields: {
      catchingUp: undefined,
      aheadUntil: undefined,
      ...(isEqual && { verifiedAt: now }),
      ...(record.outdated && { outdated: undefined, awaitedColumns: undefined, needsRefresh: true }),
    },
    effects: reports.map((operation) => ({ type: 'part', operation, table: planned.id, part })),
  };
}

function afterVerify({ planned, record }: Table, delta: Extract<TableDelta, { type: 'verified' }>, now: number) {
  // A partition may have been detached after the scan had passed its rows.
  if ((record.driftedAt ?? 0) > delta.since) return {};
  // A dirty row is no difference, and may have been ignored since the scan passed it.
  const hasNoExceptions = delta.isWhole && record.counters.dirty === 0 && record.unverifiedAt === delta.unverifiedAt;
  const isEqual = hasNoExceptions && planned.sync <= record.syncedFor;
  return { fields: { drift: null, ...(isEqual && { verifiedAt: now }) } };
}

/** The verify that asked for a repair learns from its watch how far that is. */
const repairNoted = ({ watches }: TableRecord, job: Job, repair: KeyWatch['repair']) =>
  job.repair && { watches: withWatch(watches, job.repair.watch, (watch) => ({ ...watch, repair })) };

function afterJobDelta(
  { planned: { id }, record }: Table,
  delta: Extract<TableDelta, { type: `job-${string}` }>,
): Consequences {
  if (delta.type === 'job-added')
    return { fields: { jobs: [...record.jobs, delta.job], ...repairNoted(record, delta.job, { isOver: false }) } };
  const [job, ...others] = record.jobs;
  if (!job || (delta.type === 'job-advanced' && delta.name !== nameOfJob(job))) return {};
  if (delta.type === 'job-ended') {
    const blobs = blobsOf(job.request, job.rows);
    const report = progressOf(id, job, delta.error ? 'failed' : 'done', delta.error);
    return {
      fields: {
        jobs: others,
        ...repairNoted(record, job, { isOver: true, rejected: job.stillDirty, error: delta.error }),
      },
      effects: [...report, ...purged({ blobs })],
      log: delta.isSilent ? [] : describeEnd(job, delta.error),
    };
  }
  const next = delta.type === 'job-searched' ? { ...job, ...delta.found } : addCounts(job, delta.counts);
  const stale = next.rows === job.rows ? [] : purged({ blobs: blobsOf(job.rows) });
  return {
    fields: { jobs: [next, ...others] },
    effects: [...(next.done < next.total ? progressOf(id, next, 'running') : []), ...stale],
  };
}

export function consequencesOf(table: Table, delta: TableDelta, circumstances: Circumstances): Consequences {
  const { record } = table;
  const { task, now } = circumstances;
  // Others tell by such a time whether it has happened again, also where this writer's clock is behind.
  const laterThan = (last = 0) => Math.max(now, last + 1);
  const unverified = () => ({ verifiedAt: null, unverifiedAt: laterThan(record.unverifiedAt) });
  switch (delta.type) {
    case 'count':
      return { fields: { counters: addCounts(record.counters, delta.counts) } };
    case 'counts-reset':
      return { fields: { counters: { ...NO_COUNTS, held: record.counters.held }, verifiedAt: null } };
    case 'fed':
      return { fields: { feeds: delta.feeds } };
    case 'backlog':
      return { fields: { backlog: delta.backlog } };
    case 'keyed':
      return { fields: { keyColumns: delta.keyColumns } };
    case 'ahead':
      return { fields: { aheadUntil: delta.watermark } };
    case 'settled':
      return {
        fields: {
          aheadUntil: delta.watermark,
          catchingUp: record.catchingUp && { ...record.catchingUp, hasSettled: true },
        },
      };
    case 'awaits-half':
      return { fields: { awaitsHalf: delta.isWaiting, halvesWaitedTo: delta.waitedTo ?? record.halvesWaitedTo } };
    case 'aside':
      return { fields: { aside: delta.aside } };
    case 'lone-deletes':
      return { fields: { loneDeletes: delta.logPlaces } };
    case 'doubts':
      return { fields: { doubts: delta.doubts } };
    case 'reading':
      return { fields: { reading: delta.reading } };
    case 'reading-changed':
      return { fields: { reading: record.reading && { ...record.reading, ...delta.fields } } };
    case 'created':
      return { fields: { createdFor: table.planned.awaitsCreation } };
    case 'read':
      return { fields: { lastReadAt: now, aside: undefined } };
    case 'filed':
      return { fields: { batches: record.batches + 1 } };
    case 'passed':
      return delta.watermark > record.watermark ? { fields: { watermark: delta.watermark } } : {};
    case 'changed-after':
      return { fields: { changedAfter: delta.watermark } };
    case 'dirty-rows':
      return afterDirtyRows(table, delta.summary, delta.towardThreshold, circumstances);
    case 'emptied': {
      const garbage = {
        partitions: [{ pk: dirtyPartition(task, record) }],
        blobs: [...blobsOf(record.vacating), ...(record.index.snapshot ? [record.index.snapshot] : [])],
      };

      const watches = record.watches?.map((watch) => ({ ...watch, isVoid: true as const }));
      const emptied = {
        emptiedAt: laterThan(record.emptiedAt),
        unverifiedAt: undefined,
        watches,
        awaitedColumns: undefined,
        departure: undefined,
      };
      return record.counters.dirty > 0
        ? { fields: { ...withoutDirtyRows(record), ...emptied }, effects: [{ type: 'purge-later', garbage }] }
        : { fields: emptied };
    }
    case 'sync':
      return afterProgress(table, delta.progress);
    case 'page-written':
      return afterPage(table, delta, circumstances);
    case 'copied':
      return afterCopy(table, circumstances, delta.watermark);
    case 'retried-after-copy':
      return { fields: { catchingUp: record.catchingUp && { ...record.catchingUp, hasRetried: true } } };
    case 'caught-up':
      return afterCatchingUp(table, now);
    case 'refresh':
      return { fields: { needsRefresh: true, awaitedColumns: undefined, ...(isRefreshing(table) && { sync: null }) } };
    case 'outdated': {
      const { outdated, catchingUp = { copied: 0, reports: [] } } = record;
      const columns = [...new Set([...(outdated?.columns ?? []), ...delta.columns])];
      const isWhole = delta.isWhole || Boolean(outdated?.isWhole);
      return { fields: { outdated: { columns, isWhole }, catchingUp, aheadUntil: delta.watermark } };
    }
    case 'building':
      return { fields: { building: delta.building } };
    case 'verify-due':
      return { fields: { needsVerify: delta.isDue, ...(delta.isDue && unverified()) } };
    case 'look-due':
      return { fields: { needsLook: delta.isDue || undefined } };
    case 'departed':
      return { fields: { departure: delta.departure } };
    case 'refresh-later':
      return { fields: { awaitedColumns: delta.columns } };
    case 'drifted': {
      const fields = { drift: delta.message, driftedAt: laterThan(record.driftedAt), verifiedAt: null };
      if (record.drift === delta.message) return { fields };
      return {
        fields,
        effects: [alert(table, circumstances, 'drift', { type: 'drift', message: delta.message })],
        log: [{ level: 'WARN', message: `The target may differ from the source. ${delta.message}` }],
      };
    }
    case 'verified':
      return afterVerify(table, delta, now);
    case 'unverified':
      return { fields: unverified() };
    case 'moved':
      return { fields: { movedAt: laterThan(record.movedAt) } };
    case 'missed-changes': {
      const consequences = afterEvent(table, delta, circumstances);
      return { ...consequences, fields: { ...consequences.fields, ...unverified() } };
    }
    case 'watch-begun':
    case 'watch-touched':
    case 'watch-ended':
      return { fields: { watches: watchesAfter(record.watches, delta, now) } };
    case 'dismissed':
      return { fields: { drift: null } };
    case 'job-added':
    case 'job-searched':
    case 'job-advanced':
    case 'job-ended':
      return afterJobDelta(table, delta);
    case 'log':
      return { log: [delta.line] };
    default:
      return afterEvent(table, delta, circumstances);
  }
}
