import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);

test('a new column is alerted though the writer never learnt that the target had added it', async () => {
  const target = await behindWire(await database('create table t (id int primary key)'));
  const task = await rig.start(target, ['t'], { schemaChanges: 'apply' });
  const commitsIt = { test: (text) => /add column/i.test(target.sent) && /commit/i.test(text) };
  const stalled = target.stallAt(commitsIt, { isDelivered: true });
  await task.send([insert('t', { id: 1, note: 'new' })]);
  await stalled;
  await expect.poll(() => target.rows("select 1 from pg_attribute where attname = 'note'")).toEqual(['1']);
  target.dropConnections();
  await rig.pass(200);
  await task.reaches('t', { written: 1 });
  await expect.poll(() => task.alertsOf('schema-changed')).toHaveLength(1);
});
