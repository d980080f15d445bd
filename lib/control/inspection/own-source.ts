// A target that has rows in common with one of the task's source tables: a full sync would empty the source.

import { getOrMake, unique } from '../../general/collections.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { reaches } from '../../model/schema/location.ts';
import type { SourceTable } from '../../model/schema/structure.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Services } from '../../ports/services.ts';
import { noting } from './noting.ts';

export interface Ends {
  /** By the tables' `target`. */
  targets: Map<string, TableDescription>;
  /** By their `source`. It may lack some, which are then asked for if they could matter. */
  sources: Map<string, SourceTable>;
}

const IS_REPLICA = 'The source is a replica of the target. ';

function problemOf(writer: PlannedTable, reader: PlannedTable, target: string, source: string): string {
  const remedy = `Give ${writer.source} another "target".`;
  if (target !== source)
    return `${target}, the target of ${writer.source}, has rows in common with the task's own source ${reader.source}, and a full sync would empty that. ${remedy}`;
  return writer === reader
    ? `${writer.source} would be its own target, and a full sync would empty it. Give it another "target".`
    : `The target of ${writer.source} is the task's own source ${reader.source}, and a full sync would empty that. ${remedy}`;
}

/** By table id. Both the writing and the read table get the problem, since either may be the one that is joining. */
export async function ownSourceProblems(
  services: Services,
  { source: place }: Definition,
  incarnation: string,
  tables: PlannedTable[],
  { targets, sources: known }: Ends,
): Promise<Map<string, string[]>> {
  const problems = new Map<string, string[]>();
  const server = [...targets.values()][0]?.location;
  if (!isDatabase(place) || !server) return problems;
  if (known.size > 0 && ![...known.values()].some(({ location }) => reaches(server, location))) return problems;
  const unknown = tables.filter(({ source }) => !known.has(source));
  const more = unknown.length > 0 ? await (await services.source(place, incarnation)).inspect(unknown) : undefined;
  const sources = new Map([...known, ...(more?.structures ?? [])]);
  const readers = new Map<string, PlannedTable[]>();
  for (const table of tables) {
    const { name = '', location } = sources.get(table.source) ?? {};
    if (reaches(server, location))
      for (const read of location?.reads ?? [name]) getOrMake(readers, read, () => []).push(table);
  }
  for (const writer of tables) {
    const { name = '', location } = targets.get(writer.target) ?? {};
    for (const shared of location?.overlaps ?? [])
      for (const reader of readers.get(shared) ?? []) {
        const why = sources.get(reader.source)?.location?.instance === server.instance ? '' : IS_REPLICA;
        for (const { id } of unique([writer, reader]))
          getOrMake(problems, id, () => []).push(why + problemOf(writer, reader, name, shared));
      }
  }
  return problems;
}

/** For a task whose tables a start has checked. A database that cannot be reached shows no problem. */
export async function presentOwnSourceProblems(
  services: Services,
  definition: Definition,
  incarnation: string,
  tables: PlannedTable[],
): Promise<string[]> {
  const target = await services.target(definition.target);
  if (target.kind === 'log' || !isDatabase(definition.source)) return [];
  const problems = await noting([], async () => {
    const targets = await target.describe(unique(tables.map((table) => table.target)));
    return ownSourceProblems(services, definition, incarnation, tables, { targets, sources: new Map() });
  });
  return unique([...(problems?.values() ?? [])].flat());
}
