// From a source's columns to a target's. The work is done once for each shape.

import { getOrMake } from '../../general/collections.ts';
import { listed, shorten } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase, nullsZeroDates } from '../../model/definition/definition.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import { TargetFailure } from '../../model/failures.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { outgrown, outgrownTest } from '../../model/schema/narrowest.ts';
import { latestName } from '../../model/schema/renames.ts';
import { leftOutColumns } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag, memberNameOf } from '../../model/shaping/planned-table.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import { comparable } from '../../model/values/comparable.ts';
import { type Conversion, conversionOf } from '../../model/values/conversions.ts';
import type { Image, Shape, Value } from '../../model/values/image.ts';
import { interpreterFor } from '../../model/values/interpret.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import { rejectionOf } from '../../model/values/values.ts';
import type { TargetTable, Write } from '../../ports/target.ts';
import type { DirtyChange } from '../../store/dirty-rows.ts';
import type { KnownStructure } from '../../store/structures.ts';

interface Field extends Conversion {
  name: string;
  /** Its place in the image. */
  from: number;
  /** See `outgrownTest`. */
  isOutgrown?: (text: string) => boolean;
}

interface Layout {
  fields: Field[];
  /** Parallel to the target's key columns, the group column apart. */
  keyFields: (Field | undefined)[];
  /** The places of the fields that have `isOutgrown` or `refusalOf`. */
  guarded: number[];
  unknown: string[];
  columns: string[];
  constants: Value[];
  /** The image's values can be written as they are. */
  isPlain: boolean;
  hasUnchanged: boolean;
  /** It sets every column that a source could. */
  isWhole: boolean;
  /** It leaves out a column that the source is known to have. */
  isPartial: boolean;
}

export const isRejection = (value: object): value is Rejection => 'cause' in value;

export class Mapper {
  /** The key's columns that come from the source. */
  readonly keyColumns: string[];
  /** The columns that a source could set. */
  readonly carried: string[];
  /** Those, and the ones that the rules leave out. A key change keeps them all. */
  readonly kept: string[];
  /** Those that the source is known to set. */
  readonly sourceColumns: string[];
  /** Those that the target's own foreign keys change. With a database source none do. */
  readonly actedOn: string[];
  private readonly layouts = new Map<Shape, Layout>();
  private readonly columnLists = new Map<string, string[]>();
  private readonly matches = new Map<string, TargetColumn | null>();

  /** The columns that Rowkeeper fills itself. */
  readonly managed = new Map<string, Value>();
  /** With soft delete, the column that marks a row. */
  readonly markColumns: string[];
  /** In a group: its name, with which its keys begin. */
  readonly member: Value[];
  private readonly removal: Pick<Write, 'op' | 'columns' | 'values'>;

  constructor(
    readonly table: TargetTable,
    readonly planned: PlannedTable,
    private readonly definition: Definition,
    private readonly known: KnownStructure,
    now: number,
    /** See `TableRecord.outdated`. */
    private readonly outdated?: string[],
  ) {
    const manage = (name: string | null, value: string) => {
      if (name === null) return undefined;
      const column = this.columnFor(name);
      if (!column)
        throw new TargetFailure(
          'unavailable',
          `The target table ${table.description.name} lacks the column "${name}". Add it.`,
        );
      this.managed.set(column.name, value);
      return column.name;
    };
    const group = manage(planned.grouped ? definition.groupColumn : null, memberNameOf(planned));
    const softDelete = manage(definition.softDeleteColumn, 'false');
    manage(definition.syncTimeColumn, new Date(now).toISOString());
    this.markColumns = softDelete ? [softDelete] : [];
    const untouched = leftOutColumns(planned).map(this.nameOf);
    this.member = group ? [planned.source] : [];
    this.keyColumns = table.keyColumns.filter((name) => name !== group);
    this.kept = table.description.columns.filter((column) => this.isWritten(column)).map(({ name }) => name);
    this.carried = this.kept.filter((name) => !untouched.includes(name));
    const atSource = known.columns?.map(({ name }) => this.nameOf(name));
    this.sourceColumns = this.carried.filter((name) => atSource?.includes(name) ?? true);
    const { name: own, foreignKeys } = table.description;
    const acting = hasDatabaseSource(definition)
      ? []
      : foreignKeys.filter((key) => key.child === own && hasAction(key));
    this.actedOn = acting.flatMap(({ columns }) => columns);
    const marks = softDelete ? [...this.managed].filter(([name]) => name !== group) : [];
    this.removal = {
      op: softDelete ? 'mark' : 'delete',
      columns: [...table.keyColumns, ...marks.map(([name]) => name)],
      values: marks.map(([name, value]) => (name === softDelete ? 'true' : value)),
    };
  }

  private columnFor(name: string): TargetColumn | null {
    return getOrMake(this.matches, name, () => {
      const { columns } = this.table.description;
      // A row that became dirty before the source renamed a column still has the old name.
      const latest = (old: string) => matchColumn(columns, latestName(old, this.known.changes));
      const lowered = this.planned.lowersNames && latest(name.toLowerCase());
      return matchColumn(columns, name) ?? latest(name) ?? lowered ?? null;
    });
  }

  private isWritten({ name, computed }: TargetColumn): boolean {
    return !computed && !this.managed.has(name);
  }

  private isOutdated(column: TargetColumn | null): boolean {
    if (!this.outdated || !column) return this.outdated !== undefined;
    return !this.keyColumns.includes(column.name) && this.outdated.some((name) => this.nameOf(name) === column.name);
  }

  /** The same for two source columns that go to one target column. */
  readonly nameOf = (name: string): string => this.columnFor(name)?.name ?? name;

  layoutOf(shape: Shape): Layout {
    return this.layouts.get(shape) ?? getOrMake(this.layouts, shape, () => this.lay(shape));
  }

  private readingOf({ columns, hints, types }: Shape, at: number, column: TargetColumn): Omit<Field, 'name' | 'from'> {
    const { definition, known } = this;
    const [hint, told] = [hints?.[at], types?.[at] ?? undefined];
    const typeOf = (name: string) => matchColumn(known.columns ?? [], name)?.type;
    const source = typeOf(columns[at] as string) ?? typeOf(column.name);
    const options = { ...definition.formatOptions, copies: isDatabase(definition.source) };
    const pair = {
      from: source ?? told,
      to: column.type,
      isKey: !isBag(this.planned) && this.keyColumns.includes(column.name),
      nullsZeroDates: nullsZeroDates(definition),
    };
    return {
      ...conversionOf(pair, hint ? interpreterFor(hint, column.type, options, source) : undefined),
      isOutgrown: outgrownTest(column.type, column.name, told, known),
    };
  }

  private lay(shape: Shape): Layout {
    const { columns: names, unchanged = [], absentAreNull, admission } = shape;
    const byName = new Map<string, Field>();
    const unknown: string[] = [];
    for (const [from, name] of names.entries()) {
      const column = this.columnFor(name);
      const isTaken = column && name !== column.name && (byName.has(column.name) || names.includes(column.name));
      if (this.isOutdated(isTaken ? null : column)) continue;
      if (!column || isTaken) unknown.push(name);
      else if (this.isWritten(column)) {
        byName.set(column.name, { name: column.name, from, ...this.readingOf(shape, from, column) });
      }
    }
    const fields = [...byName.values()];
    const absent = this.carried.filter((name) => !byName.has(name));
    const nulled = absentAreNull ? absent.filter((name) => this.columnFor(name)?.nullable) : [];
    // A row that has left the filter stays marked through an update that does not bring it back.
    const managed = [...this.managed].filter(
      ([name]) => admission !== 'if-present' || !this.markColumns.includes(name),
    );
    const columns = [...byName.keys(), ...nulled, ...managed.map(([name]) => name)];
    return {
      fields,
      keyFields: this.keyColumns.map((name) => byName.get(name)),
      guarded: fields.flatMap(({ isOutgrown, refusalOf }, at) => (isOutgrown || refusalOf ? [at] : [])),
      unknown,
      columns: getOrMake(this.columnLists, JSON.stringify(columns), () => columns),
      constants: [...nulled.map(() => null), ...managed.map(([, value]) => value)],
      isPlain:
        fields.every(({ convert }) => !convert) && fields.length === names.length && columns.length === names.length,
      hasUnchanged: unchanged.some((name) => absent.includes(this.nameOf(name))),
      isWhole: absent.length === nulled.length,
      isPartial: absent.some((name) => !nulled.includes(name) && this.sourceColumns.includes(name)),
    };
  }

  /** The target's columns, if rows of this shape have their key and can be written without being read. */
  verbatimColumns(shape: Shape): string[] | undefined {
    const { isPlain, columns, keyFields } = this.layoutOf(shape);
    return isPlain && !keyFields.includes(undefined) ? columns : undefined;
  }

  /** The key's values as they came; null where one is missing. */
  rawKeyOf({ shape, values }: Image): Value[] {
    return this.layoutOf(shape).keyFields.map((field) => (field ? (values[field.from] ?? null) : null));
  }

  /** The key as the target takes it, with the member's name first in a group. */
  keyOf(image: Image): Value[] | Rejection {
    const { keyFields } = this.layoutOf(image.shape);
    const key = this.decode(keyFields, image.values);
    if (isRejection(key)) return key;
    const missing = key.indexOf(null);
    if (missing === -1) return this.member.length > 0 ? [...this.member, ...key] : key;
    const column = this.keyColumns[missing] as string;
    return {
      cause: 'malformed',
      column,
      code: null,
      message: `The change has no value for the key column "${column}".`,
    };
  }

  /** One text for each row that these values of `keyColumns` name. */
  identify(keys: Value[][]): Promise<string[]> {
    return this.table.identify(keys.map((key) => [...this.member, ...key]));
  }

  decode(fields: (Field | undefined)[], values: Value[]): Value[] | Rejection {
    const decoded: Value[] = [];
    for (const field of fields) {
      const value = field ? (values[field.from] ?? null) : null;
      try {
        decoded.push(value !== null && field?.convert ? field.convert(value) : value);
      } catch (error) {
        return rejectionOf(error, (field as Field).name);
      }
    }
    return decoded;
  }

  /** One text for rows that have equal values in these columns, however each was spelt. */
  spell(row: Record<string, Value>, columns: string[]): string {
    return JSON.stringify(
      columns.map((name) => (row[name] == null ? null : comparable(row[name], this.columnFor(name)?.type))),
    );
  }

  get marksDeletes(): boolean {
    return this.removal.op === 'mark';
  }

  /** For a row as the target gives it. */
  isMarked(row: Record<string, Value>): boolean {
    return this.markColumns.some((name) => /^[t1]/.test(row[name] ?? ''));
  }

  removalOf(keyValues: Value[], key: string): Write {
    return { ...this.removal, key, values: [...keyValues, ...this.removal.values] };
  }

  writeOf(change: Exclude<DirtyChange, { op: 'malformed' }>, key: string): Write | Rejection {
    if (change.op === 'delete') {
      const values = this.keyOf(change);
      return isRejection(values) ? values : this.removalOf(values, key);
    }
    const { fields, guarded, unknown, columns, constants, isPlain, hasUnchanged, isPartial } = this.layoutOf(
      change.shape,
    );
    if (unknown.length > 0) {
      const message = `The target has no column ${listed(unknown)}. Add it or exclude it, then retry.`;
      return { cause: 'schema', column: shorten(unknown[0] as string, 255), code: null, message };
    }
    const { admission } = change.shape;
    const needsRow = hasUnchanged || (admission === 'if-whole' && isPartial);
    const op = admission === 'if-present' ? 'mark' : needsRow ? 'patch' : change.op === 'insert' ? 'upsert' : 'merge';
    const values = isPlain ? change.values : this.decode(fields, change.values);
    if (!Array.isArray(values)) return values;
    for (const at of guarded) {
      const value = values[at];
      const { name, isOutgrown, refusalOf } = fields[at] as Field;
      if (value == null) continue;
      if (isOutgrown?.(value)) return outgrown(name);
      const message = refusalOf?.(value);
      if (message) return { cause: 'bad-value', column: name, code: null, message };
    }
    return { op, key, columns, values: constants.length > 0 ? values.concat(constants) : values };
  }
}
