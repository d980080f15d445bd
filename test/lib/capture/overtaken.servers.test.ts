import { expect, test, vi } from 'vitest';
import { Overtaken } from '../../../lib/model/failures.ts';
import { sendBatches } from '../../../lib/store/send-batches.ts';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { following } from '../../support/verify.ts';

vi.mock('../../../lib/store/send-batches.ts', { spy: true });

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const TABLE = 'create table t (id int primary key)';

test.each([
  ['a watermark', async () => {}, []],
  ['a change', (source) => source.run('insert into t values (1)'), ['1']],
])('a reader that is overtaken while it sends %s leaves that to its next run', async (_, write, rows) => {
  const [source, target] = [await postgres(TABLE), await postgres(TABLE)];
  const task = await following(rig, source, target, ['t']);
  sendBatches.mockClear().mockRejectedValueOnce(new Overtaken());
  await write(source);
  expect(await task.done(task.catchUp())).toMatchObject({ status: 'done' });
  expect(sendBatches.mock.settledResults[0].type).toBe('rejected');
  expect(await task.get()).toMatchObject({ status: 'running', error: null });
  expect(await target.rows('select id from t')).toEqual(rows);
});
