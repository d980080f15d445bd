// Turns the cascades that a feed leaves out into ordinary changes of the rows that they reach, each behind its parent's.

import { groupBy, memoized, unique } from '../../general/collections.ts';
import type { Change, RowChange, SourceTransaction } from '../../model/changes/change.ts';
import { isRowChange } from '../../model/changes/change.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { hasDatabaseSource, omitsCascades } from '../../model/definition/feed.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { isUnsure } from '../../model/state/doubts.ts';
import { missedCascade } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { dependenceOf } from '../../model/state/waiting.ts';
import type { Image, Shape } from '../../model/values/image.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import type { DoubtNotes } from '../lane/doubt-notes.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { committedRows, isReplica } from '../lane/target.ts';
import { Images } from '../rows/images.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { rowOf, valuesIn } from '../rows/row.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { CascadeDoubts, isDoubtedKey } from './doubt.ts';
import type { SourceEdge, SourceNode } from './source-keys.ts';
import { SourceKeys } from './source-keys.ts';
import { eventOf, lay, layDirtyRows, tracking } from './track.ts';
import type { Reached, RowEvent } from './walk.ts';
import { actionOf, readAhead, walk } from './walk.ts';

const setsOffActions = (lane: Lane, { table, changes, notices = [] }: TableRows) => {
  const relations = relationsOf(lane.task, table.planned.id);
  const mayAct = relations.referred.length > 0 || relations.lostCascades?.length;
  return notices.length > 0 || (mayAct && changes.some((change) => dependenceOf(change, relations) === 'both'));
};

/** Someone else's update may be older than the copy, and give only some columns of a row that has gone since. */
const mayGivePartOfRow = ({ task }: Lane, mapper: Mapper, { changes }: TableRows) =>
  !readsLog(task.definition) &&
  relationsOf(task, mapper.planned.id).sourceKeys.length > 0 &&
  changes.some((change) => change.op === 'update' && mapper.layoutOf(change.shape).isPartial);

/**
 * A feed without a source may count on the target's keys to act. They do not while they are off for the sake of its
 * triggers, and they never reach a dirty row, whose retry would bring back a child of a parent that has gone.
 */
export const followsCascades = (lane: Lane, hasRejected = false) =>
  hasDatabaseSource(lane.task.definition)
    ? omitsCascades(lane.task.definition)
    : isReplica(lane) || hasRejected || lane.tables.some(({ record }) => record.counters.dirty > 0);

/** Whether the parts must be written again with their cascades, now that one of their changes has been rejected. */
export const missesCascades = (lane: Lane, parts: TableRows[]) =>
  !followsCascades(lane) && followsCascades(lane, true) && parts.some((part) => setsOffActions(lane, part));

class ChangeMaker {
  private readonly shapeOf = memoized((text: string): Shape => ({ columns: JSON.parse(text) }));
  private readonly imagesOf = memoized(({ nameOf }: Mapper) => new Images(nameOf));

  private image(row: Row, columns: string[]): Image {
    return { shape: this.shapeOf(JSON.stringify(columns)), values: valuesIn(row, columns) };
  }

  /** A keyless row is named as its own change spelt it, or it would not meet that change, nor its dirty copy. */
  of({ table: node, row, after, image }: Reached<SourceNode>): RowChange {
    const { mapper } = node;
    const changed = after ? node.columns().filter((name) => after[name] !== row[name]) : [];
    if (!node.rows.source.isBag) {
      const before = this.image(row, mapper.keyColumns);
      if (!after) return { op: 'delete', ...before, isCascaded: true };
      return {
        op: 'update',
        ...this.image(after, unique([...mapper.keyColumns, ...changed])),
        before,
        isCascaded: true,
      };
    }
    const images = this.imagesOf(mapper);
    const given = image ? rowOf(mapper, image, node.columns()) : {};
    const since = node.columns().filter((name) => !image || (given[name] ?? null) !== (row[name] ?? null));
    const before = image ? images.overlay(this.image(row, since), image) : this.image(row, since);
    if (!after) return { op: 'delete', ...before, isCascaded: true };
    return { op: 'update', ...images.overlay(this.image(after, changed), before), before, isCascaded: true };
  }
}

interface Step {
  place: number;
  transaction?: SourceTransaction;
  edges: SourceEdge[];
  /** As the rows are known so far. */
  peek(): RowEvent[];
  /** Lays the change over them, and answers what it sets off. */
  take(): RowEvent[];
}

function noticeSteps(keys: SourceKeys, { table, notices = [] }: TableRows): Step[] {
  const { mapper } = keys.nodeOf(table);
  return notices.flatMap(({ place, transaction, notice: { key, rows } }) =>
    rows.map(({ from, to }) => {
      const columns = from.shape.columns.map(mapper.nameOf);
      const events = () => [{ row: rowOf(mapper, from, columns), after: to && rowOf(mapper, to, columns) }];
      return { place, transaction, edges: [keys.fromOutside(table, key, columns)], peek: events, take: events };
    }),
  );
}

/** The reader tells the children of what a filter hides of their parent's changes, and then of the others too. */
function isToldByReader({ task }: Lane, { parent, parentColumns }: SourceEdge, change: RowChange): boolean {
  const { table, mapper } = parent as SourceNode;
  const isByKey = change.op === 'delete' && parentColumns.every((name) => mapper.keyColumns.includes(name));
  return readsLog(task.definition) && hasFilter(table.planned) && !isByKey;
}

async function changeSteps(
  lane: Lane,
  keys: SourceKeys,
  doubts: CascadeDoubts | undefined,
  part: TableRows,
): Promise<Step[]> {
  const node = keys.nodeOf(part.table);
  if (node.edges.length + node.inbound.length === 0) return [];
  const places = [...part.changes.keys()].filter((at) => isRowChange(part.changes[at] as Change));
  const tracked = await tracking(
    node,
    part.truncated ? undefined : keys.finder,
    places.map((at) => part.changes[at] as RowChange),
  );
  // Asked for in one go, since each new spelling would otherwise be a query of the source.
  for (const edge of node.inbound)
    await edge.name(
      tracked
        .flatMap(({ next }) => (next ? [valuesIn(next.row, edge.columns)] : []))
        .filter((values) => !values.includes(null)),
    );
  const edgesFor = memoized((op: RowChange['op']) =>
    node.edges.filter((edge) => !isToldByReader(lane, edge, { op } as RowChange)),
  );
  return tracked.map((one, at) => {
    const acting = (event: RowEvent | undefined) => (event && !one.change.skipsActions ? [event] : []);
    return {
      place: part.places?.[places[at] as number] ?? (places[at] as number),
      transaction: one.change.transaction,
      edges: edgesFor(one.change.op),
      peek: () => acting(eventOf(node, one)),
      take() {
        const event = lay(node, one);
        doubts?.changed(node, event, event?.after ?? one.next?.row);
        doubts?.actedBlindly(node, one);
        return acting(event);
      },
    };
  });
}

function noteLost({ task }: Lane, notes: DoubtNotes, mapper: Mapper, { changes }: TableRows): void {
  for (const { event, table, through } of relationsOf(task, mapper.planned.id).lostCascades ?? []) {
    const setsOff = (change: Change) => {
      if (!isRowChange(change) || change.skipsActions || change.op === 'insert') return false;
      if (event === 'delete' || change.op === 'delete') return event === change.op;
      const columns = event.map(mapper.nameOf);
      const [after, old] = [rowOf(mapper, change, columns), change.before ? rowOf(mapper, change.before, columns) : {}];
      return Object.keys(after).some((name) =>
        name in old ? old[name] !== after[name] : !mapper.keyColumns.includes(name),
      );
    };
    if (changes.some(setsOff))
      notes.drift(table, missedCascade(through, "the task lacks that key's tables or columns"));
  }
}

function merged(parts: TableRows[], made: { table: Table; change: RowChange; place: number }[]): TableRows[] {
  const byTable = groupBy(made, ({ table }) => table.planned.id);
  const others = [...byTable.values()]
    .map(([first]) => first?.table as Table)
    .filter(({ planned }) => !parts.some(({ table }) => table.planned.id === planned.id));
  return [...parts, ...others.map((table): TableRows => ({ table, changes: [] }))].map((part) => {
    const own = part.changes.map((change, at) => ({ change, place: part.places?.[at] ?? at }));
    const all = [...own, ...(byTable.get(part.table.planned.id) ?? [])].sort((a, b) => a.place - b.place);
    return { ...part, changes: all.map(({ change }) => change), places: all.map(({ place }) => place) };
  });
}

/** Answers the parts with the cascaded changes among theirs. It reads the target as the batch finds it. */
export async function withCascades(
  session: LaneSession,
  tables: OpenTables,
  parts: TableRows[],
  notes: DoubtNotes,
  hasRejected?: boolean,
): Promise<TableRows[]> {
  const needsLook = (part: TableRows) =>
    setsOffActions(session, part) || mayGivePartOfRow(session, tables.mapperOf(part.table), part);
  if (!followsCascades(session, hasRejected) || !(isUnsure(session) || parts.some(needsLook))) return parts;
  const source = await shapedSource(session.services, session.task);
  const emptied = new Set(idsOf(parts.filter(({ truncated }) => truncated).map(({ table }) => table)));
  const keys = new SourceKeys(session, tables, await committedRows(session), source, emptied);
  const steps = parts.flatMap((part) => noticeSteps(keys, part));
  // A table between two others must know of both, also where the batch has no change of the upper one.
  for (const table of session.tables.filter((one) => tables.has(one))) keys.nodeOf(table);
  const doubts = source && new CascadeDoubts(session, keys.all, notes);
  // A dirty row tells whose child it is, and which referred values it has beside its key.
  const tellsMore = (node: SourceNode) =>
    node.inbound.length > 0 || node.columns().length > node.mapper.keyColumns.length;
  for (const node of keys.all.filter((one) => !emptied.has(one.table.planned.id) && tellsMore(one)))
    await layDirtyRows(session, node, keys.finder);
  for (const part of parts) {
    noteLost(session, notes, tables.mapperOf(part.table), part);
    for (const step of await changeSteps(session, keys, doubts, part)) steps.push(step);
  }
  for (const [edges, alike] of groupBy(steps, (step) => step.edges))
    await readAhead(
      edges,
      alike.flatMap((step) => step.peek()),
    );
  const [maker, made] = [new ChangeMaker(), [] as Parameters<typeof merged>[1]];
  for (const { place, transaction, edges, take } of steps.sort((a, b) => a.place - b.place)) {
    const events = take();
    if (!events.some((event) => edges.some((edge) => actionOf(edge, event)))) continue;
    const reached = await walk(edges, events, (edge, event) => {
      // A keyless table was copied at one moment, and takes only the cascades that came after it.
      const { snapshot } = edge.child.table.record;
      if (snapshot && transaction && source?.snapshotSaw?.(snapshot, transaction)) return false;
      if (edge.key.isDropped && !isDoubtedKey(edge)) return false;
      doubts?.through(edge, event);
      return !edge.key.isDropped;
    });
    for (const one of reached) {
      doubts?.reached(one);
      made.push({ table: one.table.table, change: { ...maker.of(one), transaction }, place: place + 0.5 });
    }
  }
  doubts?.end();
  return made.length > 0 ? merged(parts, made) : parts;
}
