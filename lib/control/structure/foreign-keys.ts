// What must hold before a foreign key is added to tables that are being written.

import { groupBy } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { laneOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import type { Task } from '../../model/state/task.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { addsForeignKey } from '../../model/structure/following.ts';
import type { Structure } from '../../model/structure/structure.ts';
import { qualified } from '../../model/structure/structure.ts';
import type { Services } from '../../ports/services.ts';
import { targetOf } from '../../store/credentials.ts';
import { refreshRelations } from '../../store/relations.ts';

function stopsWriting(wanted: Structure): (difference: Difference) => boolean {
  const tables = groupBy(Object.values(wanted.tables), qualified);
  function leadsTo(from: string, to: string): boolean {
    const above = new Set([from]);
    for (const name of above)
      for (const { parent, leftOut } of tables.get(name)?.[0]?.foreignKeys ?? [])
        if (!leftOut) above.add(qualified(parent));
    return above.has(to);
  }
  return ({ alterations }) =>
    alterations.some(
      (one) =>
        one.kind === 'add-foreign-key' &&
        (hasAction(one.key) || leadsTo(qualified(one.key.parent), qualified(one.table))),
    );
}

/** Leaves out the keys with an action or in a cycle where they would stop the task, and says so. */
export async function withoutStoppingKeys(
  services: Services,
  task: Task,
  wanted: Structure,
  differences: Difference[],
) {
  const target = differences.some(addsForeignKey) ? await targetOf(services, task) : undefined;
  const remedy = target?.kind === 'database' ? (await target.rights()).toSwitchChecksOff : undefined;
  const stopping = new Set(remedy ? differences.filter(stopsWriting(wanted)) : []);
  const names = listed([...stopping].map(({ name }) => name));
  return {
    differences: differences.filter((one) => !stopping.has(one)),
    stopping: [...stopping],
    remedy,
    problems:
      stopping.size > 0
        ? [`The foreign keys ${names} were not added, since Rowkeeper could no longer write their tables. ${remedy}`]
        : [],
  };
}

/**
 * In separate lanes a child can be written before its parent, and the key would be refused. Once the tables have passed a
 * watermark from after this, each commit holds both. `pairs` are targets.
 */
export async function joinLanes(
  services: Services,
  task: Task,
  pairs: [child: string, parent: string][],
): Promise<void> {
  const byTarget = groupBy(task.tables, ({ target }) => target);
  const idOf = (target: string) => byTarget.get(target)?.[0]?.id;
  const apart = pairs.flatMap(([child, parent]): [string, string][] => {
    const [one, other] = [idOf(child), idOf(parent)];
    return one && other && laneOf(task, one) !== laneOf(task, other) ? [[one, other]] : [];
  });
  if (apart.length > 0) await refreshRelations(services, task, { joining: apart });
}
