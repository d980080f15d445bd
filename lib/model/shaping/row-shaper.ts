// A table's rules, applied to one row. The work that depends only on its columns is done once for each Shape.

import { getOrMake } from '../../general/collections.ts';
import type { ColumnType } from '../values/column.ts';
import { comparable } from '../values/comparable.ts';
import type { FormatOptions } from '../values/format-options.ts';
import type { Image, Shape, Value } from '../values/image.ts';
import { interpreterFor } from '../values/interpret.ts';
import { BadValue } from '../values/values.ts';
import { findRuled, type KeptColumn, keptColumns, type RuledTable } from './column-rules.ts';
import { holdersOf } from './known-columns.ts';
import { fixedTextOf, hashed, maskedType } from './masks.ts';
import { testFor, typeImpliedBy } from './row-filter.ts';

export interface ShapingSettings {
  /** Needed where a mask is `hash` or `email`. */
  hashSecret?: string;
  formatOptions: FormatOptions;
}

/** `unknown`: it meets the conditions on the columns that it has, and lacks others. */
export type Verdict = 'kept' | 'filtered' | 'unknown';

/** A value that must be hashed or judged cannot be decoded. The message holds no value. */
export class Unshapeable extends Error {}

type Cell<Result> = (values: Value[]) => Result;

export class RowShaper {
  private readonly projections = new WeakMap<Shape, { shape: Shape; cells: Cell<Value>[] }>();
  private readonly filters = new WeakMap<Shape, (Cell<boolean> | undefined)[]>();
  private readonly wholeShapes = new WeakMap<Shape, Shape>();

  constructor(
    private readonly table: RuledTable,
    private readonly settings: ShapingSettings,
  ) {}

  /** The row as the target gets it, whatever the filter says. */
  shape({ shape, values }: Image): Image {
    const projection = getOrMake(this.projections, shape, () => this.projectionOf(shape));
    return { shape: projection.shape, values: projection.cells.map((cell) => cell(values)) };
  }

  judge({ shape, values }: Image): Verdict {
    const tests = getOrMake(this.filters, shape, () => this.filterOf(shape));
    if (tests.some((test) => test && !test(values))) return 'filtered';
    return tests.includes(undefined) ? 'unknown' : 'kept';
  }

  /** For an image that stands for the whole row, so that a column which it leaves out is NULL. */
  keepsWhole({ shape, values }: Image): boolean {
    const whole = getOrMake(this.wholeShapes, shape, (): Shape => ({ ...shape, absentAreNull: true }));
    return this.judge({ shape: whole, values }) === 'kept';
  }

  /** An update that has none of the filter's columns leaves its row on the side where it was. */
  isJudgedAtAll(shape: Shape): boolean {
    return getOrMake(this.filters, shape, () => this.filterOf(shape)).some(Boolean);
  }

  /** The rows that the filter keeps, shaped. For whole rows, as a copy or a verify reads them. */
  shapeRows(shape: Shape, rows: Value[][]): { shape: Shape; rows: Value[][] } {
    const kept = rows.filter((values) => this.judge({ shape, values }) === 'kept');
    const projection = getOrMake(this.projections, shape, () => this.projectionOf(shape));
    return { shape: projection.shape, rows: kept.map((values) => projection.cells.map((cell) => cell(values))) };
  }

  private typeAt(shape: Shape, at: number): ColumnType | undefined {
    const [known] = holdersOf(this.table.knownColumns ?? [], shape.columns[at] as string);
    return known?.type ?? shape.types?.[at] ?? undefined;
  }

  /** The target's column usually finishes decoding a value, but these are hashed or judged before they reach it. */
  private decoded(shape: Shape, at: number, type: ColumnType | undefined): Cell<Value> {
    const hint = shape.hints?.[at];
    const interpret = hint && type ? interpreterFor(hint, type, this.settings.formatOptions) : undefined;
    return (values) => {
      const value = values[at] ?? null;
      try {
        return interpret && value !== null ? interpret(value) : value;
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        throw new Unshapeable(`The column "${shape.columns[at]}" cannot be hashed or filtered. ${error.message}`);
      }
    };
  }

  private cellOf(shape: Shape, { at, mask, digits }: KeptColumn & { at: number }): Cell<Value> {
    if (!mask) return (values) => values[at] ?? null;
    if (mask === 'null') return () => null;
    const fixed = fixedTextOf(mask);
    if (fixed !== undefined) return (values) => (values[at] == null ? null : fixed);
    const { hashSecret } = this.settings;
    if (!hashSecret) throw new Error('A column is to be hashed, but the task has no secret for that');
    const type = this.typeAt(shape, at);
    const read = this.decoded(shape, at, type);
    return (values) => {
      const value = read(values);
      return value === null ? null : hashed(mask, hashSecret, comparable(value, type), digits);
    };
  }

  private projectionOf(shape: Shape) {
    const { columns, hints, types, unchanged = [], ...rest } = shape;
    const all = keptColumns(this.table, [...columns, ...unchanged]);
    const kept = all.slice(0, columns.length).flatMap((column, at) => (column ? [{ ...column, at }] : []));
    const stillUnchanged = all.slice(columns.length).flatMap((column) => column?.name ?? []);
    return {
      shape: {
        ...rest,
        columns: kept.map(({ name }) => name),
        ...(hints && { hints: kept.map(({ at, mask }) => (mask ? null : (hints[at] ?? null))) }),
        ...(types && { types: kept.map(({ at, mask }) => maskedType(types[at] ?? null, mask)) }),
        ...(stillUnchanged.length > 0 && { unchanged: stillUnchanged }),
      },
      cells: kept.map((column) => this.cellOf(shape, column)),
    };
  }

  /** One test for each condition; none where the row lacks its column. */
  private filterOf(shape: Shape): (Cell<boolean> | undefined)[] {
    return Object.entries(this.table.where ?? {}).map(([ruled, condition]) => {
      const [at] = findRuled(this.table, ruled, [...shape.columns, ...(shape.unchanged ?? [])]);
      if (at === undefined) return shape.absentAreNull && (() => testFor(condition, typeImpliedBy(condition))(null));
      if (at >= shape.columns.length) return undefined;
      const type = this.typeAt(shape, at) ?? typeImpliedBy(condition);
      const [read, test] = [this.decoded(shape, at, type), testFor(condition, type)];
      return (values) => test(read(values));
    });
  }
}
