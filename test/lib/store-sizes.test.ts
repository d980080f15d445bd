// The largest task, against the embedded services, which refuse what AWS would. No database is needed to fill its records.
import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { close, join, OPEN_GATE, WINDOW_MS } from '../../lib/control/alerts/gate.ts';
import { jsonBytes } from '../../lib/general/text.ts';
import { loadLastLook, storeLook } from '../../lib/store/catalogue.ts';
import { runEffects } from '../../lib/store/effects.ts';
import { loadLane, saveLane } from '../../lib/store/lanes.ts';
import { amendOperation, beginOperation } from '../../lib/store/operations.ts';
import { changeTask, loadTask } from '../../lib/store/tasks.ts';
import { embeddedRuntime, range, refusal } from '../support/runtime.ts';

const rig = embeddedRuntime();
const UNUSED = { type: 'postgres', url: 'postgres://nobody@127.0.0.1:9/unused' };
const NAMES = range(1000, (n) => String(n).padEnd(255, '表'));
const ERROR = '错'.repeat(1500);
const TEXTS = NAMES.map((name) => `${name}: ${ERROR}`);

async function largestTask(settings) {
  const api = await rig.define(UNUSED, NAMES, settings);
  const { services } = rig.runtime;
  const task = await loadTask(services, api.id);
  const begin = async (action, partCount, steps) =>
    (await beginOperation(services, task, { action, by: 'admin', partCount, steps }, async () => {})).sk;
  return { api, services, task, begin };
}

const failures = (operation, tables) =>
  tables.map(({ id }) => ({
    type: 'part',
    operation,
    table: id,
    part: { status: 'failed', done: 1, total: 2, error: ERROR },
  }));

test('tables that fail together are reported, through the effects of their task or their lane', async () => {
  const { api, services, task, begin } = await largestTask();
  // Either half alone is larger than an item.
  const [some, others] = [task.tables.slice(0, 100), task.tables.slice(100, 200)];
  const resync = await begin('resync', 200);
  await changeTask(services, task, () => ({ effects: failures(resync, some) }));
  expect(await api.operation(resync)).toMatchObject({ status: 'running', progress: { done: 100 } });

  const lane = await loadLane(services, task, task.tables[0].id);
  await saveLane(services, lane, { ...lane, state: { ...lane.state, effects: failures(resync, others) } });
  await runEffects(services, task, (await loadLane(services, task, lane.id)).state.effects);
  expect((await api.operations()).items).toMatchObject([
    { status: 'failed', progress: { done: 200, total: 400 }, result: { error: ERROR } },
  ]);
  await expect.poll(() => services.blobs.list(`tasks/${task.incarnation}/effects/`)).toEqual([]);
});

test('a cut-over and a look at the catalogue have something to say of every table', async () => {
  const { api, services, task, begin } = await largestTask();
  const cutover = await begin('cutover', 1, []);
  await amendOperation(services, task, cutover, { verdict: { ready: false, problems: TEXTS, warnings: TEXTS } });
  const { problems, warnings } = (await api.operation(cutover)).result;
  expect(problems).toEqual([...TEXTS.slice(0, problems.length - 1), `There are ${1001 - problems.length} more.`]);
  expect([problems.length > 10, warnings]).toEqual([true, problems]);

  const unsent = task.tables.map(({ id, source }) => ({ table: id, notice: { kind: 'renamed', to: source } }));
  await storeLook(services, task, undefined, { feed: '', at: 0, notices: TEXTS, unsent }, {});
  expect(await loadLastLook(services, task)).toMatchObject({ notices: TEXTS, unsent });
});

test('a deploy that changes every table names each in some alert', () => {
  let [gate, largest] = [OPEN_GATE, 0];
  const told = [];
  const release = (now) => {
    for (let closed = close(gate, now); closed; closed = close(gate, now)) {
      told.push(...closed.releasing.flatMap(({ tables }) => tables));
      gate = { ...closed, releasing: [] };
    }
  };
  for (const [at, source] of NAMES.entries()) {
    const cause = { type: 'new-table', reason: ERROR };
    gate = join(gate, { id: String(at), kind: 'schema-changed', at, table: { id: source, source }, cause });
    largest = Math.max(largest, jsonBytes(gate));
    release(at);
  }
  release(WINDOW_MS);
  expect(told).toEqual(NAMES);
  expect(largest).toBeLessThan(100_000);
});

test('the task is listed, measured and deleted', async () => {
  const topics = range(1000, (n) => String(n).padEnd(249, '题'));
  const { api } = await largestTask({ source: { type: 'kafka', brokers: ['127.0.0.1:9'], topics } });
  expect((await allItems(api.tables)).map(({ source }) => source).sort()).toEqual(NAMES.toSorted());
  expect((await rig.call('GET', `/v1/metrics?task=${api.id}`)).json.detail).toContain('larger than the 6 MB');
  await api.delete();
  expect((await refusal(api.get())).status).toBe(404);
});
