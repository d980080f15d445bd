import { expect, test } from 'vitest';
import { targetsOfOtherTasks } from '../../../lib/store/other-tasks.ts';
import { changeTask, loadTask } from '../../../lib/store/tasks.ts';
import { simulatedTask } from '../../support/simulated.ts';

const describedIn = (database, tables) =>
  new Map(
    Object.entries(tables).map(([name, others]) => [
      name,
      { name, location: { instance: '', database, overlaps: [name, ...others] } },
    ]),
  );
const TABLES = { 's.posted': [], 's.part': ['s.queued'], 'other.posted': [], 's.free': [] };

async function beside(change) {
  const rig = await simulatedTask();
  const task = await changeTask(rig.services, await loadTask(rig.services, 'sim'), ({ plan }) => ({
    plan: { ...plan, targets: change(plan.targets) },
  }));
  const offline = { ...rig.services, target: undefined, source: undefined };
  const ask = async (database, url = task.definition.target.url, id = 'asker') => [
    ...(await targetsOfOtherTasks(
      offline,
      { id, definition: { target: { type: 'postgres', url } } },
      describedIn(database, TABLES),
    )),
  ];
  return { ...rig, ask };
}

test('the tables that another task has seen are known in the same database, without asking it', async () => {
  const names = ['posted', 'queued'].map((target) => [target, `s.${target}`]);
  const { ask } = await beside((targets) => ({ ...targets, database: 'one', names }));
  expect(await ask('one', 'postgres://alias/db')).toEqual(['s.posted', 's.part']);
  expect(await ask('two', 'postgres://alias/db')).toEqual([]);
  expect(await ask('one', undefined, 'sim')).toEqual([]);
});

test('a task that has noted nothing counts for all that its targets could name, until its next probe', async () => {
  const { ask, world, services } = await beside(() => undefined);
  expect(await ask('one')).toEqual(['s.posted', 's.part', 'other.posted']);
  await world.rest();
  expect((await loadTask(services, 'sim')).plan.targets.names).toHaveLength(2);
});
