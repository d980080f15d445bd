// A table that the source has dropped leaves its task. The plan changes last, so a crash has all of it done again.

import { unique } from '../general/collections.ts';
import type { Plan } from '../model/relations/plan.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { tableOptions } from '../model/shaping/planned-table.ts';
import { cleanUpOf, lossOf } from '../model/state/removal.ts';
import type { Table } from '../model/state/table.ts';
import { identityOfTable } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Alteration } from '../model/structure/alterations.ts';
import { withoutForeignKeys, withoutTarget } from '../model/structure/moved-tables.ts';
import { qualified } from '../model/structure/structure.ts';
import { tableIn } from '../model/structure/wanted-names.ts';
import type { Services } from '../ports/services.ts';
import type { DatabaseTarget } from '../ports/target.ts';
import { editorOf, revealed, targetOf } from './credentials.ts';
import { changeFollowed } from './followed-structure.ts';
import { alterOrFail } from './mend-structure.ts';
import { withRelations } from './relations.ts';
import { keepColumns, loadStructure } from './structures.ts';
import { changeTask } from './tasks.ts';

/** Of those that patterns took. An application may make and drop a table every hour. */
const MOST_REMEMBERED = 200;

/** Those from the target and those to it. */
export async function dropForeignKeys(services: Services, task: Task, name: string): Promise<void> {
  const [target, editor] = [(await targetOf(services, task)) as DatabaseTarget, await editorOf(services, task)];
  const children = (await target.describe([name])).get(name)?.foreignKeys.map(({ child }) => child) ?? [];
  const structure = await editor.read(unique([name, ...children]));
  const own = tableIn(structure, name);
  const tables = new Map(Object.values(structure.tables).map((table) => [qualified(table), table]));
  const alterations = [...tables.values()].flatMap(({ schema, name, foreignKeys }) =>
    foreignKeys
      .filter(({ parent }) => own && [{ schema, name }, parent].some((end) => qualified(end) === qualified(own)))
      .map((key): Alteration => ({ kind: 'drop-foreign-key', table: { schema, name }, key })),
  );
  if (alterations.length > 0) await alterOrFail(editor, alterations, structure.dialect);
  await changeFollowed(services, task, (old) => old && withoutForeignKeys(old, name));
}

async function dropTarget(services: Services, task: Task, name: string): Promise<void> {
  const editor = await editorOf(services, task);
  const structure = await editor.read([name]);
  const table = tableIn(structure, name);
  if (table) await alterOrFail(editor, [{ kind: 'drop-table', table }], structure.dialect);
  await changeFollowed(services, task, (old) => old && withoutTarget(old, name));
}

async function emptyMember(target: DatabaseTarget, task: Task, planned: PlannedTable): Promise<void> {
  const table = await target.open(planned.target, tableOptions(planned, task.definition.groupColumn));
  for (let isDone = false; !isDone; ) {
    const transaction = await target.begin({
      asReplica: false,
      fence: { names: [`${task.incarnation} ${planned.id}`] },
    });
    try {
      isDone = await transaction.empty([table]);
      await transaction.commit();
    } finally {
      await transaction.rollback();
    }
  }
}

/** Answers whether the target keeps the table's rows. */
async function releaseTarget(services: Services, task: Task, planned: PlannedTable): Promise<boolean> {
  const target = await targetOf(services, task);
  if (target.kind !== 'database') return true;
  // A target that no start has looked at since the task moved may be anyone's.
  const destroys = task.definition.schemaChanges === 'mirror' && !planned.targetMoved;
  if (!planned.grouped) await dropForeignKeys(services, task, planned.target);
  if (destroys)
    await (planned.grouped ? emptyMember(target, task, planned) : dropTarget(services, task, planned.target));
  return !destroys;
}

function without(plan: Plan, left: PlannedTable): Plan {
  const all = [...(plan.departed ?? []).filter(({ source }) => source !== left.source), left];
  const forgotten = new Set(all.filter(({ pattern }) => pattern).slice(0, -MOST_REMEMBERED));
  return {
    ...plan,
    tables: plan.tables.filter(({ id }) => id !== left.id),
    joinedSoon: plan.joinedSoon?.filter((pair) => !pair.includes(left.id)),
    departed: all.filter((table) => !forgotten.has(table)),
  };
}

/** Fails with a TargetFailure that has the SQL if the target refuses a statement. */
export async function leaveTask(services: Services, task: Task, table: Table): Promise<void> {
  const { planned } = table;
  const isKept = await releaseTarget(services, task, planned);
  if (isKept && !planned.grouped)
    await keepColumns(services, task, planned.target, (await loadStructure(services, task, planned.id)).followed);
  const loss = lossOf([table]);
  const message = [
    `${planned.source} left the task, since the source has dropped or replaced it.`,
    isKept
      ? `${planned.target} keeps its rows.`
      : `${planned.grouped ? 'Its rows in ' : ''}${planned.target} went with it.`,
    ...(loss ? [`It had ${loss}.`] : []),
  ].join(' ');
  const cause = { type: 'schema', change: { kind: 'remove-table' }, result: isKept ? 'kept' : 'applied' } as const;
  await changeTask(services, task, async (current) => {
    if (!current.byId.has(planned.id)) return undefined;
    const smaller = without(current.plan, { ...planned, target: isKept && !planned.targetMoved ? planned.target : '' });
    const { plan } = await withRelations(services, current, smaller, await revealed(services, current));
    const event = { id: services.newId(), at: services.clock.now(), table: identityOfTable(table), cause };
    return {
      plan,
      effects: [
        ...cleanUpOf(current, [table]),
        { type: 'tell-task', command: { type: 'wake-tables' } },
        { type: 'alert', event: { ...event, kind: 'schema-changed' } },
      ],
      log: [{ level: 'WARN', message }],
    };
  });
}
