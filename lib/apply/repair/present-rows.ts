// The one way in which rows are mended from the source, for a verify's differences and for rows in doubt.
// A row is written only if the source still has what it had before a watermark that the table has passed, and the writer
// has not touched it since before that read. So it is neither older nor newer than the stream.

import { chunksByWeight, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { DOUBTS_WATCH } from '../../model/state/doubts.ts';
import type { KeyWrite, WatchName } from '../../model/state/key-watch.ts';
import { isWhole, sparedBy, watchNamed } from '../../model/state/key-watch.ts';
import type { RepairRequest, RepairRow } from '../../model/state/repair.ts';
import { REPAIR_STEP, stateOf, weightOf } from '../../model/state/repair.ts';
import type { Table } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Image, Shape } from '../../model/values/image.ts';
import { unstowCached } from '../../store/documents.ts';
import { presentRows } from '../../store/shaped-source.ts';
import { writesOf } from '../../store/write-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { blaming } from '../rows/trouble.ts';

export interface Share {
  table: Table;
  request: RepairRequest;
  rows: RepairRow[];
}

/** Extra rows go first, children's before parents', since they may hold a unique value. Then parents' rows are written. */
export async function nextShares(
  { services }: LaneSession,
  asked: { table: Table; request: Stowed; done: number }[],
): Promise<Share[]> {
  const all = await mapAll(asked, async ({ table, request: stowed, done }) => {
    const request = await unstowCached<RepairRequest>(services, stowed);
    return { table, request, rows: request.rows.slice(done) };
  });
  const those = (shares: Share[], isExtra: boolean) =>
    shares.flatMap(({ rows }) => rows.filter(({ kind }) => (kind === 'extra') === isExtra));
  const [step] = chunksByWeight([...those(all.toReversed(), true), ...those(all, false)], REPAIR_STEP.size, weightOf);
  const chosen = new Set(step);
  return all
    .map((share) => ({ ...share, rows: share.rows.filter((row) => chosen.has(row)) }))
    .filter(({ rows }) => rows.length > 0);
}

/** For a key that changes all the time: the columns that its changes leave out, and so would never mend. */
function patchOf(row: RepairRow, keyColumns: string[], present: Image, lasting: string[]): RowChange[] | undefined {
  const { shape, values } = present;
  const named = shape.columns.map((name, at) => ({ name, at }));
  const places = unique([...keyColumns, ...lasting]).flatMap((name) => matchColumn(named, name)?.at ?? []);
  const [then, now] = [row.state?.split(' '), stateOf(present).split(' ')];
  if (lasting.length === 0) return [];
  if (places.some((at) => then?.[at] !== now[at])) return undefined;
  const pick = <Cell>(cells: Cell[]) => places.map((at) => cells[at] as Cell);
  // The row may be missing, and is not inserted in part.
  const part = {
    columns: pick(shape.columns),
    hints: shape.hints && pick(shape.hints),
    admission: 'if-whole',
  } as const;
  return [{ op: 'update', shape: part, values: pick(values) }];
}

/**
 * Undefined where the source has moved on, so that nothing is known of the row at the watermark. `lasting` is set for a
 * row that has been written in part.
 */
function mending(
  row: RepairRow,
  keyShape: Shape,
  present: Image | undefined,
  lasting?: string[],
): RowChange[] | undefined {
  if (lasting && present && row.kind !== 'extra') return patchOf(row, keyShape.columns, present, lasting);
  if (stateOf(present) !== row.state) return undefined;
  const removal: RowChange = { op: 'delete', shape: keyShape, values: row.key };
  if (row.kind === 'extra') return present ? [] : [removal];
  if (!present) return [];
  if (row.isDoubled) return [removal, { op: 'insert', ...present }];
  // An insert would also reset the columns that only the target has.
  return [{ op: row.kind === 'missing' ? 'insert' : 'update', ...present }];
}

export interface Mended {
  table: Table;
  changes: RowChange[];
  unsettled: RepairRow[];
}

async function mend(session: LaneSession, { table, request, rows }: Share, watch: WatchName): Promise<Mended> {
  const { keyColumns, bagShape } = request;
  const { services, task } = session;
  const known = watchNamed(table.record, watch);
  if (!known || known.isVoid) return { table, changes: [], unsettled: [] };
  const writes = await writesOf(services, known);
  // A damaged row that refers to the wrong parent follows that one's cascades, which mend nothing. One that is in doubt
  // is put in doubt anew by such a cascade.
  const mends = ({ cascaded }: KeyWrite) => !cascaded || watch.operation === DOUBTS_WATCH.operation;
  const open = rows.filter(({ place }) => !writes.get(place)?.filter(mends).some(isWhole));
  function lastingIn({ place, columns }: RepairRow): string[] | undefined {
    const own = writes.get(place);
    return own && sparedBy(own.filter(mends), columns);
  }
  const keyShape = { columns: keyColumns };
  if (bagShape) {
    const changes = open.map(
      ({ kind, key }): RowChange => ({
        op: kind === 'extra' ? 'delete' : 'insert',
        shape: kind === 'extra' ? keyShape : bagShape,
        values: key,
      }),
    );
    return { table, changes, unsettled: [] };
  }
  const found = await presentRows(services, task, table.planned, keyColumns, open);
  const mended = open.map((row, at) => mending(row, keyShape, found[at], lastingIn(row)));
  return {
    table,
    changes: mended.flatMap((own) => own ?? []),
    unsettled: open.filter((_, at) => !mended[at]),
  };
}

export const mendAll = (session: LaneSession, shares: Share[], watch: WatchName) =>
  mapAll(shares, (share) => blaming([share.table.planned.id], () => mend(session, share, watch)), 1);

/** Children's deletes come first, then parents' rows. */
export function partsOf(mended: Mended[]): TableRows[] {
  const ordered = [
    ...mended.toReversed().flatMap(({ changes }) => changes.filter(({ op }) => op === 'delete')),
    ...mended.flatMap(({ changes }) => changes.filter(({ op }) => op !== 'delete')),
  ];
  const places = new Map(ordered.map((change, place) => [change, place]));
  const placeOf = (change: RowChange) => places.get(change) as number;
  return mended.flatMap(({ table, changes }) => {
    const own = changes.toSorted((a, b) => placeOf(a) - placeOf(b));
    return own.length > 0 ? [{ table, changes: own, places: own.map(placeOf) }] : [];
  });
}
