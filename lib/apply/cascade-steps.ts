// What the cascades that a log leaves out need, apart from the writing of rows.

import { isDeepStrictEqual } from 'node:util';
import type { SourceTransaction } from '../model/changes/change.ts';
import { setsRowsAside } from '../model/definition/definition.ts';
import { Overtaken } from '../model/failures.ts';
import { hidesCascades, relationsOf } from '../model/relations/relations.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import type { Delta } from '../model/state/deltas.ts';
import { about } from '../model/state/deltas.ts';
import { needsSync } from '../model/state/sync.ts';
import type { Table } from '../model/state/table.ts';
import type { Source } from '../ports/source.ts';
import { sourceOf } from '../store/credentials.ts';
import { refreshRelations } from '../store/relations.ts';
import { nextSeededKeys } from '../store/seeded-keys.ts';
import { shapedSource } from '../store/shaped-source.ts';
import { Cascades } from './cascades/cascades.ts';
import type { LaneSession } from './lane/session.ts';
import { openTables, repeatably } from './lane/target.ts';
import type { Mapper } from './rows/mapping.ts';

type Work = (cascades: Cascades, mapper: Mapper) => Promise<void>;

/** The source says what has become of each row, so the work can be done twice. */
async function askingSource(session: LaneSession, table: Table, work: Work): Promise<Delta[]> {
  const tables = await openTables(session, [table]);
  const source = (await shapedSource(session.services, session.task)) as Source;
  const deltas = await repeatably(session, async (transaction) => {
    const cascades = new Cascades(session, tables, transaction, source, true);
    await work(cascades, tables.mapperOf(table));
    return cascades.deltas();
  });
  return deltas ?? [];
}

/**
 * A copy lacks the rows that a cascade took before it came to them, so that cascade, once it is replayed, would not
 * find their children. A child that is copied afterwards has none of those.
 */
async function settleOrphans(session: LaneSession, table: Table): Promise<Delta[]> {
  const keysOf = ({ planned }: Table) => relationsOf(session.task, planned.id).sourceKeys;
  const isCopiedChild = (other: Table) =>
    (other === table || !needsSync(other)) && keysOf(other).some(({ parent }) => parent === table.planned.id);
  if (!session.tables.some(isCopiedChild)) return [];
  return askingSource(session, table, (cascades, mapper) => cascades.settleOrphansOf(mapper));
}

/**
 * A seeded row lacks its references. If a cascade took it before the second pass, neither that pass nor the cascade's
 * replay finds it. Answers false when no page of such rows is left to look at.
 */
export async function settleSeeded(session: LaneSession, table: Table): Promise<boolean> {
  const { services, task } = session;
  const page = hidesCascades(task.definition) && (await nextSeededKeys(services, task, table.planned.id));
  if (!page) return false;
  await session.save(await askingSource(session, table, (cascades, mapper) => cascades.removeLost(mapper, page.keys)));
  await services.blobs.remove([page.blob]);
  return true;
}

export async function afterCopy(session: LaneSession, table: Table): Promise<Delta[]> {
  const { services, task } = session;
  if (!hidesCascades(task.definition) || !setsRowsAside(task.definition)) return [];
  const settled = await settleOrphans(session, table);
  const mark = await (await sourceOf(services, task))?.capture([]);
  return [...settled, ...(mark ? about(table, { type: 'read-source', mark }) : [])];
}

/** Whether rows of the lane were read from the source after this transaction. */
export async function isOlderThanRows({ services, task, tables }: LaneSession, transaction: SourceTransaction) {
  const source = await sourceOf(services, task);
  return tables.some(
    (table) => needsSync(table) || (table.record.readAt && source?.snapshotSaw?.(table.record.readAt, transaction)),
  );
}

export async function followCascade(
  session: LaneSession,
  table: Table,
  { key, rows }: Extract<SchemaNotice, { kind: 'cascaded' }>,
): Promise<void> {
  const deltas = await askingSource(session, table, (cascades, mapper) => cascades.followOutside(mapper, key, rows));
  if (deltas.length > 0) await session.save(deltas);
}

/** Fails as `Overtaken` if they have changed, since the table may belong to another lane now. */
export async function followForeignKeys(session: LaneSession): Promise<void> {
  const { relations } = session.task.plan;
  await refreshRelations(session.services, session.task);
  await session.refreshTask();
  if (!isDeepStrictEqual(session.task.plan.relations, relations)) throw new Overtaken();
}
