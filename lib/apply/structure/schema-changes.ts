// What Rowkeeper does, and tells, when a source table's columns or key change. Every step is safe to repeat.

import { isDeepStrictEqual } from 'node:util';
import { shorten } from '../../general/text.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { TargetFailure } from '../../model/failures.ts';
import { changesBetween, isSameKey, keyAfter } from '../../model/schema/catalogue.ts';
import { compareColumns } from '../../model/schema/compare-columns.ts';
import { narrowestAfter, narrowestWith } from '../../model/schema/narrowest.ts';
import type { ColumnChange, SourceColumn, StructureNotice } from '../../model/schema/structure.ts';
import { shapeColumns } from '../../model/shaping/column-rules.ts';
import { laterExclusion } from '../../model/shaping/stored-changes.ts';
import type { Table } from '../../model/state/table.ts';
import { following } from '../../model/structure/column-changes.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Shape } from '../../model/values/image.ts';
import { missingTable } from '../../ports/target.ts';
import { editorOf, targetOf } from '../../store/credentials.ts';
import { refusalText } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { followsCatalog } from './follow-columns.ts';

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

/** Takes a notice at its word, and only ever makes room at the target. */
export async function followTold(session: LaneSession, table: Table, notice: StructureNotice): Promise<void> {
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
