// What two looks at one table come to.

import { listed } from '../../general/text.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { CatalogueEntry, Partition, PartitionWrite } from '../../model/schema/catalogue.ts';
import {
  filledColumns,
  hasNewKey,
  heirsOutside,
  lastingPartitions,
  partitionChanges,
  strayHeir,
} from '../../model/schema/catalogue.ts';
import { isAltered, pairColumns } from '../../model/schema/column-pairs.ts';
import type { SchemaNotice } from '../../model/schema/structure.ts';
import { shapeNotice } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { drifted, missedChanges, partitionsGone, REPLACED, UNSENT_WHILE_AWAY } from '../../model/state/gaps.ts';
import { awaitsEmptying, awaitsFinalCopy, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Source } from '../../ports/source.ts';
import type { Finding, LastLook, SeenTable } from '../../store/catalogue.ts';
import { undoneBetween, wasPutBack } from './undone.ts';

export interface Comparison {
  task: Task;
  source: Source;
  last: Pick<LastLook, 'at' | 'mark' | 'emptied'>;
  table: Table;
  /** Of all the task's tables, since the last look. */
  writes: PartitionWrite[];
}

type Found = SchemaNotice | TableDelta;

const UNFOLLOWED = 'The table was not in the publication for a time, so changes were missed. Repair or resync it.';

const drift = (reason: string): SchemaNotice => ({ kind: 'drift', reason });
const namesOf = (partitions: Partition[]) => listed(partitions.map(({ name }) => name));

async function filtered(
  partitions: Partition[],
  test: (partition: Partition) => Promise<boolean>,
): Promise<Partition[]> {
  const kept: Partition[] = [];
  for (const partition of partitions) if (await test(partition)) kept.push(partition);
  return kept;
}

/** Partitions that had rows while the slot did not follow them, and so may have had updates and deletes that it missed. */
async function ofLatePartitions(
  { source, table }: Comparison,
  before: CatalogueEntry,
  after: CatalogueEntry,
): Promise<SchemaNotice[]> {
  const { added } = partitionChanges(before, after);
  const returned = lastingPartitions(before, after).flatMap(([old, now]) => (wasPutBack(old, now) ? now : []));
  const joined = (after.partitions ?? []).filter(
    (one) => one.isUnfollowed || returned.includes(one) || (one.membership && added.includes(one)),
  );
  const late = await filtered(joined, async (one) => (await source.hasHeldRows?.(one)) ?? true);
  if (late.length === 0) return [];
  const reason = `The partition ${namesOf(late)} had rows while its updates and deletes were not published`;
  // A refresh empties a bag first, but leaves a keyed table the rows that were deleted.
  return [isBag(table.planned) ? { kind: 'refresh', reason } : drift(`${reason}.`)];
}

async function ofPartitions(
  { source, last, table }: Comparison,
  before: CatalogueEntry,
  after: CatalogueEntry,
): Promise<SchemaNotice[]> {
  const { added, removed, restored } = partitionChanges(before, after);
  const attached = await filtered(added, async (one) => (await source.broughtRows?.(one)) ?? true);
  const truncated = await filtered(restored, async (one) => !(last.mark && (await source.keptRows?.(one, last.mark))));
  const found: SchemaNotice[] = [];
  if (attached.length > 0) found.push({ kind: 'refresh', reason: `Attaching ${namesOf(attached)} brought rows` });
  if (removed.length > 0) found.push(drift(partitionsGone(removed.map(({ name }) => name))));
  if (truncated.length === 0) return found;
  const reason = `The partition ${namesOf(truncated)} was truncated at the source. The target keeps its rows.`;
  // Truncating the table itself looks the same, and comes as a change.
  const isWhole =
    restored.length + added.length === after.partitions?.length &&
    new Set(restored.map(({ storedBy }) => storedBy)).size === 1;
  const since = last.emptied ? (last.emptied[table.planned.id] ?? 0) + 1 : last.at;
  return [...found, { kind: 'drift', reason, unlessEmptiedSince: isWhole ? since : undefined }];
}

function ofValues(before: CatalogueEntry, after: CatalogueEntry): SchemaNotice[] {
  const columns = filledColumns(before, after);
  return columns.length > 0 ? [{ kind: 'refresh', reason: 'ALTER TABLE gave rows new values', columns }] : [];
}

async function ofAlterations(
  comparison: Comparison,
  before: CatalogueEntry,
  after: CatalogueEntry,
): Promise<SchemaNotice[]> {
  const { task, table } = comparison;
  // A copy that is still to begin will have all that this look has seen, but older changes bring old values back.
  if (awaitsEmptying(table))
    return awaitsFinalCopy(table) || before.identity !== after.identity ? [] : ofValues(before, after);
  const found: SchemaNotice[] = [];
  const isRekeyed = hasNewKey(before, after);
  if (isRekeyed) found.push({ kind: 'key', primaryKey: after.primaryKey });
  // A log tells of a new primary key ahead of its first row. A producer's rows may have been written already.
  if (after.keyProblem && !before.keyProblem && !(isRekeyed && readsLog(task.definition)))
    found.push(drift(after.keyProblem));
  // No row may follow that would tell of it.
  if (pairColumns(before.columns, after.columns).some(isAltered)) found.push({ kind: 'altered' });
  found.push(...ofValues(before, after));
  const heirs = heirsOutside(after.heirs, task.tables).filter((heir) => !before.heirs?.includes(heir));
  found.push(...heirs.map((heir) => drift(strayHeir(table.planned.source, heir))));
  found.push(...(await ofLatePartitions(comparison, before, after)));
  found.push(...(await undoneBetween(comparison.source, comparison.writes, before, after)));
  return [...found, ...(await ofPartitions(comparison, before, after))];
}

/** What depends on how the table stands, and is found again until it has had its effect. */
function ofStanding({ task, table: { record } }: Comparison, after: CatalogueEntry | undefined): Found[] {
  const isWriting = task.status === 'running' && record.mode === 'working' && !record.backlog;
  if (!after) return isWriting ? [{ kind: 'absent' }] : [];
  const putOff: Found[] = [
    ...(record.needsLook ? [{ kind: 'altered' } as const] : []),
    ...(record.awaitedColumns ? [{ kind: 'refresh', reason: 'ALTER TABLE gave rows new values' } as const] : []),
  ];
  if (record.error?.on !== 'absent') return isWriting ? putOff : [];
  if (readsLog(task.definition)) return [{ type: 'regained-name' }];
  return [
    { type: 'regained-name' },
    drifted(UNSENT_WHILE_AWAY),
    { kind: 'refresh', reason: 'Rows may have changed under another name' },
  ];
}

function gapOf({ table }: Comparison, before: SeenTable | undefined, after: CatalogueEntry): string | undefined {
  if (after.obstacle) return `Rowkeeper has stopped following the table. ${after.obstacle} Then repair or resync it.`;
  if (awaitsEmptying(table)) return undefined;
  if (before && before.identity !== after.identity) return REPLACED;
  // One that is only joining has missed nothing.
  const hasBegun = before !== undefined || table.record.syncedFor > 0 || table.record.counters.read > 0;
  return before?.isUnfollowed || wasPutBack(before, after) || (after.isUnfollowed && hasBegun) ? UNFOLLOWED : undefined;
}

/** Drift shows at once, unless the end of a copy that began too early for it would clear it again. */
function findingOf(table: Table, found: Found): Finding {
  const { id } = table.planned;
  if (!('kind' in found)) return { table: id, deltas: [found] };
  const isPlainDrift = found.kind === 'drift' && found.unlessEmptiedSince === undefined && !needsSync(table);
  return isPlainDrift ? { table: id, deltas: [drifted(found.reason)] } : { table: id, notice: found };
}

export async function findingsOf(
  comparison: Comparison,
  before: SeenTable | undefined,
  after: CatalogueEntry | undefined,
): Promise<Finding[]> {
  const { table } = comparison;
  const gap = after && gapOf(comparison, before, after);
  const isKnown = after?.obstacle !== undefined && table.record.error?.message === gap;
  if (gap) return isKnown ? [] : [{ table: table.planned.id, deltas: missedChanges(gap) }];
  const altered = before && after ? await ofAlterations(comparison, before, after) : [];
  const shaped = altered.map((one) => shapeNotice(table.planned, one));
  return [...ofStanding(comparison, after), ...shaped].map((found) => findingOf(table, found));
}
