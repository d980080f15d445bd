// Writes what a cascade did to the rows of one link.

import { groupBy, unique } from '../../general/collections.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { TargetTransaction, Write } from '../../ports/target.ts';
import type { Row, Touched } from '../related/reach.ts';
import { rowFrom, valuesIn } from '../related/reach.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import type { ChildLink } from './links.ts';
import { isInKey } from './links.ts';
import type { Reached } from './walk.ts';
import { findLive } from './walk.ts';

/** An image of the source's as a row of the target's, with the values that can be read. */
export function rowOf(mapper: Mapper, image: Image, wanted: string[]): Row {
  const columns = mapper.layoutOf(image.shape).fields.filter(({ name }) => wanted.includes(name));
  const values = mapper.decode(columns, image.values);
  return isRejection(values)
    ? {}
    : rowFrom(
        columns.map(({ name }) => name),
        values,
      );
}

/** Those of the image's columns that go to these of the target. */
export function partOf(mapper: Mapper, { shape, values }: Image, wanted: string[]): Image {
  const places = mapper.layoutOf(shape).fields.flatMap(({ name, from }) => (wanted.includes(name) ? from : []));
  const pick = <Cell>(cells: Cell[]) => places.map((at) => cells[at] as Cell);
  return { shape: { columns: pick(shape.columns), hints: shape.hints && pick(shape.hints) }, values: pick(values) };
}

const keyIn = ({ rows }: ChildLink, row: Row) => valuesIn(row, rows.keyColumns);

function removalOf(link: ChildLink, row: Row): Write {
  const key = keyIn(link, row);
  const { op, columns, values } = link.child.removalOf([], '');
  const marks = columns.slice(link.child.table.keyColumns.length);
  return { op, key: JSON.stringify(key), columns: [...link.rows.keyColumns, ...marks], values: [...key, ...values] };
}

/** `mark` sets the link's columns in a row that is there, and `upsert` writes the whole row. */
function writesOf(link: ChildLink, op: 'mark' | 'upsert', rows: Row[]): Write[] {
  const { child } = link;
  const own = op === 'mark' ? [...link.rows.keyColumns, ...link.columns] : child.carried;
  const columns = unique([...own, ...child.managed.keys()]);
  const managed = Object.fromEntries(child.managed);
  return rows.map((row) => ({
    op,
    key: JSON.stringify(keyIn(link, row)),
    columns,
    values: valuesIn({ ...row, ...managed }, columns),
  }));
}

const applyAll = async (transaction: TargetTransaction, { rows }: ChildLink, writes: Write[]) =>
  writes.length > 0 ? [...(await transaction.apply(rows, writes, 'retry')).values()] : [];

/** With soft delete, the row under the old key stays and is marked, as after any key change. */
async function remake(transaction: TargetTransaction, link: ChildLink, moved: Touched[]): Promise<Rejection[]> {
  const { child } = link;
  const keys = moved.map(({ row }) => valuesIn(row, child.keyColumns));
  const found = await findLive(transaction, child, child.keyColumns, keys, child.carried);
  const rows = moved.flatMap(({ after }, at) => found[at]?.map((row) => ({ ...row, ...after })) ?? []);
  const removals = moved.map(({ row }) => removalOf(link, row));
  return applyAll(transaction, link, [...removals, ...writesOf(link, 'upsert', rows)]);
}

async function move(transaction: TargetTransaction, link: ChildLink, moved: Touched[]): Promise<Rejection[]> {
  const isKeyed = link.rows === link.child.table;
  if (isKeyed && link.child.marksDeletes) return remake(transaction, link, moved);
  const rejections: Rejection[] = [];
  for (const [{ row, after }] of groupBy(moved, ({ row }) => JSON.stringify(keyIn(link, row))).values() as Iterable<
    [Touched]
  >) {
    const [write] = writesOf(link, 'mark', [after as Row]) as [Write];
    const rejection = await transaction.move(link.rows, keyIn(link, row), write);
    if (!rejection) continue;
    const key = keyIn(link, after as Row);
    const [copies = []] = await transaction.find(link.rows, { by: link.rows.keyColumns, values: [key], columns: [] });
    // A full sync has copied the row under both keys.
    const isCopied = isKeyed && rejection.cause === 'unique' && copies.length > 0;
    rejections.push(...(isCopied ? await applyAll(transaction, link, [removalOf(link, row)]) : [rejection]));
  }
  return rejections;
}

export async function writeReached(transaction: TargetTransaction, { link, rows }: Reached): Promise<Rejection[]> {
  const changed = rows.filter(({ after }) => after);
  const removals = rows.filter(({ after }) => !after).map(({ row }) => removalOf(link, row));
  const rejections = await applyAll(transaction, link, removals);
  if (changed.length === 0) return rejections;
  const afters = changed.map(({ after }) => after as Row);
  return rejections.concat(
    await (isInKey(link)
      ? move(transaction, link, changed)
      : applyAll(transaction, link, writesOf(link, 'mark', afters))),
  );
}

/** Writes whole rows of the source's. */
export async function writeImages(transaction: TargetTransaction, link: ChildLink, images: Image[]) {
  const made = images.map((image) => {
    const key: Value[] | Rejection = link.child.keyOf(image);
    return isRejection(key) ? key : link.child.writeOf({ op: 'insert', ...image }, JSON.stringify(key));
  });
  const writes = made.filter((one): one is Write => !isRejection(one));
  return [...made.filter(isRejection), ...(await applyAll(transaction, link, writes))];
}
