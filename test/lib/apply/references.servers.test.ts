import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from, T } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);

test('a reference that is partly NULL breaks a MATCH FULL key, in the copy and in the log', async () => {
  const tables =
    'create table p (a int, b int, primary key (a, b)); create table t (id int primary key, a int, b int);';
  const rows = (id) => `insert into t values (${id}, 1, 1), (${id + 1}, null, null), (${id + 2}, 1, null)`;
  const source = await database(`${tables} insert into p values (1, 1); ${rows(1)}`);
  const target = await database(`${tables} alter table t add foreign key (a, b) references p match full`);
  const task = await rig.start(target, ['public.p', T], from(source));
  await task.reaches(T, { status: 'incremental', dirty: 1 });
  await source.run(rows(11));
  await task.reaches(T, { dirty: 2 });
  expect(await target.rows('select id from t order by id')).toEqual(['1', '2', '11', '12']);
});
