// Says what a followed cascade leaves in doubt. It is made all the same, as far as the target's rows tell.

import { unique } from '../../general/collections.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import { targetNameOf } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { isAhead, oldestDoubt } from '../../model/state/doubts.ts';
import { missedCascade } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import { isCopiedAnew } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { DoubtNotes } from '../lane/doubt-notes.ts';
import type { Row } from '../rows/row.ts';
import { differ, lacks, valuesIn } from '../rows/row.ts';
import type { SourceEdge, SourceNode } from './source-keys.ts';
import { edgesBelow } from './source-keys.ts';
import type { Tracked } from './track.ts';
import type { Reached, RowEvent } from './walk.ts';

const isKeyed = ({ table }: SourceNode) => !isBag(table.planned);

/** The row may enter or leave its filter through the key's columns, which the target cannot judge. */
const refilters = ({
  child: {
    table: { planned },
  },
  columns,
}: SourceEdge) =>
  Object.keys(planned.where ?? {}).some((name) =>
    matchColumn(
      columns.map((one) => ({ name: one })),
      targetNameOf(planned, name),
    ),
  );

export const isDoubtedKey = ({ key, child }: SourceEdge) => (key.doubtedUntil ?? '') > child.table.record.watermark;

/** A keyless table's rows cannot be asked for one by one. It is copied again where that is safe. */
export function doubtBag(
  task: Task,
  notes: DoubtNotes,
  { table, key }: { table: Table; key: string },
  isFirm: boolean,
): void {
  if (isCopiedAnew(task, table)) notes.doubtOrphans(table.planned.id, isFirm);
  else if (isFirm)
    notes.drift(table.planned.id, missedCascade(key, 'the table has no key by which to read them again'));
}

export class CascadeDoubts {
  /** The changes may be older than the rows that they meet. */
  private readonly isAhead: boolean;
  private readonly hasDoubts: boolean;
  /** Someone else's producer carries no watermark, so nothing says how old its changes are. */
  private readonly isPushed: boolean;
  /** The keys that a cascade has gone through, each with whether it left its rows firmly in doubt. */
  private readonly passed = new Map<SourceEdge, boolean>();

  constructor(
    private readonly lane: Lane,
    nodes: SourceNode[],
    private readonly notes: DoubtNotes,
  ) {
    const keyed = nodes.filter(isKeyed).map(({ table }) => table);
    this.isAhead = keyed.some(isAhead);
    this.hasDoubts = keyed.some(({ record }) => oldestDoubt(record));
    this.isPushed = !readsLog(lane.task.definition);
  }

  private doubt({ table }: SourceNode, by: string[], values: Value[], isFirm: boolean): void {
    if (isFirm || this.hasDoubts) this.notes.doubt(table.planned.id, by, values, isFirm);
  }

  private doubtBag({ key, child }: SourceEdge, isFirm: boolean): void {
    doubtBag(this.lane.task, this.notes, { table: child.table, key: key.name }, isFirm);
  }

  /** For a key that the event acts through. */
  through(edge: SourceEdge, { row, after }: RowEvent): void {
    const { child, columns, parentColumns, parent } = edge;
    const isUnknown = isDoubtedKey(edge) || (refilters(edge) && (after || edge.onDelete !== 'cascade'));
    if (!isKeyed(child)) {
      if (isUnknown) this.doubtBag(edge, true);
      this.passed.set(edge, false);
      return;
    }
    // The reader takes an outside parent's key as it is now, which may be newer than the change.
    const isFirm = Boolean(this.isAhead || this.isPushed || isUnknown || !parent);
    this.passed.set(edge, isFirm || this.passed.get(edge) === true);
    for (const side of after ? [row, after] : [row]) this.doubt(child, columns, valuesIn(side, parentColumns), isFirm);
  }

  reached({ table: node, row, after }: Reached<SourceNode>): void {
    if (!isKeyed(node)) return;
    const isFirm = node.inbound.some((edge) => this.passed.get(edge));
    const { keyColumns } = node.mapper;
    for (const side of after ? [row, after] : [row]) this.doubt(node, keyColumns, valuesIn(side, keyColumns), isFirm);
  }

  /**
   * For a change of a row between a parent and children. If a cascade took or moved it where the target did not see
   * that, its old children now hide behind the row that this change gives, or its missing ones behind another parent.
   */
  changed(node: SourceNode, event: RowEvent | undefined, next: Row | undefined): void {
    const { keyColumns } = node.mapper;
    // The target lacks the row and the change its parent, so no cascade would ever find what this change writes.
    if (next && isKeyed(node) && node.inbound.some(({ columns }) => lacks(next, columns)))
      this.doubt(node, keyColumns, valuesIn(next, keyColumns), true);
    if (!next || node.inbound.length === 0 || node.edges.length === 0 || !(this.isAhead || this.hasDoubts)) return;
    if (event ? !differ(event.row, next, node.columns()) : !this.isAhead) return;
    for (const { columns } of event ? node.inbound : [])
      this.notes.pass(node.table.planned.id, columns, valuesIn(event?.row as Row, columns));
    for (const { child, columns, parentColumns } of node.edges.filter(({ child }) => isKeyed(child)))
      this.doubt(child, columns, valuesIn(next, parentColumns), this.isAhead);
  }

  /**
   * For a pushed change that takes a referred value from its row and does not give that value. The target's row may be a
   * newer copy, or missing, which tells nothing of the children that had it.
   */
  actedBlindly(node: SourceNode, { change, old, next }: Tracked): void {
    if (!this.isPushed || !old || change.skipsActions) return;
    const { keyColumns } = node.mapper;
    // Half of a composite reference, laid over a newer copy, names a parent that the row never had.
    const isHalf = ({ columns }: SourceEdge, row: Row) => new Set(columns.map((name) => name in row)).size > 1;
    if (next && isKeyed(node) && node.inbound.some((edge) => isHalf(edge, next.row)))
      this.doubt(node, keyColumns, valuesIn(next.row, keyColumns), true);
    for (const { child, columns, parentColumns, onUpdate, onDelete } of node.edges.filter(({ child }) =>
      isKeyed(child),
    )) {
      if (!parentColumns.some((name) => !(name in old.row) && (!next || name in next.row))) continue;
      if (next && onUpdate === 'cascade') this.doubt(child, columns, valuesIn(next.row, parentColumns), true);
      // Looking for orphans reads the whole table, which is too much for each update that merely repeats the value.
      const isLikely = !next || this.isAhead || node.mapper.layoutOf(change.shape).isPartial;
      if ((next ? onUpdate : onDelete) !== 'refuse' && isLikely) this.notes.doubtOrphans(child.table.planned.id, true);
    }
  }

  /** A row that the target lacks hides its children from a cascade. They are then among the orphans. */
  end(): void {
    const passed = [...this.passed.keys()];
    const deeper = edgesBelow(passed.flatMap(({ child }) => child.edges));
    for (const edge of unique([...passed, ...deeper])) {
      const { child, parent, key, hidesSpellings } = edge;
      const { id } = child.table.planned;
      const isDeep = deeper.includes(edge);
      const hasGaps = hidesSpellings || (isDeep && hasFilter((parent as SourceNode).table.planned));
      if (hasGaps && (!isKeyed(child) || !parent || parent.mapper.marksDeletes))
        this.notes.drift(id, missedCascade(key.name, 'a filter or a hash hides their parents from the target'));
      else if (hasGaps || (isDeep && this.isAhead && isKeyed(child))) this.notes.doubtOrphans(id, true);
      else if (isDeep && !isKeyed(child) && (this.isAhead || this.hasDoubts)) this.doubtBag(edge, this.isAhead);
    }
  }
}
