// Both ends' structures, and what the target lacks, in a fixed number of queries.

import { unique } from '../general/collections.ts';
import type { Definition } from '../model/definition/definition.ts';
import { isDatabase } from '../model/definition/definition.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Difference } from '../model/structure/difference.ts';
import { differencesBetween } from '../model/structure/differences.ts';
import type { Structure } from '../model/structure/structure.ts';
import { wantedStructure } from '../model/structure/wanted.ts';
import type { Ends, WantedStructure } from '../model/structure/wanted-structure.ts';
import type { Services } from '../ports/services.ts';
import type { StructureEditor } from '../ports/structure.ts';

export interface StructureComparison {
  ends: Ends;
  wanted: WantedStructure;
  actual: Structure;
  differences: Difference[];
  editor: StructureEditor;
}

export const hasStructure = ({ source, target }: Definition) => isDatabase(source) && target.type !== 'hive';

/** `definition` has its secrets, and `tables` are all the task's. Undefined unless both ends are databases. */
export async function compareStructures(
  services: Services,
  definition: Definition,
  tables: PlannedTable[],
  { only = tables, outgrown }: { only?: PlannedTable[]; outgrown?: Ends['outgrown'] } = {},
): Promise<StructureComparison | undefined> {
  if (!isDatabase(definition.source) || definition.target.type === 'hive') return undefined;
  const [reader, editor] = [
    await services.sourceStructure(definition.source),
    await services.targetStructure(definition.target),
  ];
  const [source, actual] = await Promise.all([
    reader.read(only.map((table) => table.source)),
    editor.read(unique(only.map((table) => table.target))),
  ]);
  const ends = { definition, tables, source, target: actual, outgrown };
  const wanted = wantedStructure(ends);
  return { ends, wanted, actual, differences: differencesBetween(wanted, actual), editor };
}
