// Tries a source, a target or both, before there is a definition to try.

import { groupBy, sum } from '../../general/collections.ts';
import type { DatabaseSourceDefinition, Definition, TargetDefinition } from '../../model/definition/definition.ts';
import { isDatabase, MAX_TABLES } from '../../model/definition/definition.ts';
import { isPattern } from '../../model/definition/table-entry.ts';
import { matchPatterns, meets } from '../../model/definition/table-patterns.ts';
import { qualifiedName } from '../../model/schema/names.ts';
import { toldOnce } from '../../model/shared-problems.ts';
import type { Services } from '../../ports/services.ts';
import { restorePlace, revealed } from '../../store/credentials.ts';
import { loadTask } from '../../store/tasks.ts';
import { noting } from './noting.ts';

export interface DiscoveryRequest extends Partial<Pick<Definition, 'source' | 'target'>> {
  match?: string;
  task?: string;
}

async function listSource(services: Services, place: DatabaseSourceDefinition, incarnation: string, match: string) {
  const source = await services.source(place, incarnation);
  const listing = await source.listTables();
  const wanted = isPattern(match)
    ? [...matchPatterns([{ source: match }], listing).taken.keys()]
    : listing.filter((table) => meets(match, table)).map(qualifiedName);
  const names = wanted.slice(0, MAX_TABLES);
  const found = await source.inspect(names.map((name) => ({ source: name, target: name })));
  const parts = groupBy(listing, (table) => table.root ?? qualifiedName(table));
  const problemsOf = (name: string) => found.tableProblems?.get(name) ?? [];
  const tables = names.map((name) => {
    const { primaryKey = [], columns = [] } = found.structures.get(name) ?? {};
    return {
      source: name,
      // A partitioned table has an estimate of its own only once it has been analysed.
      estimatedRows: Math.max(
        ...[...groupBy(parts.get(name) ?? [], ({ root }) => root).values()].map((own) =>
          sum(own.map(({ estimatedRows }) => estimatedRows)),
        ),
        0,
      ),
      primaryKey,
      columns: columns.map(({ name, type }) => ({ name, type: type?.native?.sql ?? type?.kind ?? 'other' })),
      problems: toldOnce(problemsOf(name)),
    };
  });
  return {
    problems: toldOnce(found.problems),
    tableProblems: toldOnce(names.flatMap(problemsOf)),
    tables,
    total: wanted.length,
  };
}

async function targetProblems(services: Services, place: TargetDefinition): Promise<string[]> {
  return toldOnce(await (await services.target(place)).problems([], { willCreate: true }));
}

export async function discover(services: Services, request: DiscoveryRequest) {
  const task = request.task ? await loadTask(services, request.task) : undefined;
  const stored = task && (await revealed(services, task));
  const source = request.source && restorePlace('source', request.source, stored);
  const target = request.target && restorePlace('target', request.target, stored);
  const failures = { source: [] as string[], target: [] as string[] };
  const [listed, lacking] = await Promise.all([
    source && isDatabase(source)
      ? noting(failures.source, () =>
          listSource(services, source, task?.incarnation ?? services.newId(), request.match ?? '*'),
        )
      : undefined,
    target && noting(failures.target, () => targetProblems(services, target)),
  ]);
  return {
    sourceProblems: listed?.problems ?? failures.source,
    targetProblems: lacking ?? failures.target,
    tableProblems: listed?.tableProblems ?? [],
    tables: listed?.tables ?? [],
    total: listed?.total ?? 0,
  };
}
