// Reads one side's rows, and spells them so that what the target would store alike is equal.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../general/collections.ts';
import { seal, unseal } from '../../general/sealed.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { SourceFailure } from '../../model/failures.ts';
import { findRuled, keptColumns, leftOutColumns } from '../../model/shaping/column-rules.ts';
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
import type { AuditedTable, Slice } from '../../ports/audit.ts';
import { type ComparedColumn, writtenAmong } from './columns.ts';

export interface Row {
  /** Equal for rows that the target calls the same. */
  id: string;
  /** As its own side spells it. Of a table without a key, all that a write gives the row. */
  key: Value[];
  cells: Value[];
  /** For a source's row whose key the target holds hashed or rounded. */
  origin?: { packed(): string; storedKey: Value[] };
}

export interface RowReader {
  page(cursor: string | null): Promise<{ rows: Row[]; cursor: string | null }>;
  slice(cursor: string | null): Promise<Slice<Row>>;
  find(keys: Value[][]): AsyncIterable<Row[]>;
}

export interface Reading {
  planned: PlannedTable;
  settings: ShapingSettings;
  nullsZeroDates: boolean;
  /** None for a table without a key. */
  key: ComparedColumn[] | undefined;
  identify(keys: Value[][]): Promise<string[]>;
  /** Set where the target's key does not find the source's row. */
  packOrigin?(key: Value[]): string;
}

/** Column by column, each with a value for every row. */
type Columns = Value[][];

async function rowsOf(
  { key, identify, packOrigin }: Reading,
  columns: ComparedColumn[],
  { own, sent, stored }: Record<'own' | 'sent' | 'stored', Columns>,
  unshaped?: Value[][],
) {
  const spelt = columns.map(({ target }, at) =>
    (stored[at] ?? []).map((text) => text && comparableByValue(text, target?.type)),
  );
  const places = (key ?? writtenAmong(columns)).map((column) => columns.indexOf(column));
  const pick = (from: Columns, row: number) => places.map((at) => from[at]?.[row] ?? null);
  const cells = (own[0] ?? []).map((_, row) => spelt.map((values) => values[row] ?? null));
  // A key that the target would round is dirty, under the name that it was sent with.
  const names = cells.map((_, row) => pick(key ? sent : spelt, row));
  const ids = key ? await identify(names) : names.map(bagRowId);
  function originOf(row: number): Row['origin'] {
    const values = unshaped?.[row];
    if (!packOrigin || !values) return undefined;
    return { packed: () => packOrigin(places.map((at) => values[at] ?? null)), storedKey: pick(stored, row) };
  }
  return cells.map(
    (cells, row): Row => ({ id: ids[row] as string, key: pick(own, row), cells, origin: originOf(row) }),
  );
}

function readerOf(
  table: AuditedTable,
  { settings: { hashSecret } }: Reading,
  names: { columns: string[]; key: string[]; order: string[]; withheld: string[] },
  convert: (rows: Value[][]) => Promise<Row[]>,
): RowReader {
  async function* converted(batches: Slice<Value[]>['batches']) {
    for await (const rows of batches) yield convert(rows);
  }
  // A cursor is stored, and holds the values of a row's key.
  const isOrderWithheld = names.order.some((name) => names.withheld.includes(name));
  const secret = isOrderWithheld ? hashSecret : undefined;
  async function page(from: string | null) {
    const { rows, cursor } = await table.page(names.columns, names.order, from && secret ? unseal(secret, from) : from);
    return { rows: await convert(rows), cursor: cursor && secret ? seal(secret, cursor) : cursor };
  }
  return {
    page,
    async slice(from) {
      if (names.order.length > 0 && (secret || !isOrderWithheld)) {
        const { rows, cursor } = await page(from);
        return { batches: [rows], cursor };
      }
      const { batches, cursor } = await table.slice(names.columns, names.withheld, from);
      return { batches: converted(batches), cursor };
    },
    find: (keys) => converted(table.find(names.columns, names.key, keys)),
  };
}

export function targetReader(reading: Reading, columns: ComparedColumn[], table: AuditedTable): RowReader {
  const present = columns.filter(({ target }) => target);
  const key = reading.key?.map(({ name }) => name) ?? [];
  const names = {
    columns: present.map(({ name }) => name),
    key,
    order: key,
    withheld: leftOutColumns(reading.planned),
  };
  return readerOf(table, reading, names, (rows) => {
    const values = columns.map((column) => present.indexOf(column)).map((at) => rows.map((row) => row[at] ?? null));
    return rowsOf(reading, columns, { own: values, sent: values, stored: values });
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
    if (!column) return { sent: given, stored: given };
    const isSameType = !mask && source.type.native && isDeepStrictEqual(source.type, column.type);
    const isKey = reading.key?.includes(compared) ?? false;
    const { convert } = conversionOf(
      { from: mask ? undefined : source.type, to: column.type, isKey, nullsZeroDates },
      hint && !isSameType ? interpreterFor(hint, column.type, settings.formatOptions) : undefined,
    );
    const values = convert ? given.map((text) => (text === null ? null : interpreted(convert, text))) : given;
    if (isSameType) return { sent: values, stored: values };
    const stored = await target.storedAs(
      name,
      values.filter((value) => value !== null),
    );
    let next = 0;
    return { sent: values, stored: values.map((value) => (value === null ? null : (stored[next++] as string))) };
  }

  async function spelt(hints: Shape['hints'], rows: Value[][], unshaped?: Value[][]): Promise<Row[]> {
    const own = columns.map((_, at) => rows.map((row) => row[at] ?? null));
    const all = [];
    for (const [at, column] of columns.entries()) all.push(await store(column, hints?.[at], own[at] ?? []));
    const [sent, stored] = [all.map((one) => one.sent), all.map((one) => one.stored)];
    return rowsOf(reading, columns, { own, sent, stored }, unshaped);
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
  const kept = keptColumns(planned, allNames);
  const names = {
    columns: shape.columns,
    key: reading.key?.map(({ source }) => source.name) ?? [],
    order,
    withheld: allNames.filter((_, at) => !kept[at] || kept[at].mask),
  };
  const passing = (rows: Value[][]) => rows.filter((values) => (shaper?.judge({ shape, values }) ?? 'kept') === 'kept');
  const written = writtenAmong(columns);
  return {
    ...readerOf(table, reading, names, (given) =>
      spelt(hints, shaped(given).rows, reading.packOrigin && passing(given)),
    ),
    idsOf,
    shape: {
      columns: written.map(({ name }) => name),
      hints: hints && written.map((column) => hints[columns.indexOf(column)] ?? null),
    },
  };
}
