// The steps of a full sync: empty the target, seed it where rows refer ahead, and copy it page by page.

import { mapAll } from '../../general/concurrency.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { heldPartition } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import { afterCopy, settleSeeded } from '../cascade-steps.ts';
import type { LaneSession } from '../lane/session.ts';
import { emptyTargets } from '../lane/target.ts';
import { healsAfterSync } from '../record/healing.ts';
import { storeOutcome } from '../record/outcome.ts';
import { onlyWritten } from '../rows/settle.ts';
import { blaming } from '../rows/trouble.ts';
import { rememberStructure } from '../structure/schema-changes.ts';
import { copyBag, demandCopyable } from './copy-bag.ts';
import type { Copied } from './copy-verbatim.ts';
import { copyVerbatim } from './copy-verbatim.ts';
import { seed } from './seed.ts';

async function sourceFor({ services, task }: LaneSession): Promise<Source> {
  return (await shapedSource(services, task)) as Source;
}

/** What was held before a resync is older than the rows that it will copy. */
function withoutBacklog({ task }: Lane, table: Table): Delta[] {
  const { backlog, counters } = table.record;
  if (!backlog) return [];
  const partitions = [{ pk: heldPartition(task, table.planned.id), upTo: backlog.last }];
  return [
    ...about(table, { type: 'backlog', backlog: null }, { type: 'count', counts: { held: -counters.held } }),
    ...effected({ type: 'purge-later', garbage: { partitions } }),
  ];
}

async function beginning(session: LaneSession, source: Source, table: Table): Promise<Delta[]> {
  const { task } = session;
  const { planned, record } = table;
  const old = syncProgress(task, table);
  const estimated = await source.estimateRows(planned);
  if (isBag(planned)) demandCopyable(table, estimated);
  await rememberStructure(session, table, source);
  const dropsBacklog = planned.resync !== undefined && !old.hasEmptied;
  const stage = relationsOf(task, planned.id).refersAhead ? 'seed' : 'copy';
  const watermark = (dropsBacklog && record.backlog?.watermark) || old.watermark;
  const progress: SyncProgress = { ...old, stage, hasEmptied: true, estimated, watermark };
  return [
    ...about(
      table,
      { type: 'emptied' },
      { type: 'counts-reset' },
      { type: 'sync', progress },
      logged('INFO', 'The full sync begins'),
    ),
    ...(dropsBacklog ? withoutBacklog(session, table) : []),
  ];
}

/** Tables that refer to each other can only be emptied together. None is, until the source has answered for all. */
export async function emptyForSync(session: LaneSession, tables: Table[]): Promise<void> {
  const source = await sourceFor(session);
  await source.ping();
  const deltas = await mapAll(
    tables,
    (table) => blaming([table.planned.id], () => beginning(session, source, table)),
    2,
  );
  if (setsRowsAside(session.task.definition)) {
    if (await emptyTargets(session, tables)) await session.save(deltas.flat());
  } else
    await appendToLog(session, tables[0] as Table, [{ op: 'truncate' }], {
      acceptedAt: session.now,
      used: deltas[0] as Delta[],
      counted: 0,
    });
}

function afterPage({ task }: Lane, old: SyncProgress, { cursor, count }: Copied): SyncProgress {
  const next = { ...old, run: task.runs, cursor };
  if (old.stage === 'seed') return cursor === null ? { ...next, stage: 'copy' } : next;
  return { ...next, stage: cursor === null ? 'done' : 'copy', copied: old.copied + count };
}

export async function copyPage(session: LaneSession, table: Table): Promise<void> {
  const { task, pagesAhead, now: acceptedAt } = session;
  const { planned } = table;
  const old = syncProgress(task, table);
  if (old.stage === 'done' && (await settleSeeded(session, table))) return;
  if (old.stage === 'done')
    return session.save([
      ...(await afterCopy(session, table)),
      ...about(table, { type: 'synced' }, { type: 'wrote' }),
      ...healsAfterSync(session),
    ]);
  const source = await sourceFor(session);
  if (isBag(planned)) return copyBag(session, source, table);
  const page = await pagesAhead.take(`${planned.id} ${old.cursor}`, () => source.readPage(planned, old.cursor));
  const { shape, count } = page;
  const progressBy = (copied: Copied) => about(table, { type: 'sync', progress: afterPage(session, old, copied) });
  const writesRows = count > 0 && old.stage === 'copy' && setsRowsAside(task.definition);
  const copied = writesRows ? await copyVerbatim(session, source, table, page) : undefined;
  const { cursor } = copied ?? page;
  if (cursor !== null) pagesAhead.start(`${planned.id} ${cursor}`, () => source.readPage(planned, cursor));
  if (copied) return storeOutcome(session, [onlyWritten(table, 'full', copied.count)], progressBy(copied));
  const progress = progressBy(page);
  const changes = () => page.rows().map((values) => ({ op: 'insert' as const, shape, values }));
  if (count > 0 && old.stage === 'seed') await seed(session, source, table, changes());
  if (count === 0 || old.stage === 'seed') return session.save(progress);
  if (!setsRowsAside(task.definition)) return appendToLog(session, table, changes(), { acceptedAt, used: progress });
  await writeRows(session, {
    parts: [{ table, changes: changes() }],
    phase: 'full',
    acceptedAt,
    progress,
    expectsOrphans: true,
  });
}
