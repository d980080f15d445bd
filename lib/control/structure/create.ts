// Creates a start's missing tables. Their indexes and constraints are owed from then on.

import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { Overtaken } from '../../model/failures.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { createdTable } from '../../model/structure/following.ts';
import { receiptsTable } from '../../model/structure/receipts.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { changeFollowed } from '../../store/followed-structure.ts';
import { createTable, refusalText } from '../../store/mend-structure.ts';
import type { Inspection } from '../inspection/inspect.ts';
import { AT_A_TIME } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';

/** A request has 29 seconds. The tables that are not created by then are left to their writers. */
const CREATING_MS = 5000;

async function createReceipts(services: Services, { target }: Definition, names: string[]): Promise<string[]> {
  if (names.length === 0 || target.type === 'hive') return [];
  const editor = await services.targetStructure(target);
  const { dialect } = await editor.read([]);
  const result = await editor.alter(
    names.flatMap((name) => receiptsTable(name, dialect)),
    dialect,
  );
  return result.kind === 'refused' ? [refusalText(result)] : [];
}

/**
 * Comes before the tables are created: after a crash the next start finds them there, and would take them for someone
 * else's. Of the other tables, it notes only those that no look has seen.
 */
export async function noteCreation(
  services: Services,
  task: TaskIdentity & { definition: Definition },
  { wanted, differences }: StructureComparison,
  missing: Set<string>,
): Promise<void> {
  const [byTable, since] = [groupBy(differences, ({ target }) => target), services.clock.now()];
  await changeFollowed(services, task, (old) => {
    const fresh = Object.entries(wanted.tables).filter(([target]) => missing.has(target) || !old?.tables[target]);
    const noted = fresh.map(([target]) => [
      target,
      missing.has(target) ? createdTable(byTable.get(target) ?? [], since) : { since, debts: {} },
    ]);
    return {
      known: { ...(old?.known ?? wanted), others: [], tables: { ...old?.known.tables, ...Object.fromEntries(fresh) } },
      tables: { ...old?.tables, ...Object.fromEntries(noted) },
    };
  });
}

/** Adds the refusals to `problems`, and answers the targets that it had no time for. */
export async function createTargets(
  services: Services,
  task: TaskIdentity,
  definition: Definition,
  { missing, missingReceipts, comparison }: Inspection,
  problems: string[],
): Promise<Set<string>> {
  const left = new Set(missing);
  if (comparison) {
    const creations = new Map(
      comparison.differences.flatMap((one) => (one.kind === 'table' ? [[one.target, one]] : [])),
    );
    // Since it was found missing, another look has created it, or the source has renamed or dropped its table.
    if ([...missing].some((target) => !creations.has(target))) throw new Overtaken();
    const now = services.clock.now();
    await noteCreation(services, { ...task, definition }, comparison, missing);
    async function create(target: string): Promise<void> {
      left.delete(target);
      const difference = creations.get(target) as Difference;
      problems.push(
        ...((await noting(problems, () => createTable(comparison as StructureComparison, difference))) ?? []),
      );
    }
    // The first goes alone: it may create the schema, and the types that many share.
    const [first, ...others] = unique(missing);
    if (first !== undefined) await create(first);
    await mapAll(
      others,
      (target) => (services.clock.now() < now + CREATING_MS ? create(target) : undefined),
      AT_A_TIME,
    );
  }
  problems.push(...((await noting(problems, () => createReceipts(services, definition, missingReceipts))) ?? []));
  return left;
}
