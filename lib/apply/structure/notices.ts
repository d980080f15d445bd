// What a notice from the source comes to for its table.

import { isDeepStrictEqual } from 'node:util';
import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { hasDatabaseSource, omitsCascades } from '../../model/definition/feed.ts';
import { Overtaken } from '../../model/failures.ts';
import type { AddedKey } from '../../model/schema/foreign-keys.ts';
import type { SchemaNotice } from '../../model/schema/structure.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { logged } from '../../model/state/deltas.ts';
import { drifted } from '../../model/state/gaps.ts';
import { tableIn } from '../../model/state/lane.ts';
import { isCopiedAnew } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Source } from '../../ports/source.ts';
import { sourceOf, targetOf } from '../../store/credentials.ts';
import { refreshRelations } from '../../store/relations.ts';
import type { LaneSession } from '../lane/session.ts';
import { compareNow } from './alter-columns.ts';
import { changedColumns } from './changed-columns.ts';
import { followsCatalog } from './follow-columns.ts';
import { followStructure, rememberStructure } from './source-structure.ts';

import { followName, writtenKey } from './source-table.ts';

type Alter = Extract<SchemaNotice, { kind: 'alter' }>;
type Refresh = Extract<SchemaNotice, { kind: 'refresh' }>;

const RELOADED = 'DMS is loading the table again, or has dropped it. The target keeps rows that the source has lost.';

async function targetColumns({ services, task }: LaneSession, { planned }: Table) {
  const target = await targetOf(services, task);
  return target.kind === 'database'
    ? (await target.describe([planned.target])).get(planned.target)?.columns
    : undefined;
}

/** Of these columns, those that the target computes by another expression than the source, or alone. */
async function miscomputed(session: LaneSession, table: Table, names: string[]): Promise<string[]> {
  if (names.length === 0) return [];
  const { differences } = await compareNow(session, [table]);
  const own = differences.filter(({ target, kind }) => target === table.planned.target && kind === 'generated');
  return names.filter((name) => matchColumn(own, name));
}

async function refresh(session: LaneSession, table: Table, notice: Refresh): Promise<TableDelta[]> {
  const { services, task } = session;
  const { planned, record } = table;
  const changed = await changedColumns(session, table, notice);
  if (changed?.length === 0 && !notice.refilters) return [];
  const source = await sourceOf(services, task);
  const unrefreshed = drifted(`${notice.reason}, and no change says which.`);
  if (!source) return [unrefreshed];
  const columns = await rememberStructure(session, table, source);
  const isUncopiable = isBag(planned) && !isCopiedAnew(task, table);
  // A refresh deletes nothing, so a row stays under its old key, and stays when it has ceased to meet the filter.
  const isRekeyed = changed?.some((name) => writtenKey(table).some((key) => key.toLowerCase() === name.toLowerCase()));
  const held = await targetColumns(session, table);
  const doubt: TableDelta = held ? { type: 'verify-due', isDue: true } : unrefreshed;
  const ofRows = isRekeyed || notice.refilters ? [doubt] : [];
  // A later statement has renamed the table. The watch asks again once the task has its new name.
  if (!columns)
    return isUncopiable
      ? [unrefreshed]
      : [...ofRows, { type: 'refresh-later', columns: unique([...(record.awaitedColumns ?? []), ...(changed ?? [])]) }];
  const computed = held?.filter((one) => one.computed) ?? [];
  const suspects = (changed ?? record.awaitedColumns ?? []).filter((name) => matchColumn(computed, name));
  const stale = await miscomputed(session, table, suspects);
  const told = stale.length > 0 ? [drifted(`The target computes ${listed(stale)} otherwise than the source.`)] : [];
  const carried = changed?.flatMap((name) => matchColumn(columns, name)?.name ?? []);
  // The log has none of their values, and neither would a refresh.
  if (carried?.length === 0 && !notice.refilters) return told;
  if (isUncopiable) return [unrefreshed];
  // Every row would be dirty.
  const missing = held ? columns.map(({ name }) => name).filter((name) => !matchColumn(held, name)) : [];
  // One that only the target still computes would not take its values.
  const lacking = [...missing, ...stale.filter((name) => columns.some((one) => one.name === name && !one.generated))];
  const doubts = [...told, ...ofRows];
  // Following the columns has brought a refresh of its own, and a large table is not copied twice.
  const { followed = [] } = await session.structures.get(planned.id);
  if (tableIn(session, planned.id)?.record.outdated) return doubts;
  if (carried?.length && carried.every((name) => matchColumn(followed, name)?.isRefreshed)) return doubts;
  if (lacking.length === 0)
    return [...doubts, { type: 'refresh' }, logged('INFO', `Refreshing the rows. ${notice.reason}`)];
  if (lacking.join() === record.awaitedColumns?.join()) return doubts;
  return [
    ...doubts,
    { type: 'refresh-later', columns: lacking },
    logged('WARN', `${notice.reason}. They are refreshed once the target has ${listed(lacking)}`),
  ];
}

/** A copy that came after a rename has given the target the new name too, and rows from before it have filled only the old. */
async function alter(session: LaneSession, table: Table, notice: Alter): Promise<TableDelta[]> {
  await followStructure(session, table, notice);
  // Any outcome has the notice taken at once, and a swap of names must not be made twice.
  if (followsCatalog(session, table)) return [logged('INFO', "The target's columns followed the source")];
  const renames = notice.changes.filter((change) => change.kind === 'rename');
  if (renames.length === 0 || !omitsCascades(session.task.definition)) return [];
  const held = await targetColumns(session, table);
  const split = renames.filter(
    ({ from, to }) =>
      from.toLowerCase() !== to.toLowerCase() && [from, to].every((name) => matchColumn(held ?? [], name)),
  );
  if (split.length === 0) return [];
  return refresh(session, table, {
    kind: 'refresh',
    reason: 'A column was renamed',
    columns: split.map(({ to }) => to),
  });
}

/** If a later statement has renamed the table, no row may ever tell of its columns, so the watch asks again. */
async function lookAtColumns(session: LaneSession, table: Table): Promise<TableDelta[]> {
  const source = await sourceOf(session.services, session.task);
  const isDue = source !== undefined && !(await rememberStructure(session, table, source));
  return isDue === Boolean(table.record.needsLook) ? [] : [{ type: 'look-due', isDue }];
}

/** Fails as `Overtaken` if they have changed, since the table may belong to another lane now. */
async function followForeignKeys(session: LaneSession, added?: AddedKey[]): Promise<void> {
  const { relations } = session.task.plan;
  await refreshRelations(session.services, session.task, { added });
  await session.refreshTask();
  if (!isDeepStrictEqual(session.task.plan.relations, relations)) throw new Overtaken();
}

/** A table that is swapped in has other columns as a rule, which its repair needs, and may have other foreign keys. */
async function meetSuccessor(session: LaneSession, table: Table): Promise<void> {
  await followForeignKeys(session);
  await rememberStructure(session, table, (await sourceOf(session.services, session.task)) as Source);
}

/** The tool's copy has foreign keys of its own, and silently lacks the rows that a new unique key refused. */
async function followSwap(session: LaneSession, table: Table, notices: SchemaNotice[]): Promise<TableDelta[]> {
  const suspect = { kind: 'suspect', reason: 'An online schema change has copied the source table.' } as const;
  const deltas: TableDelta[] = [];
  if (hasDatabaseSource(session.task.definition)) await followForeignKeys(session);
  for (const notice of [...notices, { kind: 'altered' } as const, suspect])
    deltas.push(...(await applyNotice(session, table, notice)));
  return deltas;
}

export async function applyNotice(session: LaneSession, table: Table, notice: SchemaNotice): Promise<TableDelta[]> {
  const { counters, emptiedAt = 0 } = table.record;
  switch (notice.kind) {
    case 'columns':
    case 'key':
      await followStructure(session, table, notice);
      return [];
    case 'alter':
      return alter(session, table, notice);
    case 'refresh':
      return refresh(session, table, notice);
    case 'drift':
      return emptiedAt >= (notice.unlessEmptiedSince ?? Number.POSITIVE_INFINITY) ? [] : [drifted(notice.reason)];
    case 'suspect':
      return hasDatabaseSource(session.task.definition) && (await targetColumns(session, table))
        ? [{ type: 'verify-due', isDue: true }, logged('INFO', `A verify follows. ${notice.reason}`)]
        : [drifted(notice.reason)];
    case 'foreign-keys':
      await followForeignKeys(session, notice.added);
      return [];
    case 'swapped':
      return followSwap(session, table, notice.notices);
    case 'copy':
      return [];
    case 'cascaded':
      // It is followed along with the rows around it.
      return [];
    case 'altered':
      return lookAtColumns(session, table);
    case 'reloaded':
      // Its first load begins the same way.
      return counters.read > 0 ? [drifted(RELOADED)] : [];
    default:
      if (notice.kind === 'replaced' && omitsCascades(session.task.definition)) await meetSuccessor(session, table);
      return followName(session, table, notice);
  }
}
