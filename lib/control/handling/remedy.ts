// The statement that would let the target take a group of dirty rows.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { TargetFailure } from '../../model/failures.ts';
import type { SourceFacts } from '../../model/schema/remedies.ts';
import { alterationsFor } from '../../model/schema/remedies.ts';
import type { SourceColumn } from '../../model/schema/structure.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { CauseCount, Table } from '../../model/state/table.ts';
import { dirtyPartition } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import type { DatabaseTarget } from '../../ports/target.ts';
import { targetOf } from '../../store/credentials.ts';
import type { DirtyItem } from '../../store/dirty-rows.ts';
import { changeOf, dirtyPages } from '../../store/dirty-rows.ts';
import { loadStructure } from '../../store/structures.ts';

export interface Remedy {
  /** The length that a text was too long for. */
  limit?: number;
  remedy?: string;
}

const MOST_SAMPLED = 500;

/** A pushed row is all that tells of its columns and their types. The newest rows come first. */
async function columnsOfDirtyRows(services: Services, task: Task, { planned, record }: Table): Promise<SourceColumn[]> {
  const { value: items = [] } = await dirtyPages(services, dirtyPartition(task, record), {
    limit: MOST_SAMPLED,
  }).next();
  // A large row's body is an object of its own, and not worth fetching.
  const small = (items as DirtyItem[]).filter(({ blob }) => !blob).sort((a, b) => b.sequence - a.sequence);
  const changes = await mapAll(small, (item) => changeOf(services, item, planned));
  const columns = changes.flatMap((change) =>
    change.op === 'insert' || change.op === 'update'
      ? change.shape.columns.map((name, at) => ({ name, type: change.shape.types?.[at] ?? undefined, nullable: true }))
      : [],
  );
  return [...groupBy(columns, ({ name }) => name).values()].map(
    (all) => all.find(({ type }) => type) ?? (all[0] as SourceColumn),
  );
}

async function factsOf(services: Services, task: Task, table: Table): Promise<SourceFacts> {
  const { columns = [], changes = [] } = await loadStructure(services, task, table.planned.id);
  return { columns: [...columns, ...(await columnsOfDirtyRows(services, task, table))], changes };
}

async function remedyFor(
  target: DatabaseTarget,
  { name, columns }: TableDescription,
  counted: CauseCount,
  facts: SourceFacts,
): Promise<Remedy> {
  const alterations = alterationsFor(columns, counted, facts);
  const type = counted.cause === 'too-long' ? matchColumn(columns, counted.column ?? '')?.type : undefined;
  return {
    limit: type?.kind === 'text' ? type.length : undefined,
    remedy: alterations.length > 0 ? await target.sqlToAlter(name, alterations) : undefined,
  };
}

/** For the tables' own counts. A target that does not answer leaves them without, since the counts matter most then. */
export async function remediesFor(
  services: Services,
  task: Task,
  wanted: { table: Table; counted: CauseCount }[],
): Promise<Map<CauseCount, Remedy>> {
  const remedies = new Map<CauseCount, Remedy>();
  const byTable = groupBy(
    wanted.filter(({ counted }) => counted.column !== null),
    ({ table }) => table,
  );
  if (byTable.size === 0) return remedies;
  try {
    const target = await targetOf(services, task);
    if (target.kind !== 'database') return remedies;
    const described = await target.describe([...byTable.keys()].map(({ planned }) => planned.target));
    await mapAll([...byTable], async ([table, causes]) => {
      const description = described.get(table.planned.target);
      if (!description) return;
      const facts = await factsOf(services, task, table);
      for (const { counted } of causes) remedies.set(counted, await remedyFor(target, description, counted, facts));
    });
  } catch (error) {
    if (!(error instanceof TargetFailure)) throw error;
  }
  return remedies;
}
