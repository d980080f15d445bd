// One look at both ends' structures, which notes what Rowkeeper owes the target.

import type { Task } from '../../model/state/task.ts';
import type { Followed } from '../../model/structure/following.ts';
import { afterLook } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { changeFollowed } from '../../store/followed-structure.ts';

/** For a task with a database at both ends. */
export async function lookAtStructure(services: Services, task: Task) {
  const definition = await revealed(services, task);
  let comparison: StructureComparison | undefined;
  const followed = await changeFollowed(services, task, async (old) => {
    comparison = await compareStructures(services, definition, task.tables);
    const targets = task.tables.map(({ target }) => target);
    return comparison && afterLook(definition.schemaChanges, old, comparison, targets, services.clock.now());
  });
  return { comparison: comparison as StructureComparison, followed: followed as Followed };
}
