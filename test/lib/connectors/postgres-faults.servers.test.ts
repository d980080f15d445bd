import { describe, expect, test } from 'vitest';
import { toldOnce } from '../../../lib/model/shared-problems.ts';
import { POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { connectTarget, targetContract, write } from './contract.ts';
import { faultsContract } from './faults-contract.ts';

const [debian, newest] = POSTGRES_SERVERS.map(([, start]) => databasesOn(start));

describe('PostgreSQL 18', () => targetContract(newest));
describe('upsert', () => faultsContract(newest));
describe('copy', () => faultsContract(debian, { mode: 'copy' }));

/** Connects as a user who owns nothing, and so is subject to policies. */
async function asWriter(ddl) {
  const database = await debian(`create table t (id int primary key, v text); insert into t values (1, 'a'); ${ddl}`);
  const url = new URL(database.url);
  url.password = 'pw';
  url.username = `writer_${url.pathname.slice(1)}`;
  await database.run(`create role ${url.username} login password '${url.password}'; grant all on t to ${url.username}`);
  return { database, ...(await connectTarget({ ...database, url: url.href })) };
}

test.each([
  'create policy p on t for select using (true); create policy q on t for update using (true)',
  "create policy p on t using (v <> 'a')",
  "create policy p on t using (true); create policy q on t as restrictive for delete using (v <> 'a')",
])('a policy that would swallow a delete stops the table: %s', async (policies) => {
  const { database, target, apply } = await asWriter(`alter table t enable row level security; ${policies}`);
  const [problem] = toldOnce(await target.problems(['t'], { willCreate: false }));
  await expect(apply('t', [write('delete', { id: '1' })])).rejects.toMatchObject({
    kind: 'unavailable',
    message: problem,
  });
  await database.run(problem.match(/Run: (.*?;)/)[1]);
  expect(await target.problems(['t'], { willCreate: false })).toEqual([]);
});

test('a policy that hides nothing can still refuse a row', async () => {
  const { apply } = await asWriter(
    "alter table t enable row level security; create policy p on t using (true) with check (v <> 'no')",
  );
  const writes = [
    write('delete', { id: '1' }),
    write('upsert', { id: '2', v: 'no' }),
    write('upsert', { id: '3', v: 'yes' }),
  ];
  expect(await apply('t', writes)).toEqual(['ok', 'other', 'ok']);
});
