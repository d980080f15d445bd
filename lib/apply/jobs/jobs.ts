// Ignoring and retrying dirty rows, in steps of any number.

import { chunksByWeight } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { isAhead, oldestDoubt } from '../../model/state/doubts.ts';
import type { Job, JobRequest, RowName } from '../../model/state/jobs.ts';
import { hasItsRows, nameOfJob } from '../../model/state/jobs.ts';
import { familyIn, idsOf } from '../../model/state/lane.ts';
import { isSyncing } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { dirtyPartition, jobOf, tablePrefix } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import type { DirtyItem } from '../../store/dirty-rows.ts';
import { dirtyPages, getDirtyItems, markOf, passes } from '../../store/dirty-rows.ts';
import { stow, unstow, unstowCached } from '../../store/documents.ts';
import { keepIgnoredKeys } from '../../store/ignored-keys.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { recordOutcome } from '../record/intent.ts';
import { stepRepair } from '../repair/repair.ts';
import { isExpected, onlyWritten } from '../rows/settle.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { retriable } from './corrections.ts';

const STEP = { rows: 2000, size: 8_000_000 };
/** Rows that wait for each other must be tried in one transaction, such as a key change and all its children. */
const HEALING_STEP = { rows: 50_000, size: 16_000_000 };
const SEARCHED_A_STEP = 20_000;

async function requestOf({ services }: LaneSession, { request }: Job): Promise<JobRequest> {
  return request ? unstowCached<JobRequest>(services, request) : {};
}

const isChosen = (job: Job, request: JobRequest, item: DirtyItem) =>
  job.kind === 'heal'
    ? isExpected(item) || item.cause === 'foreign-key' || (job.healsUnique === true && item.cause === 'unique')
    : passes(item, request);

/** Finds the job's rows, so many in a step. */
async function search(session: LaneSession, table: Table): Promise<Delta[]> {
  const { services, task } = session;
  const job = jobOf(table);
  const request = await requestOf(session, job);
  const found = [...(request.rows ?? (job.rows ? await unstow<RowName[]>(services, job.rows) : []))];
  let [searched, searchedTo]: [number, string | undefined] = [0, undefined];
  for await (const page of request.rows
    ? []
    : dirtyPages(services, dirtyPartition(task, table.record), { after: job.searchedTo })) {
    for (const item of page)
      if (item.sequence <= job.upTo && isChosen(job, request, item)) found.push([item.sk, item.sequence]);
    searched += page.length;
    if (searched < SEARCHED_A_STEP) continue;
    searchedTo = page.at(-1)?.sk;
    break;
  }
  const rows = await stow(
    services,
    found.sort((a, b) => a[1] - b[1]),
    `${tablePrefix(task, table.planned.id)}jobs/${services.newId()}`,
    1024,
  );
  return about(table, { type: 'job-searched', found: { rows, searchedTo, total: found.length } });
}

/** The job's next rows that still stand. One that has been superseded since is passed over. */
async function nextRows(session: LaneSession, table: Table, share: number) {
  const { services, task } = session;
  const job = jobOf(table);
  const request = await requestOf(session, job);
  const most = job.kind === 'heal' ? HEALING_STEP : STEP;
  const names = (await unstowCached<RowName[]>(services, job.rows as Stowed)).slice(
    job.done,
    job.done + Math.ceil(most.rows * share),
  );
  const stored = await getDirtyItems(
    services,
    task,
    table.record,
    names.map(([sk]) => sk),
  );
  const bySequence = new Map(stored.map((item) => [`${item.sk} ${item.sequence}`, item]));
  const standing = names.map(([sk, sequence]) => bySequence.get(`${sk} ${sequence}`));
  const [step = []] = chunksByWeight(standing, most.size * share, (item) =>
    job.kind === 'ignore' ? 0 : (item?.size ?? 0),
  );
  const items = step.filter((item): item is DirtyItem => item !== undefined && isChosen(job, request, item));
  return {
    table,
    request,
    items,
    progress: about(table, { type: 'job-advanced', name: nameOfJob(job), counts: { done: step.length } }),
  };
}

async function keepKeys({ services, task }: LaneSession, table: Table, items: DirtyItem[]): Promise<Delta[]> {
  const job = jobOf(table);
  if (items.length === 0) return [];
  await keepIgnoredKeys(services, task, { operation: nameOfJob(job), table, step: job.keyFiles }, items);
  return about(table, { type: 'job-advanced', name: nameOfJob(job), counts: { keyFiles: 1 } });
}

/** A busy lane may always have some rows in doubt. Only those from before a row failed can be why it did. */
function mayStillMend(tables: Table[], items: DirtyItem[]): boolean {
  const since = Math.min(...tables.map(({ record }) => oldestDoubt(record)?.since ?? Number.POSITIVE_INFINITY));
  return tables.some((table) => isSyncing(table) || isAhead(table)) || items.some(({ failedAt }) => since <= failedAt);
}

async function stepRows(session: LaneSession, tables: Table[]): Promise<void> {
  const job = jobOf(tables[0] as Table);
  const steps = await mapAll(tables, (table) => nextRows(session, table, 1 / tables.length), 4);
  const isCorrected = ({ set, corrections }: JobRequest) => (set ?? corrections) !== undefined;
  const departing = steps.filter(
    ({ request, items }) => items.length > 0 && (job.kind === 'ignore' || isCorrected(request)),
  );
  const progress = [
    ...steps.flatMap((step) => step.progress),
    ...departing.flatMap(({ table }) => about(table, { type: 'unverified' })),
  ];
  const common = { phase: 'retry', job: nameOfJob(job), byOperator: job.operation !== undefined } as const;
  if (job.kind === 'ignore') {
    const verdicts = steps.map(({ table, items }) => ({
      ...onlyWritten(table, 'retry', 0),
      ...common,
      ignored: items.map(markOf),
    }));
    const kept = await mapAll(steps, ({ table, items }) => keepKeys(session, table, items), 4);
    return recordOutcome(session, { verdicts, taken: {}, progress: [...progress, ...kept.flat()] });
  }
  const rows = await mapAll(steps, ({ table, items, request }) => retriable(session, table, items, request), 1);
  function expectsOrphans(table: Table): boolean {
    const family = familyIn(session, table);
    const items = steps.flatMap((step) => (family.includes(step.table) ? step.items : []));
    return !common.byOperator && mayStillMend(family, items);
  }
  // Their original order across tables is not known. Within a table it holds, and parents' rows come first.
  let place = 0;
  const parts = steps
    .map(({ table }, at): TableRows => {
      const own = rows[at] ?? [];
      return {
        table,
        changes: own.map(({ change }) => change),
        retried: own.map(({ mark }) => mark),
        places: own.map(() => place++),
      };
    })
    .filter(({ changes }) => changes.length > 0);
  if (parts.length === 0) return session.save(progress);
  const ahead = steps.filter(({ request, items }) => request.fromSource && items.length > 0).map(({ table }) => table);
  const watermark = ahead.length > 0 ? await requestWatermark(session.services, session.task, idsOf(ahead)) : '';
  await writeRows(session, {
    ...common,
    isCorrected: steps.some(({ request }) => isCorrected(request)),
    parts,
    progress: [...progress, ...ahead.flatMap((table) => about(table, { type: 'ahead', watermark }))],
    expectsOrphans,
  });
}

function ended(table: Table): Delta[] {
  const { kind } = jobOf(table);
  const events: TableDelta[] =
    kind === 'attempt' ? [{ type: 'attempted' }] : kind === 'heal' ? [{ type: 'healed' }] : [];
  return about(table, { type: 'job-ended' }, ...events);
}

/** The tables have one job in hand. */
export async function stepJob(session: LaneSession, tables: Table[]): Promise<void> {
  const searching = tables.find((table) => !hasItsRows(jobOf(table)));
  if (searching) return session.save(await search(session, searching));
  const over = tables.filter((table) => jobOf(table).done >= jobOf(table).total);
  if (over.length > 0) return session.save(over.flatMap(ended));
  return jobOf(tables[0] as Table).repair ? stepRepair(session, tables) : stepRows(session, tables);
}
