import { describe, expect, test } from 'vitest';
import { SWEEP } from '../../../lib/model/topology.ts';
import { readLease } from '../../../lib/store/lease.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const TABLE = 'create table t (id int primary key);';
const PATIENTLY = { timeout: 40_000 };

let sentBySweep = 0;
const rig = embeddedRuntime({
  timeoutSeconds: { reader: 4 },
  onAwsCall(caller, { input }) {
    if (caller === 'retrier' && String(input.QueueUrl).endsWith('/reads')) sentBySweep++;
  },
});
const postgres = databasesOn(startPostgres);

async function resting(database) {
  const [source, target] = [await database(`${TABLE} create table other (id int)`), await postgres(TABLE)];
  const task = await rig.start(target, ['t'], from(source));
  const { services } = rig.runtime;
  const nextRun = async () => (await readLease(services, await loadTask(services, task.id)))?.rest?.nextRunId;
  async function restsAgain() {
    const last = await nextRun();
    await expect.poll(async () => (await nextRun()) ?? last, PATIENTLY).not.toBe(last);
  }
  await restsAgain();
  return { source, target, task, restsAgain };
}

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', databasesOn(startMariadb)],
])('a reader of %s that rests', (_, database) => {
  test('knows its lag, and misses no change and no watermark', async () => {
    const { source, target, task, restsAgain } = await resting(database);
    await restsAgain();
    expect(await task.get()).toMatchObject({ lagSeconds: 0, health: 'ok' });

    await source.run('insert into t values (1)');
    expect((await task.wait(await task.catchUp())).status).toBe('done');
    expect(await target.rows('select id from t')).toEqual(['1']);
  });
});

test('a reader that rests lets the source drop its log, and the sweep sends no other', async () => {
  const { source, restsAgain } = await resting(postgres);
  await source.run('insert into other select generate_series(1, 1000)');
  const [head] = await source.rows('select pg_current_wal_flush_lsn()');
  const before = sentBySweep;
  await rig.runtime.aws.queues.retries.send({ MessageBody: JSON.stringify(SWEEP.message) });
  await rig.runtime.settle();
  expect(sentBySweep).toBe(before);

  await restsAgain();
  const isPast = `select confirmed_flush_lsn >= '${head}' from pg_replication_slots where database = current_database()`;
  await expect.poll(() => source.rows(isPast)).toEqual(['t']);
});
