// What a table's rules make of one change: the same change with less in it, another one, or none.

import { getOrMake } from '../../general/collections.ts';
import { toJson } from '../../general/json.ts';
import type { Change, RowChange } from '../changes/change.ts';
import { hasFilter, withheldNames } from '../definition/table-entry.ts';
import type { SchemaNotice } from '../schema/structure.ts';
import type { Image, Shape } from '../values/image.ts';
import { findRuled, shapeNotice } from './column-rules.ts';
import { livingNames } from './known-columns.ts';
import type { PlannedTable } from './planned-table.ts';
import { isBag } from './planned-table.ts';
import { RowShaper, type ShapingSettings, Unshapeable } from './row-shaper.ts';

export const LOST_FILTER_COLUMN =
  'The source table no longer has a column that "where" names. Correct the rule, then repair or resync the table.';

export interface FeedTraits {
  /** Read from the source's own log, where an insert never overwrites a row. */
  isLogged: boolean;
  /** An update has every column that it does not mark as unchanged. */
  sendsWholeRows: boolean;
}

/** The values of `under` for the columns that `over` lacks. */
export function overlay(under: Image, over: Image): Image {
  const added = [...under.shape.columns.keys()].filter(
    (at) => !over.shape.columns.includes(under.shape.columns[at] as string),
  );
  if (added.length === 0) return { shape: over.shape, values: over.values };
  const both = <Cell>(of: (image: Image) => (Cell | null)[] | undefined) => [
    ...over.shape.columns.map((_, at) => of(over)?.[at] ?? null),
    ...added.map((at) => of(under)?.[at] ?? null),
  ];
  const columns = both(({ shape }) => shape.columns) as string[];
  const unchanged = over.shape.unchanged?.filter((name) => !columns.includes(name));
  const shape: Shape = {
    ...over.shape,
    columns,
    hints: (over.shape.hints ?? under.shape.hints) && both(({ shape }) => shape.hints),
    types: (over.shape.types ?? under.shape.types) && both(({ shape }) => shape.types),
    unchanged: unchanged?.length ? unchanged : undefined,
  };
  return { shape, values: both(({ values }) => values) };
}

export class ChangeShaper {
  readonly rows: RowShaper;
  private readonly keyPlaces = new WeakMap<Shape, { shape: Shape; places: number[] }>();
  private readonly flagged = { 'if-present': new WeakMap<Shape, Shape>(), 'if-whole': new WeakMap<Shape, Shape>() };

  constructor(
    private readonly table: PlannedTable,
    settings: ShapingSettings,
    private readonly feed: FeedTraits,
  ) {
    this.rows = new RowShaper(table, settings);
  }

  shape(change: Change): Change | undefined {
    if (change.op === 'schema') return { ...change, notice: this.shapeNotice(change.notice) };
    if (change.op !== 'insert' && change.op !== 'update' && change.op !== 'delete') return change;
    try {
      if (!hasFilter(this.table)) return this.shaped(change);
      return isBag(this.table) ? this.filteredBagChange(change) : this.filtered(change);
    } catch (error) {
      if (!(error instanceof Unshapeable)) throw error;
      return this.unshapeable(change, error.message);
    }
  }

  private shapeNotice(notice: SchemaNotice): SchemaNotice {
    if (notice.kind !== 'cascaded') return shapeNotice(this.table, notice);
    const rows = notice.rows.map(({ from, to }) => ({ from: this.rows.shape(from), to: to && this.rows.shape(to) }));
    return { ...notice, rows };
  }

  private isPartial({ columns, unchanged, absentAreNull }: Shape): boolean {
    if (unchanged || absentAreNull || this.feed.sendsWholeRows) return unchanged !== undefined;
    return livingNames(this.table).some((name) => findRuled(this.table, name, columns).length === 0);
  }

  /** The key's columns alone, since the rest of a row that the filter leaves out is withheld. */
  keyOf({ shape, values }: Image): Image {
    const key = this.table.key ?? this.table.rowKey;
    if (!key?.length) return { shape, values };
    const { places, shape: own } = getOrMake(this.keyPlaces, shape, () => {
      const places = key.flatMap((name) => findRuled(this.table, name, shape.columns).slice(0, 1));
      const pick = <Cell>(cells: Cell[]) => places.map((at) => cells[at] as Cell);
      const { columns, hints, types } = shape;
      return { places, shape: { columns: pick(columns), hints: hints && pick(hints), types: types && pick(types) } };
    });
    return { shape: own, values: places.map((at) => values[at] ?? null) };
  }

  private shaped(change: RowChange): RowChange {
    return { ...change, ...this.rows.shape(change), ...(change.before && { before: this.rows.shape(change.before) }) };
  }

  private as(op: 'insert' | 'delete', { before: _, ...change }: RowChange, { shape, values }: Image): RowChange {
    // The source still has a row that only leaves the filter, and its children too.
    const isLeaving = op === 'delete' && change.op !== 'delete';
    return this.shaped({ ...change, op, shape, values, ...(isLeaving && { skipsActions: true }) });
  }

  private keepsWhole(image: Image): boolean {
    // The log's rows have every column. If this one passed for NULL, the table's new rows would vanish without a word.
    if (this.feed.isLogged && this.rows.judge(image) === 'unknown') throw new Unshapeable(LOST_FILTER_COLUMN);
    return this.rows.keepsWhole(image);
  }

  private filtered(change: RowChange): RowChange | undefined {
    const { op, before } = change;
    if (op === 'delete') return this.as('delete', change, this.keyOf(change));
    if (op === 'insert') {
      if (this.keepsWhole(change)) return this.shaped(change);
      // A pushed insert may overwrite a row that the filter had kept.
      return this.feed.isLogged ? undefined : this.as('delete', change, this.keyOf(change));
    }
    const now = this.rows.judge(change);
    const was = before ? this.rows.judge(before) : 'unknown';
    const verdict = now === 'unknown' && before ? this.rows.judge(overlay(before, change)) : now;
    if (verdict === 'filtered') {
      const oldKey = before ? overlay(this.keyOf(change), this.keyOf(before)) : this.keyOf(change);
      return was === 'filtered' ? undefined : this.as('delete', change, oldKey);
    }
    const shaped = this.shaped(before && was !== 'kept' ? { ...change, before: this.keyOf(before) } : change);
    const isWhole = this.feed.sendsWholeRows
      ? !change.shape.unchanged
      : this.table.knownColumns && !this.isPartial(change.shape);
    if (verdict === 'kept' && (was === 'kept' || isWhole)) return shaped;
    return this.flag(shaped, this.rows.isJudgedAtAll(change.shape) ? 'if-whole' : 'if-present');
  }

  private flag(change: RowChange, admission: NonNullable<Shape['admission']>): RowChange {
    return {
      ...change,
      shape: getOrMake(this.flagged[admission], change.shape, () => ({ ...change.shape, admission })),
    };
  }

  /** A bag's delete of a row that was never copied could take an equal one that was, once columns are left out. */
  private filteredBagChange(change: RowChange): RowChange | undefined {
    const isKept = (image: Image) => this.keepsWhole(image);
    if (!change.before) return isKept(change) ? this.shaped(change) : undefined;
    const after = overlay(change.before, change);
    const before = overlay(change, change.before);
    if (isKept(before)) return isKept(after) ? this.shaped(change) : this.as('delete', change, before);
    return isKept(after) ? this.as('insert', change, after) : undefined;
  }

  private unshapeable(change: RowChange, message: string): Change {
    const { columns } = change.shape;
    const withoutMasked = { ...this.table, mask: undefined, excludeColumns: withheldNames(this.table) };
    const key = new RowShaper(withoutMasked, { formatOptions: {} }).shape(this.keyOf(change));
    const row = Object.fromEntries(key.shape.columns.map((name, at) => [name, key.values[at]]));
    return { op: 'malformed', transaction: change.transaction, raw: toJson({ op: change.op, row, columns }), message };
  }
}
