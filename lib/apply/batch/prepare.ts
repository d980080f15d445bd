// From a transaction's changes to its entries, before it begins.

import { mapAll } from '../../general/concurrency.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import type { SourceColumn } from '../../model/schema/structure.ts';
import { keptColumns } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { about } from '../../model/state/deltas.ts';
import type { Shape } from '../../model/values/image.ts';
import type { DirtyChange, DirtyMark } from '../../store/dirty-rows.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { openTables } from '../lane/target.ts';
import { bagEntriesOf } from '../rows/bag-entries.ts';
import type { Entry } from '../rows/entries.ts';
import { entriesOf } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { blaming } from '../rows/trouble.ts';
import { followsCatalog } from '../structure/follow-columns.ts';
import { admitColumns, noteTypes } from '../structure/schema-changes.ts';
import { meetShapes } from '../structure/source-structure.ts';
import { cancelDirty } from './bag-rows.ts';
import { findDirty } from './standing-rows.ts';

export interface Prepared extends TableRows {
  mapper: Mapper;
  images: Images;
  entries: Entry[];
  /** The dirty changes that entries build on, by key. */
  earlier: Map<string, DirtyChange>;
}

/** Has the tables note the keys that they were written by. */
export const keyedAmong = (parts: Pick<Prepared, 'table' | 'mapper'>[]) =>
  parts.flatMap(({ table, mapper: { keyColumns } }) =>
    table.record.keyColumns.join() === keyColumns.join() ? [] : about(table, { type: 'keyed', keyColumns }),
  );

function shapesOf({ changes }: TableRows): Shape[] {
  const shapes = new Set<Shape>();
  for (const change of changes) if (change.op === 'insert' || change.op === 'update') shapes.add(change.shape);
  return [...shapes];
}

function unknownColumns(mapper: Mapper, shapes: Shape[]): SourceColumn[] {
  return shapes.flatMap((shape) => {
    const { unknown } = mapper.layoutOf(shape);
    // The rows of a table without rules still have the source's letter case.
    const kept = unknown.length === 0 || hasRules(mapper.planned) ? [] : keptColumns(mapper.planned, shape.columns);
    return unknown.map((name) => {
      const at = shape.columns.indexOf(name);
      return { name: kept[at]?.name ?? name, type: shape.types?.[at] ?? undefined, nullable: true };
    });
  });
}

/** Opens the tables, once they have been given the columns that the rows bring. */
export async function openFor(session: LaneSession, parts: TableRows[]): Promise<OpenTables> {
  const open = () =>
    openTables(
      session,
      parts.map(({ table }) => table),
    );
  const shaped = parts.map((part) => ({ table: part.table, shapes: shapesOf(part) }));
  if (!isDatabase(session.task.definition.source))
    await mapAll(shaped, ({ table, shapes }) => noteTypes(session, table, shapes));
  const tables = await open();
  let isAltered = false;
  for (const { table, shapes } of shaped) {
    const unknown = unknownColumns(tables.mapperOf(table), shapes);
    const admit = () =>
      followsCatalog(session, table)
        ? meetShapes(session, table, tables.mapperOf(table), shapes)
        : admitColumns(session, table, unknown);
    if (await blaming([table.planned.id], admit)) isAltered = true;
  }
  return isAltered ? open() : tables;
}

export async function prepare(session: LaneSession, tables: OpenTables, part: TableRows): Promise<Prepared> {
  const { table, changes, places, retried, truncated } = part;
  const mapper = tables.mapperOf(table);
  const images = new Images(mapper.nameOf);
  const entries = await (isBag(table.planned) ? bagEntriesOf : entriesOf)(
    changes,
    mapper,
    images,
    session.services.newId,
  );
  if (places) for (const entry of entries) entry.place = places[entry.place] as number;
  if (retried) for (const [at, entry] of entries.entries()) entry.replaces = [retried[at] as DirtyMark];
  const prepared = { ...part, mapper, images, entries, earlier: new Map() };
  if (retried || truncated) return prepared;
  if (!isBag(table.planned)) return { ...prepared, earlier: await findDirty(session, table, entries) };
  await cancelDirty(session, table, entries);
  return prepared;
}
