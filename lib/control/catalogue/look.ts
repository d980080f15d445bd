// One look at the source's catalogue, for what its changes do not say. Tables are known by their identity.

import { isDeepStrictEqual } from 'node:util';
import { mapAll } from '../../general/concurrency.ts';
import { digest } from '../../general/text.ts';
import { Overtaken } from '../../model/failures.ts';
import type { CatalogueEntry } from '../../model/schema/catalogue.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { asWritten } from '../../model/shaping/planned-table.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import type { Source } from '../../ports/source.ts';
import { absencesOf } from '../../store/absences.ts';
import { type LastLook, loadLastLook, type SeenTables, seenTablesOf, storeLook } from '../../store/catalogue.ts';
import { forgetPartitionWrites, loadPartitionWrites } from '../../store/partition-writes.ts';
import { sendToTable } from '../../store/send.ts';
import { loadTables } from '../../store/tables.ts';
import { changeTask, loadTask } from '../../store/tasks.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { findingsOf } from './findings.ts';
import { demandWholeTransactions, keepOpenGaps, noteMemberships, unfollowUnwanted } from './following.ts';
import { noticesOf } from './notices.ts';

/** A table is seen before the plan that has it is stored, so another look must not take it for one that has left. */
const JOINING_MS = 120_000;
const ROUNDS = 10;

/** `checked`: a start or an admission has just checked the tables, whose plan is not stored yet. */
type Occasion = 'checked' | 'routine';

/** A table that the source lacks stays as it was last seen, to be compared with the next that has its name. */
function nextSeen(
  watched: PlannedTable[],
  seen: SeenTables,
  entryOf: (table: PlannedTable) => CatalogueEntry | undefined,
  now: number,
): SeenTables {
  const next: SeenTables = Object.fromEntries(Object.entries(seen).filter(([, { since }]) => now < since + JOINING_MS));

  for (const table of watched) {
    const { id } = table;
    const [before, entry] = [seen[id], entryOf(table)];
    if (entry) next[id] = { ...entry, isUnfollowed: undefined, since: before?.since ?? now };
    else if (before) next[id] = before;
  }
  return JSON.parse(JSON.stringify(next));
}

/**
 * For the tables that may have partitions. The next look tells by this whether a truncate has come as a change since,
 * where its own time would have to be compared with a writer's clock.
 */
async function emptiedAtOf(services: Services, task: Task, watched: PlannedTable[], seen: SeenTables) {
  const asked = watched.filter(({ id }) => !seen[id] || seen[id].partitions);
  const tables = asked.length > 0 ? await loadTables(services, task, asked) : [];
  return tables.map(({ planned, record }) => [planned.id, record.emptiedAt ?? 0] as const);
}

async function sendFindings(services: Services, which: TaskIdentity, look: LastLook): Promise<void> {
  const task = look.unsent.length > 0 ? await loadTask(services, which) : undefined;
  if (!task) return;
  await mapAll(look.unsent.entries(), async ([at, finding]) => {
    if (!task.byId.has(finding.table)) return;
    const id = `look-${task.incarnation}-${look.version}-${at}`;
    if ('notice' in finding) await requestWatermark(services, task, [finding.table], finding.notice);
    else await sendToTable(services, task, finding.table, { type: 'note', deltas: finding.deltas }, id);
  });
  await storeLook(services, task, look, { ...look, unsent: [] }, undefined);
}

/** The reader loads the identities again when this changes. A start or a new plan makes it do so anyway. */
async function announceIdentities(services: Services, task: Task, seen: SeenTables): Promise<void> {
  const identities = digest(JSON.stringify(task.tables.map(({ id }) => seen[id]?.identity))).slice(0, 12);
  if (identities !== task.identities) await changeTask(services, task, () => ({ fields: { identities } }));
}

async function lookOnce(services: Services, task: Task, source: Source, occasion: Occasion): Promise<'done' | 'again'> {
  const last = await loadLastLook(services, task);
  if (last?.unsent.length) {
    await sendFindings(services, task, last);
    return 'again';
  }
  const { source: place } = task.definition;
  const feed = `${place.type} ${'changes' in place ? place.changes : ''}`;
  const seen = last?.feed === feed ? await seenTablesOf(services, last) : {};
  // A table that was added while the task stood still has yet to pass a start's checks.
  const watched = task.tables.filter(({ id }) => occasion === 'checked' || task.status === 'running' || seen[id]);
  const at = services.clock.now();
  const emptiedBefore = source.catalogue ? await emptiedAtOf(services, task, watched, seen) : [];
  // Read before the catalogue, or a partition that is newer than that would seem to be gone.
  const writes = source.slot ? await loadPartitionWrites(services, task) : [];
  const catalogue = await source.catalogue?.(watched.map(asWritten));
  if (!catalogue) return 'done';
  // A table that was renamed or dropped is followed by the watch's next run, and stays as it was seen until then.
  const absences = await absencesOf(services, task, watched, catalogue);
  const isAway = ({ id }: PlannedTable) => absences.has(id) && absences.get(id)?.kind !== 'missing';
  const entryOf = (table: PlannedTable) => (isAway(table) ? undefined : catalogue.tables.get(table.source));
  const next = nextSeen(watched, seen, entryOf, at);

  if (source.slot) {
    const unfollowed = watched.filter((table) => entryOf(table)?.isUnfollowed && !entryOf(table)?.obstacle);
    // Once they are followed again, nothing at the source shows the gap, so a crash or another look must find it here.
    const unnoted = unfollowed.flatMap(({ id }) =>
      seen[id] && !seen[id].isUnfollowed ? [[id, { ...seen[id], isUnfollowed: true }] as const] : [],
    );
    if (last && unnoted.length > 0) {
      await storeLook(services, task, last, last, { ...seen, ...Object.fromEntries(unnoted) });
      return 'again';
    }
    await unfollowUnwanted(source.slot, seen, next);
    // Also with no table to add: an upgraded server may need other options to publish the same tables.
    if (unfollowed.length > 0 || !isDeepStrictEqual(seen, next)) {
      await source.slot.follow(unfollowed);
      await noteMemberships(source, watched, next);
    }
  }

  // Read last, so that a table whose copy is still to begin is followed by then.
  const tables = await loadTables(
    services,
    task,
    watched.filter((table) => !isAway(table)),
  );
  if (source.slot && task.status !== 'ready') {
    const joining = tables.filter(({ planned }) => occasion === 'checked' && !seen[planned.id]);
    await demandWholeTransactions(source.slot, joining);
    await keepOpenGaps(
      source.slot,
      tables.filter(({ planned }) => seen[planned.id]?.isUnfollowed),
      next,
    );
  }
  const compare = (table: Table) =>
    findingsOf({ task, source, last: last ?? { at }, table, writes }, seen[table.planned.id], entryOf(table.planned));
  const unsent = task.status === 'ready' ? [] : (await mapAll(tables, compare, 2)).flat();
  const notices = (await noticesOf(services, task, catalogue, tables)) ?? last?.notices ?? [];
  const isSame = isDeepStrictEqual(seen, next);
  const needsTime = Object.values(next).some(({ partitions }) => partitions?.length);
  const isNews = !isSame || needsTime || unsent.length > 0 || !isDeepStrictEqual(notices, last?.notices);
  const emptied = Object.fromEntries(emptiedBefore.filter(([id]) => next[id]?.partitions?.length));
  const fields = { feed, at, emptied, mark: catalogue.mark, notices, unsent };
  const look = isNews ? await storeLook(services, task, last, fields, isSame ? undefined : next) : last;
  if (!look) return 'again';
  await forgetPartitionWrites(services, task, writes);
  // Before a gap is told, since a repair relies on the reader to know the table.
  if (source.slot && occasion === 'routine') await announceIdentities(services, task, next);
  await sendFindings(services, task, look);
  return 'done';
}

/** It also has the slot carry the tables that it lacks. */
export async function lookAtSource(services: Services, task: Task, source: Source, occasion: Occasion): Promise<void> {
  for (let round = 0; round < ROUNDS; round++)
    if ((await lookOnce(services, task, source, occasion)) === 'done') return;
  throw new Overtaken();
}
