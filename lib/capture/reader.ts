// Moves changes from a source's log to the writes queue. Each run starts the next.

import { setTimeout as sleep } from 'node:timers/promises';
import { followsTables, setsRowsAside } from '../model/definition/definition.ts';
import { Overtaken, ServiceFailure, SourceFailure } from '../model/failures.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { identityOf } from '../model/stored/keys.ts';
import type { ChangeLog } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import type { Source } from '../ports/source.ts';
import { sourceOf } from '../store/credentials.ts';
import { resumeTokenOf } from '../store/lease.ts';
import { reportFailure } from '../store/task-events.ts';
import { loadTask } from '../store/tasks.ts';
import { CatalogueAlarm } from './catalogue-alarm.ts';
import { Dismissed, LeaseHolder } from './lease-holder.ts';
import { ProgressCheck } from './log-progress.ts';
import { Pump } from './pump.ts';
import { REST_SECONDS, RunLength } from './resting.ts';
import { WatermarkRelay } from './watermark-relay.ts';

const RUN_MS = 300_000;
/** For the last batch, and for handing over. */
const CLOSING = { mostMs: 60_000, mostShare: 0.25 };
/** Someone waits for a watermark, and telling whether its time has come costs no call. */
const UPKEEP_MS = { usual: 20, awaited: 2 };

export interface ReadMessage {
  task: TaskIdentity;
  runId: string;
}

/** Trying again would fail for ever, while the log filled the source's disk. */
const outlasted = () =>
  new SourceFailure(
    'slot-lost',
    'The source takes longer than a reader can run to get to the unread part of one transaction, so its log cannot be followed. Resync the task, then start it.',
  );

/**
 * Answers whether the next run may wait. A source sends a transaction again from its start, so a run that is within
 * one goes on until `mustEndAt`.
 */
async function follow(
  services: Services,
  holder: LeaseHolder,
  source: Source,
  log: ChangeLog,
  { mustEndAt, length }: { mustEndAt: number; length: RunLength },
): Promise<'rest' | 'go-on'> {
  const pump = new Pump(services, holder, log);
  const progress = new ProgressCheck(services.clock, log, pump);
  const watermarks = new WatermarkRelay(services, holder, log, pump);
  const alarm = new CatalogueAlarm(services, holder, source);
  const endsAt = services.clock.now() + RUN_MS;
  const hasGained = () => holder.hasAdvanced || progress.hasCaughtUp;
  const mayEnd = () => services.clock.now() >= endsAt && hasGained() && !pump.isWithinTransaction;
  const { position } = holder;
  const isIdle = () => progress.wasAtHead && holder.position === position && !pump.oldest && !watermarks.wasAsked;
  let [isReading, isDone] = [true, false];

  // Beside the reading, so that no change waits for it.
  async function keepUp(): Promise<void> {
    for (; isReading; await sleep(watermarks.isAwaited ? UPKEEP_MS.awaited : UPKEEP_MS.usual)) {
      alarm.attend();
      await watermarks.attend();
      if (!progress.isDue) continue;
      await holder.reload();
      await holder.renew(await progress.check(holder.lease));
    }
  }

  const upkeep = keepUp().catch((error) => holder.fail(error));
  try {
    while (!isDone && !mayEnd() && performance.now() < mustEndAt) {
      await pump.step();
      holder.throwIfFailed();
      if (hasGained()) holder.lease.failures = 0;
      isDone = length.isBrief && isIdle() && !alarm.isGlancing;
    }
    await pump.flush();
    if (!hasGained()) throw outlasted();
  } finally {
    isReading = false;
    await Promise.all([upkeep, pump.settle()]);
  }
  return isIdle() && (isDone || length.isWhole) ? 'rest' : 'go-on';
}

async function report(services: Services, holder: LeaseHolder, error: unknown): Promise<void> {
  const { task, lease } = holder;
  lease.progress &&= { ...lease.progress, checkedAt: null };
  const current = await loadTask(services, task).catch(() => task);
  if (!current || !holder.isFor(current)) return;
  await reportFailure(services, current, error, { attemptsUsed: lease.failures });
  if (current.status === 'running' && !(error instanceof ServiceFailure)) lease.failures++;
  if (current.status === 'paused' || current.status === 'aborted') lease.failures = 0;
}

export async function readLog(
  services: Services,
  { task: which, runId }: ReadMessage,
  timeLeftMs: number,
): Promise<void> {
  const mustEndAt = performance.now() + timeLeftMs - Math.min(CLOSING.mostMs, timeLeftMs * CLOSING.mostShare);
  const task = await loadTask(services, which);
  if (task?.capture.state !== 'active') return;
  const holder = new LeaseHolder(services, task, runId);
  if (!(await holder.begin())) return;
  let log: ChangeLog | undefined;
  let outcome: 'rest' | 'go-on' | 'stop' = 'stop';
  const length = new RunLength(Math.min(RUN_MS, mustEndAt - performance.now()), holder.hasRested);
  try {
    const source = (await sourceOf(services, task)) as Source;
    log = await source.openLog?.({
      resumeFrom: resumeTokenOf(task, holder.lease),
      queuedThrough: holder.position,
      isAppendOnly: !setsRowsAside(task.definition),
      followsRenames: followsTables(task.definition),
      tables: async () => (await holder.reload()).tables,
    });
    outcome = log ? await follow(services, holder, source, log, { mustEndAt, length }) : 'go-on';
  } catch (error) {
    // Nothing is wrong where, say, others kept changing the task's item. The next run sends what this one could not.
    if (error instanceof Overtaken) outcome = 'go-on';
    else if (!(error instanceof Dismissed)) await report(services, holder, error);
  } finally {
    await log?.close();
  }
  const current = await loadTask(services, which);
  if (!current) return;
  const next = { task: identityOf(which), runId: services.newId() };
  const rests = outcome === 'rest' && holder.isFor(current);
  if (!(await (rests ? holder.restUntil(next.runId) : holder.end()))) return;
  // The reader that was sent for a new capture may have found the lease taken.
  if (current.capture.state === 'active' && (outcome !== 'stop' || !holder.isFor(current)))
    await services.queues.send('reads', next, { delaySeconds: rests ? REST_SECONDS : log ? 0 : 1 });
}
