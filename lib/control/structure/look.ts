// One look at both ends' structures, which notes what Rowkeeper owes the target.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { digest } from '../../general/text.ts';
import type { Task } from '../../model/state/task.ts';
import type { Difference } from '../../model/structure/difference.ts';
import type { Followed } from '../../model/structure/following.ts';
import { afterLook, newsBetween } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { runEffects } from '../../store/effects.ts';
import { changeFollowed } from '../../store/followed-structure.ts';
import { writeLog } from '../../store/log.ts';

function verbOf({ alterations: [first, ...others] }: Difference) {
  if (!first || others.length > 0) return 'alter';
  return first.kind.startsWith('add-') ? 'add' : first.kind.startsWith('drop-') ? 'drop' : 'alter';
}

async function tell(
  services: Services,
  task: Task,
  old: Followed,
  news: ReturnType<typeof newsBetween>,
): Promise<void> {
  const byTarget = groupBy(task.tables, ({ target }) => target);
  await mapAll(
    groupBy(news, ({ difference }) => difference.target as string),
    async ([target, own]) => {
      const { id, source } = byTarget.get(target)?.[0] ?? { id: target, source: target };
      const before = digest(JSON.stringify(old.known.tables[target]));
      const events = own.map(({ difference, isFollowed }) => ({
        id: digest(`${id} ${before} ${difference.subject}`).slice(0, 16),
        change: { kind: 'structure', verb: verbOf(difference), of: difference.kind, name: difference.name } as const,
        result: isFollowed ? ('applied' as const) : ('listed' as const),
      }));
      const [kind, at, table] = ['schema-changed' as const, services.clock.now(), { id, source }];
      await runEffects(
        services,
        task,
        events.map(({ id, ...cause }) => ({
          type: 'alert',
          event: { id, kind, at, table, cause: { type: 'schema', ...cause } },
        })),
      );
      const lines = events.map(({ change: { verb, of, name }, result }) => ({
        level: 'WARN' as const,
        message: `The source changed: ${verb} ${of} "${name}" (${result})`,
      }));
      await writeLog(services, task, lines, source);
    },
  );
}

/** For a task with a database at both ends. */
export async function lookAtStructure(services: Services, task: Task) {
  const definition = await revealed(services, task);
  let comparison: StructureComparison | undefined;
  const followed = await changeFollowed(services, task, async (old) => {
    comparison = await compareStructures(services, definition, task.tables);
    // What is known of a dropped table's target serves the next table of its name.
    const targets = [...task.tables, ...(task.plan.departed ?? [])].map(({ target }) => target);
    const next = comparison && afterLook(definition.schemaChanges, old, comparison, targets, services.clock.now());
    // Before the look is stored, so that a crash loses no alert.
    if (old && next && comparison) await tell(services, task, old, newsBetween(old, next, comparison));
    return next;
  });
  return { comparison: comparison as StructureComparison, followed: followed as Followed };
}
