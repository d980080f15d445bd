import { expect, test, vi } from 'vitest';
import { LaneSession } from '../../../lib/apply/lane/session.ts';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, insert, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);

test('an ignore searches many dirty rows in several steps, and misses none', { timeout: 300_000 }, async () => {
  const db = await database('create table t (id int primary key, a varchar(1), b varchar(1))');
  const task = await rig.start(db, ['t'], { dirtyThreshold: 100_000 });
  await task.send(range(25_000, (id) => insert('t', { id, [id % 100 ? 'a' : 'b']: 'long' })));
  await task.reaches('t', { dirty: 25_000 }, 200_000);
  const saves = vi.spyOn(LaneSession.prototype, 'save');

  expect((await task.done(task.ignore({ tables: ['t'], column: 'b' }))).result).toMatchObject({ ignored: 250 });
  const searches = saves.mock.calls.flatMap(([deltas]) => deltas.filter(({ type }) => type === 'job-searched'));
  expect(searches.length).toBeGreaterThan(1);
});
