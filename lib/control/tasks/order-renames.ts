// Decides which targets their writers rename next, so that none takes a name that another still has.

import { joinName, splitName } from '../../model/schema/names.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { LogLine } from '../../model/state/effects.ts';
import type { Task } from '../../model/state/task.ts';
import { qualified } from '../../model/structure/structure.ts';
import { placeOf, tableIn, tableNameProblems } from '../../model/structure/wanted-names.ts';
import type { Services } from '../../ports/services.ts';
import { editorOf } from '../../store/credentials.ts';
import type { TaskChange } from '../../store/tasks.ts';
import { withTargetsKept } from './rename-tables.ts';

const passingName = ({ id, target }: PlannedTable) =>
  joinName({ ...splitName(target), table: `rowkeeper_${id.toLowerCase().replace(/\W/g, '_')}` });

export async function orderRenames(services: Services, task: Task): Promise<TaskChange | undefined> {
  const waiting = task.tables.filter(({ dueTarget, nextTarget }) => dueTarget && !nextTarget);
  if (waiting.length === 0) return undefined;
  const namesOf = ({ target, dueTarget, nextTarget }: PlannedTable) =>
    [target, dueTarget ?? [], nextTarget ?? []].flat();
  const moving = task.tables.filter(({ dueTarget }) => dueTarget);
  const structure = await (await editorOf(services, task)).read(moving.flatMap(namesOf));
  const at = (name: string) => qualified(placeOf(name, structure));
  const [next, kept] = [new Map<string, string>(), [] as PlannedTable[]];
  for (const table of waiting) {
    const due = table.dueTarget as string;
    const holder = task.tables.find(
      (other) =>
        other !== table &&
        [other.target, other.nextTarget, next.get(other.id)].some((name) => name && at(name) === at(due)),
    );
    if (holder?.dueTarget) continue;
    const isTaken = holder || (tableIn(structure, due) && at(due) !== at(table.target));
    if (isTaken || tableNameProblems(table.source, placeOf(due, structure), structure.dialect).length > 0)
      kept.push(table);
    else next.set(table.id, due);
  }
  // They wait for each other in a ring, as two that swap names do.
  if (next.size + kept.length === 0 && waiting.length === moving.length) {
    const first = waiting.find(({ target }) => waiting.some(({ dueTarget }) => at(dueTarget as string) === at(target)));
    if (first) next.set(first.id, passingName(first));
  }
  if (next.size + kept.length === 0) return undefined;
  const tables = task.tables.map((table) =>
    next.has(table.id) ? { ...table, nextTarget: next.get(table.id) } : table,
  );
  return {
    plan: withTargetsKept({ ...task.plan, tables }, kept),
    effects: [{ type: 'tell-task', command: { type: 'wake-tables' } }],
    log: kept.map(
      ({ source, target, dueTarget }): LogLine => ({
        level: 'WARN',
        message: `${source} keeps the target ${target}, since the name ${dueTarget} is taken or not allowed there`,
      }),
    ),
  };
}
