// What Rowkeeper does, and tells, when a source table's columns or key change. Every step is safe to repeat.

import { isDeepStrictEqual } from 'node:util';
import { shorten } from '../../general/text.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { TargetFailure } from '../../model/failures.ts';
import { changesBetween, isSameKey, keyAfter } from '../../model/schema/catalogue.ts';
import { changesOf, pairColumns } from '../../model/schema/column-pairs.ts';
import { compareColumns } from '../../model/schema/compare-columns.ts';
import { narrowestAfter, narrowestWith } from '../../model/schema/narrowest.ts';
import { latestName } from '../../model/schema/renames.ts';
import type { ColumnChange, SourceColumn, StructureNotice } from '../../model/schema/structure.ts';
import { carriedColumns } from '../../model/schema/structure.ts';
import { shapeColumns, shapeStructure } from '../../model/shaping/column-rules.ts';
import { afterSeeing } from '../../model/shaping/known-columns.ts';
import { laterExclusion } from '../../model/shaping/stored-changes.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { following } from '../../model/structure/column-changes.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Shape } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import { missingTable } from '../../ports/target.ts';
import { editorOf, sourceOf, targetOf } from '../../store/credentials.ts';
import { learnColumns } from '../../store/known-columns.ts';
import { refusalText } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { openTables } from '../lane/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import { Reshaped } from '../rows/trouble.ts';
import { followCatalog, followStatement, followsCatalog, overtakeShapes } from './follow-columns.ts';
import { type ChangeCause, columnOf, tellOfChange } from './schema-alerts.ts';
import { demandKey } from './source-table.ts';

/** Bounds what one batch of rows with made-up columns can cause. */
const MOST_NEW_COLUMNS = 50;
const MOST_COLUMNS = 4096;

async function alterTarget(
  { services, task }: LaneSession,
  { planned }: Table,
  change: Exclude<ColumnChange, { kind: 'drop' }>,
): Promise<boolean> {
  const editor = await editorOf(services, task);
  const { tables, dialect } = await editor.read([planned.target]);
  const table = tables[planned.target];
  if (!table) throw missingTable(planned.target);
  const alterations = following(table, change, dialect);
  const result = alterations?.length ? await editor.alter(alterations, dialect) : undefined;
  if (result?.kind === 'refused') throw new TargetFailure('unavailable', refusalText(result));
  return alterations !== undefined;
}

async function carryOut(session: LaneSession, table: Table, change: ColumnChange): Promise<ChangeCause['result']> {
  const { definition } = session.task;
  if (definition.schemaChanges === 'notify' || change.kind === 'drop' || !setsRowsAside(definition)) return 'left';
  if (!(await alterTarget(session, table, change))) return 'unfit';
  if (change.kind === 'rename' && change.type)
    await alterTarget(session, table, {
      kind: 'retype',
      column: { name: change.to, type: change.type, nullable: true },
    });
  return 'applied';
}

/** Of the columns that an earlier writer was adding, those that the target got. The rest come again with their rows. */
async function alreadyAdded({ services, task }: LaneSession, { planned }: Table, adding: SourceColumn[] = []) {
  const target = await targetOf(services, task);
  if (adding.length === 0 || target.kind === 'log') return [];
  const held = (await target.describe([planned.target])).get(planned.target)?.columns ?? [];
  return adding.filter(({ name }) => matchColumn(held, name));
}

/** For columns that rows bring and the target lacks. Answers whether any was added. */
export async function admitColumns(session: LaneSession, table: Table, unknown: SourceColumn[]): Promise<boolean> {
  const { planned } = table;
  const isApplying = session.task.definition.schemaChanges !== 'notify';
  if (unknown.length === 0 && !(isApplying && (await session.structures.get(planned.id)).adding)) return false;
  let known = await session.structures.reload(planned.id);
  const columns = [
    ...new Map(
      [...(await alreadyAdded(session, table, known.adding)), ...unknown].map((column) => [column.name, column]),
    ).values(),
  ]
    .slice(0, MOST_NEW_COLUMNS)
    .map(({ name, type }) => ({
      name: shorten(name, 255),
      type: type ?? known.columns?.find((column) => column.name === name)?.type,
      nullable: true,
    }));
  const told = new Set(known.told);
  // Once the target has a column, no row shows it as new, so a crash between adding it and alerting would lose the alert.
  const noted = new Set([...told, ...(known.adding ?? []).map(({ name }) => name)]);
  if (isApplying && columns.some(({ name }) => !noted.has(name))) {
    await session.structures.store(planned.id, { ...known, adding: columns });
    known = await session.structures.reload(planned.id);
  }
  let isAltered = false;
  for (const column of columns) {
    const result = await carryOut(session, table, { kind: 'add', column });
    if (!told.has(column.name))
      await tellOfChange(session, table, known.revision, { change: { kind: 'add', column }, result });
    told.add(column.name);
    isAltered ||= result === 'applied';
  }
  if (told.size > known.told.length || known.adding)
    await session.structures.store(planned.id, { ...known, told: [...told], adding: undefined });
  return isAltered;
}

/** Without a database source, the types that come with rows are all that tells how wide its columns have been. */
export async function noteTypes({ structures }: LaneSession, { planned }: Table, shapes: Shape[]): Promise<void> {
  const typed = shapes.flatMap(({ columns, types }) =>
    types ? columns.map((name, at) => ({ name, type: types[at] ?? undefined })) : [],
  );
  if (typed.length === 0) return;
  const { narrowest } = await structures.get(planned.id);
  if (narrowest.length >= MOST_COLUMNS || narrowestWith(narrowest, typed) === narrowest) return;
  const known = await structures.reload(planned.id);
  await structures.store(planned.id, { ...known, narrowest: narrowestWith(known.narrowest, typed) });
}

async function followTold(session: LaneSession, table: Table, notice: StructureNotice): Promise<void> {
  const { planned } = table;
  const known = await session.structures.reload(planned.id);
  // A column that has been renamed since comes without its id and type.
  const completed = (column: SourceColumn) => ({
    ...known.columns?.find(({ name }) => name === column.name),
    ...column,
  });
  const columns = notice.kind === 'columns' ? notice.columns.map(completed) : known.columns;
  // A column that has been left out since it was seen was not dropped.
  const before = known.columns && shapeColumns(laterExclusion(planned), known.columns);
  const seen = notice.kind === 'columns' ? compareColumns(before ?? notice.columns, notice.columns) : [];
  const changes = notice.kind === 'alter' ? notice.changes : seen;
  const told = new Set(known.told);
  for (const change of changes) {
    const result = await carryOut(session, table, change);
    if (change.kind !== 'add' || !told.has(change.column.name))
      await tellOfChange(session, table, known.revision, { change, result });
    if (change.kind !== 'retype') told[change.kind === 'drop' ? 'delete' : 'add'](columnOf(change));
  }
  // After the columns, since the target may need a new one for the new key.
  const renames = notice.kind === 'alter' ? changes : changesBetween(known.columns ?? [], columns ?? []);
  const oldKey = known.primaryKey && keyAfter(known.primaryKey, renames);
  const primaryKey = (notice.kind !== 'alter' && notice.primaryKey) || oldKey;
  if (primaryKey && (oldKey ? !isSameKey(oldKey, primaryKey) : notice.kind === 'key'))
    await demandKey(session, table, oldKey, primaryKey);
  const isSame =
    changes.length === 0 &&
    JSON.stringify(columns?.map(({ type }) => type?.collation)) ===
      JSON.stringify(known.columns?.map(({ type }) => type?.collation));
  if (isSame && isDeepStrictEqual(primaryKey, known.primaryKey)) return;
  await session.structures.store(planned.id, {
    ...known,
    columns,
    followed: followsCatalog(session, table) ? known.followed : undefined,
    primaryKey,
    told: [...told],
    changes: [...(known.changes ?? []), ...changes],
    narrowest: changes.reduce(narrowestAfter, known.narrowest),
  });
}

/** The source table as it is now, in the target's names. */
export async function inspectShaped({ services, task }: LaneSession, { planned }: Table, source: Source) {
  const structure = (await source.inspect([planned])).structures.get(planned.source);
  if (!structure) return undefined;
  const ruled = hasRules(planned)
    ? await learnColumns(services, task, planned, (known) => afterSeeing(known, structure.columns))
    : planned;
  return { ...shapeStructure(ruled, structure), names: structure.columns.map(({ name }) => name) };
}

/** A copy reads the source as it is now, so the target must first follow what has changed. Answers its columns. */
export async function rememberStructure(
  session: LaneSession,
  table: Table,
  source: Source,
  isLacking = false,
): Promise<SourceColumn[] | undefined> {
  const shaped = await inspectShaped(session, table, source);
  if (!shaped) return undefined;
  if (followsCatalog(session, table)) await followCatalog(session, table, shaped, isLacking);
  const columns = carriedColumns(shaped.columns);
  await followTold(session, table, { kind: 'columns', columns, primaryKey: shaped.primaryKey });
  return columns;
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
