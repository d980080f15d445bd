// When a writer looks at its source's catalog: before a copy, at a notice, and for rows with unknown columns.

import { both } from '../../general/concurrency.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { changesOf, pairColumns } from '../../model/schema/column-pairs.ts';
import { latestName } from '../../model/schema/renames.ts';
import type { SchemaNotice, SourceColumn, SourceTable, StructureNotice } from '../../model/schema/structure.ts';
import { carriedColumns } from '../../model/schema/structure.ts';
import { shapeStructure } from '../../model/shaping/column-rules.ts';
import { afterSeeing } from '../../model/shaping/known-columns.ts';
import { idsOf, tableIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Shape } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import { sourceOf } from '../../store/credentials.ts';
import { learnColumns } from '../../store/known-columns.ts';
import type { LaneSession } from '../lane/session.ts';
import { openTables } from '../lane/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import { Reshaped } from '../rows/trouble.ts';
import { followCatalog, followStatement, followsCatalog, overtakeShapes } from './follow-columns.ts';

import { followTold } from './schema-changes.ts';

async function shapedAs({ services, task }: LaneSession, { planned }: Table, structure: SourceTable | undefined) {
  if (!structure) return undefined;
  const ruled = hasRules(planned)
    ? await learnColumns(services, task, planned, (known) => afterSeeing(known, structure.columns))
    : planned;
  return { ...shapeStructure(ruled, structure), names: structure.columns.map(({ name }) => name) };
}

/** The source table as it is now, in the target's names. */
export const inspectShaped = async (session: LaneSession, table: Table, source: Source) =>
  shapedAs(session, table, (await source.inspect([table.planned])).structures.get(table.planned.source));

const isSameText = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

/** Finds, in a few calls, the tables that are just as they were last seen, and so can do without `rememberStructure`. */
export async function unchangedAmong(session: LaneSession, tables: Table[], source: Source): Promise<Set<Table>> {
  const [{ structures }] = await both(
    source.inspect(tables.map(({ planned }) => planned)),
    session.structures.reloadAll(idsOf(tables)),
  );
  const unchanged = new Set<Table>();
  for (const table of tables) {
    const shaped = await shapedAs(session, table, structures.get(table.planned.source));
    const { columns, followed, primaryKey } = await session.structures.get(table.planned.id);
    const isSame =
      shaped &&
      isSameText([columns, primaryKey], [carriedColumns(shaped.columns), shaped.primaryKey]) &&
      (!followsCatalog(session, table) || isSameText(followed, shaped.columns));
    if (isSame) unchanged.add(table);
  }
  return unchanged;
}

/** A copy reads the source as it is now, so the target must first follow what has changed. Answers its columns, unless it is gone. */
export async function rememberStructure(
  session: LaneSession,
  table: Table,
  source: Source,
  isLacking = false,
): Promise<SourceColumn[] | undefined> {
  const shaped = await inspectShaped(session, table, source);
  if (!shaped) return undefined;
  if (followsCatalog(session, table) && !(await followCatalog(session, table, shaped, isLacking))) return undefined;
  const columns = carriedColumns(shaped.columns);
  await followTold(session, table, { kind: 'columns', columns, primaryKey: shaped.primaryKey });
  return columns;
}

/** Each new connection to a log describes every table again, mostly as it is known. */
export async function tellsNothing(session: LaneSession, id: string, notice: SchemaNotice): Promise<boolean> {
  if (notice.kind !== 'columns') return false;
  const { columns = [], primaryKey } = await session.structures.get(id);
  const told = (column: SourceColumn) => [column.name, column.id, column.type, column.nullable];
  return isSameText([columns.map(told), primaryKey], [notice.columns.map(told), notice.primaryKey ?? primaryKey]);
}

const sourceIn = async ({ services, task }: LaneSession) => (await sourceOf(services, task)) as Source;

/** Where the target follows the catalog, a notice is mostly a reason to look at that, since it may be the older. */
export async function followStructure(session: LaneSession, table: Table, notice: StructureNotice): Promise<void> {
  if (!followsCatalog(session, table)) return followTold(session, table, notice);
  const known = await session.structures.reload(table.planned.id);
  if (notice.kind === 'alter') await followStatement(session, table, notice.changes);
  const isSame =
    notice.kind === 'columns' &&
    known.columns !== undefined &&
    !pairColumns(known.columns, notice.columns).some((pair) => changesOf(pair).length > 0);
  if (!isSame) await rememberStructure(session, table, await sourceIn(session));
  if (notice.kind === 'alter' || !notice.primaryKey) return;
  const { columns = [], changes } = await session.structures.get(table.planned.id);
  const primaryKey = notice.primaryKey.map((name) => (matchColumn(columns, name) ? name : latestName(name, changes)));
  if (primaryKey.every((name) => matchColumn(columns, name)))
    await followTold(
      session,
      table,
      notice.kind === 'key' ? { ...notice, primaryKey } : { ...notice, columns, primaryKey },
    );
}

/** For rows with columns that the target lacks. Fails as `Reshaped` once it has dealt with them, so that the step begins anew. */
export async function meetShapes(session: LaneSession, table: Table, mapper: Mapper, shapes: Shape[]): Promise<false> {
  const { id } = table.planned;
  const unknownIn = (shape: Shape) => mapper.layoutOf(shape).unknown;
  const strange = shapes.filter((shape) => unknownIn(shape).length > 0);
  if (strange.length === 0) return false;
  const before = await session.structures.get(id);
  const unknown = strange.flatMap(unknownIn).filter((name) => !matchColumn(before.followed ?? [], name)?.isUnfit);
  const columns = unknown.length > 0 && (await rememberStructure(session, table, await sourceIn(session), true));
  if (!columns) return false;
  const opened = await openTables(session, [table]);
  const next = opened.mapperOf(table);
  const left = strange.flatMap((shape) => next.layoutOf(shape).unknown);
  if (left.some((name) => !matchColumn(columns, name))) {
    const absent = next.sourceColumns.filter((name) =>
      strange.some((shape) => !next.layoutOf(shape).columns.includes(name)),
    );
    await overtakeShapes(session, table, absent);
    if (!tableIn(session, id)?.record.outdated) return false;
  } else if (left.length === strange.flatMap(unknownIn).length) return false;
  throw new Reshaped();
}
