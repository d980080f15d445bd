import { expect } from 'vitest';
import { allItems } from '../../client/index.ts';
import { from } from './replication.ts';
import { removeAfterTest } from './runtime.ts';

const told = ({ key, kind, columns }) => [Object.values(key).map(String).join(), kind, ...columns].join(' ');

/** Starts a task from one database to another, and waits until it has caught up. */
export async function following(rig, source, target, tables, { changes, ...settings } = {}) {
  const schema = source.type === 'mysql' ? new URL(source.url).pathname.slice(1) : 'public';
  const entryOf = (table) => (table.source ? table : { source: table });
  const named = tables.map(entryOf).map((table) => ({ ...table, source: `${schema}.${table.source}` }));
  const task = await rig.start(target, named, { ...from(source, changes), ...settings });
  expect((await task.done(task.catchUp())).status).toBe('done');

  async function outcome(started) {
    const { id, status, result } = await task.done(started);
    const found = (await allItems((page) => task.differences(id, page))).map(told).sort();
    return { status, ...result, found };
  }
  return {
    ...task,
    nameOf: (table) => `${schema}.${table}`,
    stateOf: (table) => task.table(`${schema}.${table}`).get(),
    compare: (body) => outcome(task.verify(body)),
    repair: (body) => outcome(task.verify({ ...body, repair: true, confirm: true })),
    async cutOver(body) {
      const result = await outcome(task.cutover(body));
      if (result.reverseTask) removeAfterTest(rig.client.task(result.reverseTask));
      return result;
    },
  };
}

export const CLEAN = { status: 'done', missing: 0, extra: 0, different: 0, found: [] };

/** Runs the statements that `next` makes until `work` is done. */
export async function whileBusy(database, next, work) {
  let isBusy = true;
  const traffic = (async () => {
    for (let count = 1; isBusy; count++) {
      await database.run(next(count));
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  })();
  try {
    return await work();
  } finally {
    isBusy = false;
    await traffic;
  }
}
