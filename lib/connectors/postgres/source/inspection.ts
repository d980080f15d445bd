// What a start and the catalogue watch ask of a PostgreSQL source.

import type { TableDefinition } from '../../../model/definition/definition.ts';
import type { Catalogue, CatalogueEntry, Partition } from '../../../model/schema/catalogue.ts';
import type { SourceTable } from '../../../model/schema/structure.ts';
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared, toldAlone } from '../../../model/shared-problems.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { SourceInspection } from '../../../ports/source.ts';
import { keyProblems, missingSourceProblem } from '../../sql/paging.ts';
import { withLocations } from '../location.ts';
import type { PostgresPool } from '../pool.ts';
import { accessProblems, identityProblems, serverProblems } from './checks.ts';
import { type DescribedTable, describeSourceTables } from './described.ts';
import { keyProblem, viewKeyProblem } from './key-checks.ts';
import { databaseMark } from './locate.ts';
import { oidOf, oldestRunning, partitionsOf } from './partitions.ts';
import type { Slot } from './slot.ts';

/** A key that names a column which has been renamed since is the primary key, or else a problem of its own. */
function keyOf({ keyless, key }: TableDefinition, table: DescribedTable): string[] {
  if (keyless) return [];
  return key?.every((name) => matchColumn(table.columns, name)) ? key : table.primaryKey;
}

async function examine(pool: PostgresPool, slot: Slot | undefined, tables: TableDefinition[]) {
  const described = await describeSourceTables(pool, tables, Boolean(slot));
  const found = tables.flatMap((given) => {
    const table = described.get(given.source);
    return table ? [{ given, table, key: keyOf(given, table) }] : [];
  });
  const access = await accessProblems(pool, [...described.values()], Boolean(slot));
  const obstacles = await slot?.publication.obstacles([...described.values()]);
  const identity = slot ? await identityProblems(pool, found) : undefined;
  return found.map((one) => ({
    ...one,
    access: [...(access.get(one.table.oid) ?? []), obstacles?.get(one.table.oid) ?? []].flat(),
    unpublishable: obstacles?.get(one.table.oid),
    identity: identity?.get(one.table.oid) ?? [],
  }));
}

const structureOf = ({ name, sourceColumns, primaryKey, location, heirs, triggers }: DescribedTable): SourceTable => ({
  name,
  triggers,
  columns: sourceColumns.map(({ fillsOldRows, ...column }) => column),
  primaryKey,
  location,
  heirs,
});

export async function inspectTables(
  pool: PostgresPool,
  slot: Slot | undefined,
  tables: TableDefinition[],
): Promise<SourceInspection> {
  const found = await examine(pool, slot, tables);
  const tableProblems = new Map<string, TableProblem[]>(
    tables.map(({ source }) => [source, [missingSourceProblem(source)]]),
  );
  for (const { given, table, key, access, identity } of found) {
    const ofKey = keyProblem(table, key) ?? (await viewKeyProblem(pool, table, key));
    const ofIdentity = identity.map(({ problem }) => problem);
    tableProblems.set(given.source, [...keyProblems(table, given), ...(ofKey ? [ofKey] : ofIdentity), ...access]);
  }
  const located = await withLocations(pool, new Map(found.map(({ given, table }) => [given.source, table])));
  return {
    problems: slot ? [...(await serverProblems(pool, slot.name)), ...(await slot.publication.problems())] : [],
    tableProblems,
    structures: new Map([...located].map(([source, table]) => [source, structureOf(table)])),
  };
}

const exposed = (table: DescribedTable) =>
  shared(
    table,
    ({ named }) =>
      `Updates of a new partition of ${named} fail until it has a replica identity, so give it one as you create it. A new task is not limited so.`,
  );

type Examined = Awaited<ReturnType<typeof examine>>[number];

const identifyingProblem = ({ table, key, identity }: Examined) => keyProblem(table, key) ?? identity[0]?.problem;

const told = (problem: TableProblem | undefined) => problem && toldAlone(problem);

export async function readCatalogue(
  pool: PostgresPool,
  slot: Slot | undefined,
  tables: TableDefinition[],
): Promise<Catalogue> {
  const mark = await oldestRunning(pool);
  const database = await databaseMark(pool);
  const found = await examine(pool, slot, tables);
  const partitioned = found.filter(({ table }) => table.relationKind === 'p').map(({ table }) => table.oid);
  const partitions = await partitionsOf(pool, partitioned);
  const published = await slot?.publication.published();
  const hasOnePublication = slot && partitioned.length > 0 && (await slot.publication.names()).length === 1;
  const isKept = slot?.publication.isKept;

  const isBare = (table: DescribedTable) => table.relationKind === 'p' && table.primaryKey.length === 0;

  function partitionsIn(table: DescribedTable): Partition[] | undefined {
    const [own, isFollowed] = [partitions.get(table.oid), published?.byPartition.has(table.oid)];
    // A table that is about to be published counts too, or a partition that is detached next would stay published.
    if (!published || hasOnePublication || !(isFollowed || isBare(table))) return own;
    return own?.map((one) => {
      const membership = isFollowed ? published.whole.get(oidOf(one))?.membership : undefined;
      return { ...one, isFollowedApart: true, isUnfollowed: isFollowed && !membership, membership };
    });
  }

  function entryOf(examined: Examined): CatalogueEntry {
    const { table, access, unpublishable, identity } = examined;
    const membership = (published?.whole.get(table.oid) ?? published?.byPartition.get(table.oid))?.membership;
    const isUnfollowed = published && !membership;
    const harm = identity.find(({ isHarmful }) => isHarmful)?.problem;
    return {
      identity: table.oid,
      database,
      primaryKey: table.primaryKey,
      columns: table.sourceColumns,
      storage: table.storage,
      partitions: partitionsIn(table),
      heirs: table.heirs,
      isUnfollowed,
      membership,
      namedBy: slot ? undefined : table.namedBy,
      obstacle: told(harm ?? (isKept ? unpublishable : isUnfollowed ? access[0] : undefined)),
      keyProblem: told(identifyingProblem(examined)),
    };
  }
  const notices = found.flatMap((one) => {
    const isExposed = hasOnePublication && !isKept && isBare(one.table);
    return [...one.access, isExposed ? exposed(one.table) : [], identifyingProblem(one) ?? []].flat();
  });
  return { tables: new Map(found.map((one) => [one.given.source, entryOf(one)])), notices, mark };
}
