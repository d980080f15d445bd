// Reads one side's rows, and spells them so that what the target would store alike is equal.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../general/collections.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { SourceFailure } from '../../model/failures.ts';
import { findRuled } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { ShapingSettings } from '../../model/shaping/row-shaper.ts';
import { RowShaper } from '../../model/shaping/row-shaper.ts';
import { LOST_FILTER_COLUMN } from '../../model/shaping/shape-change.ts';
import { bagRowId } from '../../model/state/key-watch.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import { comparableByValue } from '../../model/values/comparable.ts';
import { conversionOf } from '../../model/values/conversions.ts';
import { shapeOf } from '../../model/values/hints.ts';
import type { Hint, Image, Shape, Value } from '../../model/values/image.ts';
import { interpreterFor } from '../../model/values/interpret.ts';
import { BadValue } from '../../model/values/values.ts';
import type { AuditedTable } from '../../ports/audit.ts';
import type { ComparedColumn } from './columns.ts';

export interface Row {
  /** Equal for rows that the target calls the same. */
  id: string;
  /** As its own side spells it. Of a table without a key, the whole row. */
  key: Value[];
  cells: Value[];
}

export interface RowReader {
  page(cursor: string | null): Promise<{ rows: Row[]; cursor: string | null }>;
  all(): AsyncIterable<Row[]>;
  find(keys: Value[][]): AsyncIterable<Row[]>;
}

export interface Reading {
  planned: PlannedTable;
  settings: ShapingSettings;
  nullsZeroDates: boolean;
  /** None for a table without a key. */
  key: ComparedColumn[] | undefined;
  identify(keys: Value[][]): Promise<string[]>;
}

/** Column by column, each with a value for every row. */
type Columns = Value[][];

async function rowsOf({ key, identify }: Reading, columns: ComparedColumn[], own: Columns, stored: Columns) {
  const spelt = columns.map(({ target }, at) =>
    (stored[at] ?? []).map((text) => text && comparableByValue(text, target?.type)),
  );
  const places = (key ?? columns).map((column) => columns.indexOf(column));
  const pick = (from: Columns, row: number) => places.map((at) => from[at]?.[row] ?? null);
  const cells = (own[0] ?? []).map((_, row) => spelt.map((values) => values[row] ?? null));
  const ids = key ? await identify(cells.map((_, row) => pick(stored, row))) : cells.map(bagRowId);
  return cells.map((cells, row): Row => ({ id: ids[row] as string, key: pick(own, row), cells }));
}

function readerOf(
  table: AuditedTable,
  names: { columns: string[]; key: string[]; order: string[] },
  convert: (rows: Value[][]) => Promise<Row[]>,
): RowReader {
  async function* converted(batches: AsyncIterable<Value[][]>) {
    for await (const rows of batches) yield convert(rows);
  }
  async function* pages() {
    let cursor: string | null = null;
    do {
      const page = await table.page(names.columns, names.order, cursor);
      yield page.rows;
      cursor = page.cursor;
    } while (cursor);
  }
  return {
    async page(from) {
      const { rows, cursor } = await table.page(names.columns, names.order, from);
      return { rows: await convert(rows), cursor };
    },
    all: () => converted(names.order.length > 0 ? pages() : table.all(names.columns)),
    find: (keys) => converted(table.find(names.columns, names.key, keys)),
  };
}

export function targetReader(reading: Reading, columns: ComparedColumn[], table: AuditedTable): RowReader {
  const present = columns.filter(({ target }) => target);
  const key = reading.key?.map(({ name }) => name) ?? [];
  return readerOf(table, { columns: present.map(({ name }) => name), key, order: key }, (rows) => {
    const values = columns.map((column) => present.indexOf(column)).map((at) => rows.map((row) => row[at] ?? null));
    return rowsOf(reading, columns, values, values);
  });
}

/** A value that cannot be decoded would be dirty, so it equals nothing that the target holds. */
function interpreted(interpret: (text: string) => Value, text: string): Value {
  try {
    return interpret(text);
  } catch (error) {
    if (error instanceof BadValue) return text;
    throw error;
  }
}

export interface SourceReader extends RowReader {
  /** For rows that have been shaped already, as a dirty row has. */
  idsOf(images: Image[]): Promise<string[]>;
  /** Of a row's `key`, where that is the whole row. */
  shape: Shape;
}

export function sourceReader(
  reading: Reading,
  columns: ComparedColumn[],
  table: AuditedTable,
  target: AuditedTable,
  order: string[],
): SourceReader {
  const { planned, settings, nullsZeroDates } = reading;
  const allNames = table.columns.map(({ name }) => name);
  const filtering = Object.keys(planned.where ?? {}).map(
    (ruled) => table.columns[findRuled(planned, ruled, allNames)[0] ?? -1],
  );
  // Otherwise no row would meet the filter, and a repair would empty the target.
  if (filtering.includes(undefined)) throw new SourceFailure('table-missing', LOST_FILTER_COLUMN);
  // The compared columns come first, so shaping leaves them in their places.
  const read = unique([...columns.map(({ source }) => source), ...(filtering as TargetColumn[])]);
  const shape = shapeOf(read);
  const shaper = hasRules(planned) ? new RowShaper(planned, settings) : undefined;

  async function store(compared: ComparedColumn, hint: Hint | null | undefined, given: Value[]) {
    const { name, source, target: column, mask } = compared;
    if (!column) return given;
    const isSameType = !mask && source.type.native && isDeepStrictEqual(source.type, column.type);
    const isKey = reading.key?.includes(compared) ?? false;
    const { convert } = conversionOf(
      { from: mask ? undefined : source.type, to: column.type, isKey, nullsZeroDates },
      hint && !isSameType ? interpreterFor(hint, column.type, settings.formatOptions) : undefined,
    );
    const values = convert ? given.map((text) => (text === null ? null : interpreted(convert, text))) : given;
    if (isSameType) return values;
    const stored = await target.storedAs(
      name,
      values.filter((value) => value !== null),
    );
    let next = 0;
    return values.map((value) => (value === null ? null : (stored[next++] as string)));
  }

  async function spelt(hints: Shape['hints'], rows: Value[][]): Promise<Row[]> {
    const own = columns.map((_, at) => rows.map((row) => row[at] ?? null));
    const stored: Columns = [];
    for (const [at, column] of columns.entries()) stored.push(await store(column, hints?.[at], own[at] ?? []));
    return rowsOf(reading, columns, own, stored);
  }

  async function idsOf(images: Image[]): Promise<string[]> {
    const ids: string[][] = [];
    for (const alike of groupBy(images, (image) => JSON.stringify(image.shape)).values()) {
      const given = (alike[0] as Image).shape;
      const named = given.columns.map((name, at) => ({ name, at }));
      const places = columns.map(({ name }) => matchColumn(named, name)?.at ?? -1);
      const rows = alike.map(({ values }) => places.map((at) => values[at] ?? null));
      ids.push(
        (
          await spelt(
            places.map((at) => given.hints?.[at] ?? null),
            rows,
          )
        ).map(({ id }) => id),
      );
    }
    return ids.flat();
  }

  const shaped = (rows: Value[][]) => shaper?.shapeRows(shape, rows) ?? { shape, rows };
  const { hints } = shaped([]).shape;
  const names = { columns: shape.columns, key: reading.key?.map(({ source }) => source.name) ?? [], order };
  return {
    ...readerOf(table, names, (given) => spelt(hints, shaped(given).rows)),
    idsOf,
    shape: { columns: columns.map(({ name }) => name), hints: hints?.slice(0, columns.length) },
  };
}
