// The exceptions that name one table each. They are how a table is kept out, so a typo in one must not pass.

import { unique } from '../../general/collections.ts';
import { isPattern } from '../../model/definition/table-entry.ts';
import { matchesTable } from '../../model/definition/wildcards.ts';
import type { Plan } from '../../model/relations/plan.ts';
import type { ListedTable } from '../../model/schema/names.ts';
import { qualifiedName } from '../../model/schema/names.ts';
import type { Source } from '../../ports/source.ts';

export async function checkExceptions(
  source: Source,
  { definition, metExceptions = [], excepted = [] }: Plan,
  listing: ListedTable[],
): Promise<Pick<Plan, 'metExceptions' | 'excepted'> & { problems: string[] }> {
  const written = unique(definition.tables.flatMap(({ except = [] }) => except.filter((name) => !isPattern(name))));
  if (written.length === 0) return { metExceptions: undefined, excepted: undefined, problems: [] };
  const isNamed = (table: string) => written.some((name) => matchesTable(name, table));
  const present = listing
    .filter(({ root }) => !root)
    .map(qualifiedName)
    .filter(isNamed);
  const met = written.filter(
    (name) => metExceptions.includes(name) || present.some((table) => matchesTable(name, table)),
  );
  const { structures } = await source.inspect(present.map((name) => ({ source: name, target: name })));
  const columnsOf = (name: string) => structures.get(name)?.columns.map((column) => column.name) ?? [];
  return {
    metExceptions: met,
    excepted: [
      ...present.map((name) => ({ source: name, columns: columnsOf(name) })),
      ...excepted
        .filter((old) => isNamed(old.source) && !present.includes(old.source))
        .map((old) => ({ ...old, isGone: true })),
    ],
    problems: written
      .filter((name) => !met.includes(name))
      .map((name) => {
        const root = listing.find((listed) => matchesTable(name, qualifiedName(listed)))?.root;
        return root
          ? `"except" names ${name}, which is a partition of ${root} and is copied with it. Except that table, or filter it with "where".`
          : `"except" names ${name}, which the source lacks, so the table that was meant would be copied. Correct the name, or take it out.`;
      }),
  };
}
