// Writes the source's present rows for the differences that a verify has confirmed, as a job of their tables.
// A row is written only if the source still has what it had before a watermark that the table has passed, and the writer
// has not touched its key since before that read. So it is neither older nor newer than the stream.

import { chunksByWeight } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Job } from '../../model/state/jobs.ts';
import { nameOfJob, newJob } from '../../model/state/jobs.ts';
import type { Fate } from '../../model/state/key-watch.ts';
import { fatesOf, watchNamed } from '../../model/state/key-watch.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Repair, RepairCommand, RepairRequest, RepairRow } from '../../model/state/repair.ts';
import { REPAIR_STEP, stateOf, weightOf } from '../../model/state/repair.ts';
import type { Table } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Image, Shape } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import { unstowCached } from '../../store/documents.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import type { TableRows } from '../batch/write-rows.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { blaming } from '../rows/trouble.ts';

export function beginRepair(session: LaneSession, { requests, watch, insists }: RepairCommand): Delta[] {
  return requests.flatMap(({ table: id, request, total }) => {
    const table = tableIn(session, id);
    const known = table && watchNamed(table.record, watch);
    if (!table || !known || known.repair) return [];
    const job = { ...newJob({ kind: 'repair', upTo: 0 }), repair: { watch, insists }, rows: request, total };
    return about(table, { type: 'job-added', job });
  });
}

interface Share {
  table: Table;
  request: RepairRequest;
  rows: RepairRow[];
}

/** Extra rows go first, children's before parents', since they may hold a unique value. Then parents' rows are written. */
async function nextShares({ services }: LaneSession, tables: Table[]): Promise<Share[]> {
  const all = await mapAll(tables, async (table) => {
    const { rows, done } = table.record.jobs[0] as Job;
    const request = await unstowCached<RepairRequest>(services, rows as Stowed);
    return { table, request, rows: request.rows.slice(done) };
  });
  const those = (shares: Share[], isExtra: boolean) =>
    shares.flatMap(({ rows }) => rows.filter(({ kind }) => (kind === 'extra') === isExtra));
  const [step] = chunksByWeight([...those(all.toReversed(), true), ...those(all, false)], REPAIR_STEP.size, weightOf);
  const chosen = new Set(step);
  return all.map((share) => ({ ...share, rows: share.rows.filter((row) => chosen.has(row)) }));
}

/** The source has no such row, so it set off no foreign-key action there. */
const removal = (shape: Shape, { key }: RepairRow): RowChange => ({
  op: 'delete',
  shape,
  values: key,
  skipsActions: true,
});

/** For a key that changes all the time: the columns that its changes leave out, and so would never mend. */
function patch({ shape, values }: Image, columns: string[]): RowChange {
  const named = shape.columns.map((name, at) => ({ name, at }));
  const places = columns.flatMap((name) => matchColumn(named, name)?.at ?? []);
  return {
    op: 'update',
    shape: {
      columns: places.map((at) => shape.columns[at] as string),
      hints: shape.hints && places.map((at) => shape.hints?.[at] ?? null),
    },
    values: places.map((at) => values[at] ?? null),
  };
}

async function changesOf(session: LaneSession, { table, request, rows }: Share, { watch }: Repair) {
  const { keyColumns, bagShape } = request;
  const known = watchNamed(table.record, watch);
  const fateOf = known ? fatesOf(known) : (): Fate => ({ kind: 'rewritten' });
  const open = rows.filter(({ place }) => fateOf(place).kind !== 'rewritten');
  const keyShape = { columns: keyColumns };
  if (bagShape)
    return open.map(
      (row): RowChange =>
        row.kind === 'extra' ? removal(keyShape, row) : { op: 'insert', shape: bagShape, values: row.key },
    );

  const source = (await shapedSource(session.services, session.task)) as Source;
  const keys = open.map(({ key }) => key);
  const found = keys.length > 0 ? await source.readRows(table.planned, keyColumns, keys) : [];
  return open.flatMap((row, at): RowChange[] => {
    const [present, fate] = [found[at], fateOf(row.place)];
    if (fate.kind === 'patched') {
      const lasting = row.columns.filter((name) => fate.spared.includes(name));
      return present && lasting.length > 0 ? [patch(present, [...keyColumns, ...lasting])] : [];
    }
    if (stateOf(present) !== row.state) return [];
    if (row.kind === 'extra') return present ? [] : [removal(keyShape, row)];
    if (!present) return [];
    if (row.isDoubled) return [removal(keyShape, row), { op: 'insert', ...present }];
    // An insert would also reset the columns that only the target has.
    return [{ op: row.kind === 'missing' ? 'insert' : 'update', ...present }];
  });
}

export async function stepRepair(session: LaneSession, tables: Table[]): Promise<void> {
  const job = tables[0]?.record.jobs[0] as Job;
  const [name, repair] = [nameOfJob(job), job.repair as Repair];
  const shares = (await nextShares(session, tables)).filter(({ rows }) => rows.length > 0);
  const progress = shares.flatMap(({ table, rows }) =>
    about(table, { type: 'job-advanced', name, counts: { done: rows.length } }),
  );
  const read = (share: Share) => blaming([share.table.planned.id], () => changesOf(session, share, repair));
  const changes = await mapAll(shares, read, 1);
  const ordered = [
    ...changes.toReversed().flatMap((own) => own.filter(({ op }) => op === 'delete')),
    ...changes.flatMap((own) => own.filter(({ op }) => op !== 'delete')),
  ];
  const places = new Map(ordered.map((change, place) => [change, place]));
  const parts = shares.flatMap(({ table }, at): TableRows[] => {
    const own = (changes[at] ?? []).toSorted((a, b) => (places.get(a) as number) - (places.get(b) as number));
    return own.length > 0 ? [{ table, changes: own, places: own.map((change) => places.get(change) as number) }] : [];
  });
  if (parts.length === 0) return session.save(progress);
  await writeRows(session, {
    parts,
    phase: 'retry',
    job: name,
    acceptedAt: session.now,
    progress,
    givesUp: repair.insists ? undefined : ['foreign-key', 'unique'],
  });
}
