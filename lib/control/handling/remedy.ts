// The statement that would let the target take a group of dirty rows.

import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { TargetFailure } from '../../model/failures.ts';
import type { SourceColumn } from '../../model/schema/structure.ts';
import type { CauseCount, Table } from '../../model/state/table.ts';
import { dirtyPartition } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { reconciled } from '../../model/structure/offered.ts';
import type { SourceFacts } from '../../model/structure/remedies.ts';
import { alterationsFor } from '../../model/structure/remedies.ts';
import type { TableStructure } from '../../model/structure/structure.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import { revealed } from '../../store/credentials.ts';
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

function limitOf({ columns }: TableStructure, { cause, column }: CauseCount): number | undefined {
  const type = cause === 'too-long' ? matchColumn(columns, column ?? '')?.type : undefined;
  return type?.kind === 'text' ? type.length : undefined;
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
  const { target } = await revealed(services, task);
  if (target.type === 'hive') return remedies;
  try {
    const editor = await services.targetStructure(target);
    const { tables, dialect } = await editor.read(unique([...byTable.keys()].map(({ planned }) => planned.target)));
    const offers = await mapAll([...byTable], async ([table, causes]) => {
      const actual = tables[table.planned.target];
      if (!actual) return [];
      const facts = await factsOf(services, task, table);
      return causes.map(({ counted }) => ({
        counted,
        actual,
        alterations: alterationsFor(actual, counted, facts, dialect),
      }));
    }).then((each) => each.flat());
    const together = reconciled(
      offers.map(({ alterations }) => alterations),
      editor.restatesColumns,
    );
    for (const [at, { counted, actual }] of offers.entries()) {
      const statements = together[at]?.flatMap((one) => editor.statementsFor(one, dialect));
      remedies.set(counted, { limit: limitOf(actual, counted), remedy: statements?.join(' ') || undefined });
    }
  } catch (error) {
    if (!(error instanceof TargetFailure)) throw error;
  }
  return remedies;
}
