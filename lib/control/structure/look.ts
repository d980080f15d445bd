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
import { loadTask } from '../../store/tasks.ts';

function verbOf({ alterations: [first, ...others] }: Difference) {
  if (!first || others.length > 0) return 'alter';
  return first.kind.startsWith('add-') ? 'add' : first.kind.startsWith('drop-') ? 'drop' : 'alter';
}

/** Two looks that find the same change give it the same id. */
function eventsOf({ tables }: Task, old: Followed, news: ReturnType<typeof newsBetween>) {
  const byTarget = groupBy(tables, ({ target }) => target);
  return [...groupBy(news, ({ difference }) => difference.target as string)].flatMap(([target, own]) => {
    const { id, source } = byTarget.get(target)?.[0] ?? { id: target, source: target };
    const before = digest(JSON.stringify(old.known.tables[target]));
    return own.map(({ difference, isFollowed }) => ({
      id: digest(`${id} ${before} ${difference.subject}`).slice(0, 16),
      table: { id, source },
      change: { kind: 'structure', verb: verbOf(difference), of: difference.kind, name: difference.name } as const,
      result: isFollowed ? ('applied' as const) : ('listed' as const),
    }));
  });
}

type Events = ReturnType<typeof eventsOf>;

const byTable = (events: Events) => groupBy(events, ({ table }) => table.source);

async function alert(services: Services, task: Task, events: Events): Promise<void> {
  const [kind, at] = ['schema-changed' as const, services.clock.now()];
  await mapAll(byTable(events).values(), (own) =>
    runEffects(
      services,
      task,
      own.map(({ id, table, ...cause }) => ({
        type: 'alert',
        event: { id, kind, at, table, cause: { type: 'schema', ...cause } },
      })),
    ),
  );
}

async function log(services: Services, task: Task, events: Events): Promise<void> {
  await mapAll(byTable(events), ([source, own]) => {
    const lines = own.map(({ change: { verb, of, name }, result }) => ({
      level: 'WARN' as const,
      message: `The source changed: ${verb} ${of} "${name}" (${result})`,
    }));
    return writeLog(services, task, lines, source);
  });
}

/** A target has its new name, and the plan is about to get it. The keys to it would pass for dropped ones. */
const isMidRename = ({ tables }: Task, { actual }: StructureComparison) =>
  tables.some(({ target, nextTarget }) => nextTarget && !actual.tables[target]);

/** For a task with a database at both ends. Answers the task too, as it was at the look. */
export async function lookAtStructure(services: Services, given: Task) {
  let task = given;
  let comparison: StructureComparison | undefined;
  let events: Events = [];
  const followed = await changeFollowed(services, given, async (old) => {
    events = [];
    // By an older plan than the last look's, the keys to a table that has joined or been renamed would pass for dropped ones.
    task = (await loadTask(services, given)) ?? given;
    const definition = await revealed(services, task);
    comparison = await compareStructures(services, definition, task.tables);
    if (!comparison || (old && isMidRename(task, comparison))) return undefined;
    // What is known of a dropped table's target serves the next table of its name.
    const targets = [...task.tables, ...(task.plan.departed ?? [])].map(({ target }) => target);
    const next = afterLook(definition.schemaChanges, old, comparison, targets, services.clock.now());
    if (old) events = eventsOf(task, old, newsBetween(old, next, comparison));
    // Before the look is stored, so that a crash loses no alert.
    await alert(services, task, events);
    return next;
  });
  // After it, since of two looks at once only one is stored.
  await log(services, task, events);
  return { task, comparison: comparison as StructureComparison, followed: followed as Followed };
}
