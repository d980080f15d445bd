// One invocation of a verify: it takes steps until its time is up or it must wait, and then queues the next.

import { classify, Overtaken, ServiceFailure, SourceFailure, TargetFailure } from '../../model/failures.ts';
import { byRank } from '../../model/relations/relations.ts';
import type { Task } from '../../model/state/task.ts';
import type { VerifyMessage, VerifyRequest } from '../../model/state/verification.ts';
import { NO_FINDINGS } from '../../model/state/verification.ts';
import { identityOf } from '../../model/stored/keys.ts';
import { FUNCTIONS } from '../../model/topology.ts';
import type { Services } from '../../ports/services.ts';
import { hashOf } from '../../store/dirty-index.ts';
import { unstow } from '../../store/documents.ts';
import { loadTables } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { awaitWatermark } from './catch-up.ts';
import { awaitWatch, beginWatch, firstLook, record, secondLook, settle } from './confirm.ts';
import { finish, reportProgress } from './finish.ts';
import { Invocation } from './invocation.ts';
import { Pace } from './pace.ts';
import { awaitRepair, readStates, recheck, sendRepair } from './repair.ts';
import type { Run, StageName, Step, TableRun } from './run.ts';
import { nextToScan, openTablesOf, tableOf } from './run.ts';
import { loadRunItem, type RunItem, saveRun } from './stored-run.ts';
import { begin, scan } from './survey.ts';

const INVOCATION_MS = 20_000;
const SAVE_MS = 1000;
/** A wait that is longer goes through the queue, which costs less. */
const POLL_MS = { first: 20, last: 320 };
const LONGEST_DELAY_SECONDS = 30;
/** One that will not pass is tried twice, since it may only say that a column has just been dropped. */
const TRIES = { passing: 5, lasting: 2 };

const STAGES: Record<StageName, (invocation: Invocation) => Promise<Step>> = {
  begin,
  scan,
  'begin-watch': beginWatch,
  'await-watch': awaitWatch,
  'first-look': firstLook,
  settle,
  'catch-up': awaitWatermark,
  'second-look': secondLook,
  record,
  'read-states': readStates,
  'send-repair': sendRepair,
  'await-repair': awaitRepair,
  recheck,
  finish,
};

const tableRun = (id: string, source: string): TableRun => ({
  id,
  source,
  estimate: 0,
  position: { kind: 'start' },
  findings: { ...NO_FINDINGS },
  suspects: [],
  left: { count: 0, keys: [] },
  rejected: 0,
});

async function newRun(services: Services, task: Task, operation: string, request: VerifyRequest): Promise<Run> {
  const { purpose, afterCutover } = request;
  const planned = request.tables.flatMap((id) => task.byId.get(id) ?? []);
  const tables = byRank(task, await loadTables(services, task, planned)).map(({ planned, record: { error } }) => ({
    ...tableRun(planned.id, planned.source),
    gap: purpose === 'repair' && error?.on === 'gap' ? error.message : undefined,
  }));
  return {
    operation,
    purpose,
    afterCutover,
    seed: hashOf(operation) >>> 1,
    tables: [...tables, ...request.tables.filter((id) => !task.byId.has(id)).map((id) => tableRun(id, 'A table'))],
    stage: { name: 'begin', since: services.clock.now(), at: 0 },
    pass: 'first',
    leftBefore: 0,
    suspectSets: [],
    batch: 0,
    kept: 0,
    failures: 0,
    deaths: 0,
  };
}

function giveUp({ run, now }: Invocation, tables: TableRun[], error: string): void {
  for (const table of tables) table.error = error;
  if (openTablesOf(run).length === 0 && run.stage.name !== 'over') run.stage = { name: 'finish', since: now, at: 0 };
}

function followTask(invocation: Invocation): void {
  const { task, run } = invocation;
  const open = openTablesOf(run);
  if (run.stage.name === 'finish') return;
  const gone = open.filter(({ id }) => !task.byId.has(id));
  giveUp(invocation, gone, 'It has left the task.');
  if (task.status !== 'running' && task.status !== 'retrying')
    giveUp(invocation, openTablesOf(run), `The task is ${task.status}. Start it, and verify again.`);
  // The application may be writing to the target by now, and the repair would delete its rows as extra.
  if (run.purpose === 'repair' && task.cutover && task.cutover.operation !== run.afterCutover)
    giveUp(invocation, openTablesOf(run), 'A cut-over was ready meanwhile, so the repair was stopped.');
}

/** The same step would otherwise come again for as long as the queue keeps its message. */
function afterDeath(invocation: Invocation): void {
  const { run } = invocation;
  if (++run.deaths < TRIES.lasting) return;
  const suspectSet = run.suspectSets[run.stage.at];
  const table = suspectSet ? tableOf(run, suspectSet.table) : nextToScan(run);
  run.deaths = 0;
  if (table)
    giveUp(invocation, [table], "The verifier keeps running out of time or memory on it. See the function's log.");
}

/** Answers the seconds until the next try. */
function afterFailure(invocation: Invocation, error: unknown): number {
  const { services, run, inHand } = invocation;
  if (error instanceof ServiceFailure || error instanceof Overtaken || run.stage.name === 'finish') throw error;
  const { message, origin } = classify(error);
  if (origin === 'unexpected') services.log.write('ERROR', message, { operation: run.operation });
  const isOutage =
    (error instanceof SourceFailure && error.kind === 'network') ||
    (error instanceof TargetFailure && error.kind !== 'blocked');
  invocation.forgetPairs();
  if (++run.failures < (isOutage ? TRIES.passing : TRIES.lasting)) return isOutage ? 2 ** (run.failures - 1) : 0;
  // The count stays, so that an outage is not waited out again for each further table.
  giveUp(invocation, inHand ? [inHand] : openTablesOf(run), message);
  return 0;
}

/** Answers the seconds until the next invocation, or nothing once the run is over. */
async function work(invocation: Invocation, save: () => Promise<void>): Promise<number | undefined> {
  const { services, run } = invocation;
  const pace = new Pace(services);
  const deadline = invocation.now + INVOCATION_MS;
  let [savedAt, pollMs] = [invocation.now, POLL_MS.first];
  while (run.stage.name !== 'over') {
    const [stage, began] = [run.stage.name, invocation.now];
    invocation.inHand = undefined;
    let step: Step;
    try {
      step = await STAGES[stage](invocation);
    } catch (error) {
      const seconds = afterFailure(invocation, error);
      if (seconds === 0) continue;
      await save();
      return seconds;
    }
    run.deaths = 0;
    if (invocation.inHand) run.failures = 0;
    if (step.kind === 'waiting' && pollMs <= POLL_MS.last) {
      await services.clock.sleep(pollMs);
      pollMs *= 2;
      continue;
    }
    if (step.kind === 'waiting') {
      await save();
      return Math.min(LONGEST_DELAY_SECONDS, Math.max(1, Math.floor((invocation.now - run.stage.since) / 10_000)));
    }
    pollMs = POLL_MS.first;
    if (step.kind === 'next') run.stage = { name: step.stage, awaits: step.awaits, since: invocation.now, at: 0 };
    if (stage === 'scan' && step.kind === 'worked') await pace.restAfter(invocation.task, invocation.now - began);
    // What a stage sends must be the same when it runs again, so each begins from a save.
    if (step.kind !== 'next' && invocation.now < savedAt + SAVE_MS) continue;
    await save();
    savedAt = invocation.now;
    if (run.stage.name !== 'over' && invocation.now > deadline) return 0;
  }
  return undefined;
}

export async function runVerify(services: Services, message: VerifyMessage): Promise<void> {
  const { operation, request, turn: number } = message;
  const task = await loadTask(services, message.task);
  let item = task && (await loadRunItem(services, task, operation));
  if (!task || (item ? !item.run || item.turn > number : !request)) return;
  const run = item?.run
    ? await unstow<Run>(services, item.run, 'verify-run')
    : await newRun(services, task, operation, request as VerifyRequest);
  const invocation = new Invocation(services, task, run);
  if (item?.turn === number && invocation.now > item.savedAt + FUNCTIONS.verifier.timeoutSeconds * 1000)
    afterDeath(invocation);

  async function save(): Promise<void> {
    item = await saveRun(invocation, number, item as RunItem | undefined);
    if (run.stage.name === 'over') return;
    if (['scan', 'settle', 'catch-up'].includes(run.stage.name)) await reportProgress(invocation);
    const current = await loadTask(services, invocation.task);
    if (!current) throw new Overtaken();
    if (current.planId !== invocation.task.planId) invocation.forgetPairs();
    invocation.task = current;
    followTask(invocation);
  }

  try {
    await save();
    const delaySeconds = await work(invocation, save);
    const next: VerifyMessage = { task: identityOf(task), operation, turn: number + 1 };
    if (delaySeconds !== undefined) await services.queues.send('verifications', next, { delaySeconds });
  } catch (error) {
    // Another delivery has the run, and queues its next invocation.
    if (!(error instanceof Overtaken)) throw error;
  }
}
