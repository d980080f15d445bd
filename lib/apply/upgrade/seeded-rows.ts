// A full sync of stored format 2 first wrote rows without their references, and kept their keys. If a cascade that the
// feed leaves out has taken such a row since, neither the copy nor that cascade finds it.

import { mapAll } from '../../general/concurrency.ts';
import { omitsCascades } from '../../model/definition/feed.ts';
import { deserialize } from '../../model/migrations/migrations.ts';
import type { Table } from '../../model/state/table.ts';
import { tablePrefix } from '../../model/state/table.ts';
import type { Value } from '../../model/values/image.ts';
import { DoubtNotes } from '../lane/doubt-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import { openTables } from '../lane/target.ts';

/** Puts one page of them in doubt. Answers false when none is left. */
export async function doubtSeededRows(session: LaneSession, tables: Table[]): Promise<boolean> {
  const { task, services } = session;
  const firsts = await mapAll(omitsCascades(task.definition) ? tables : [], async (table) => {
    const [page] = await services.blobs.list(`${tablePrefix(task, table.planned.id)}seeded/`);
    return page ? [{ table, page }] : [];
  });
  const [first] = firsts.flat();
  const bytes = first && (await services.blobs.get(first.page));
  if (!bytes) return false;
  const { table, page } = first;
  const { id } = table.planned;
  const { keyColumns, member } = (await openTables(session, [table])).mapperOf(table);
  const notes = new DoubtNotes(session);
  for (const key of deserialize<{ keys: Value[][] }>(bytes.toString()).keys)
    notes.doubt(id, keyColumns, key.slice(member.length), true);
  await session.save(await notes.deltas());
  await services.blobs.remove([page]);
  return true;
}
