import { expect } from 'vitest';
import { allItems } from '../../client/index.ts';
import { comparing } from '../support/binlog.ts';
import { from } from '../support/replication.ts';
import { plainUserOf } from './plain-user.ts';

/** Defines a task on the source's log. `equals` catches up, and then wants the source's rows with nothing to attend to. */
export async function defined(rig, source, target, tables, { isPlain = false, ...settings } = {}) {
  const login = isPlain ? await plainUserOf(target) : target;
  const task = comparing(await rig.define(login, tables, { ...from(source), ...settings }), source, target);
  return { ...task, user: new URL(login.url).username };
}

/** Starts it too, and waits for its full sync. */
export async function started(...given) {
  const task = await defined(...given);
  await task.start();
  await expect.poll(task.states).toEqual([]);
  return task;
}

export async function expectNoAlert(rig, task) {
  await rig.pass(200);
  expect((await allItems(task.alerts)).map(({ kind }) => kind)).toEqual([]);
}

/** Once the task has caught up: the causes of its dirty rows, by table and key. */
export async function dirtyAtLast(task) {
  await task.done(task.catchUp());
  const rows = await task.dirtyRows();
  return Object.fromEntries(rows.map(({ table, key, cause }) => [`${table} ${Object.values(key)}`, cause]));
}
