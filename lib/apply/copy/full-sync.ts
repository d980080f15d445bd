// Copies a table page by page.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { about } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { sourceFor } from '../lane/source.ts';
import { storeOutcome } from '../record/outcome.ts';
import { onlyWritten } from '../rows/settle.ts';
import { copyBag } from './copy-bag.ts';
import type { Copied } from './copy-verbatim.ts';
import { copyVerbatim } from './copy-verbatim.ts';

export function afterPage({ task }: Lane, old: SyncProgress, { cursor, count }: Copied): SyncProgress {
  return { ...old, run: task.runs, cursor, stage: cursor === null ? 'done' : 'copy', copied: old.copied + count };
}

export async function copyPage(session: LaneSession, table: Table): Promise<void> {
  const { task, pagesAhead, now: acceptedAt } = session;
  const { planned } = table;
  const old = syncProgress(task, table);
  const source = await sourceFor(session);
  if (isBag(planned)) return copyBag(session, source, table);
  const page = await pagesAhead.take(`${planned.id} ${old.cursor}`, () => source.readPage(planned, old.cursor));
  const { shape, count } = page;
  const progressBy = (copied: Copied) => about(table, { type: 'sync', progress: afterPage(session, old, copied) });
  const writesRows = count > 0 && setsRowsAside(task.definition);
  const copied = writesRows ? await copyVerbatim(session, source, table, page) : undefined;
  const { cursor } = copied ?? page;
  if (cursor !== null) pagesAhead.start(`${planned.id} ${cursor}`, () => source.readPage(planned, cursor));
  if (copied) return storeOutcome(session, [onlyWritten(table, 'full', copied.count)], progressBy(copied));
  const progress = progressBy(page);
  const changes = () => page.rows().map((values) => ({ op: 'insert' as const, shape, values }));
  if (count === 0) return session.save(progress);
  if (!setsRowsAside(task.definition)) return appendToLog(session, table, changes(), { acceptedAt, used: progress });
  await writeRows(session, {
    parts: [{ table, changes: changes() }],
    phase: 'full',
    progress,
    expectsOrphans: true,
  });
}
