// Tables whose rows cannot be looked up at the source.
import { expect, onTestFinished, test } from 'vitest';
import { mysqlAudit } from '../../../lib/connectors/mysql/audit/audit.ts';
import { MysqlPool } from '../../../lib/connectors/mysql/pool.ts';
import { SIDES } from '../../../lib/connectors/sql/audit.ts';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { expectEqual } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { CLEAN, following, whileBusy } from '../../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);
const mysql = databasesOn(() => startMysql('8.4'));

/** Each invocation is over after one step, so the next has only what was stored. */
async function inManyInvocations(work) {
  let isOver = false;
  const result = work.finally(() => (isOver = true));
  while (!isOver) {
    await rig.runtime.advance(21);
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
  return result;
}

const countOf = (text, pattern) => text.match(pattern)?.length ?? 0;

test('a table without a key is read a fixed number of times, however many of its rows differ', async () => {
  const ddl = 'create table t (n int, note text); alter table t replica identity full;';
  const source = await behindWire(
    await postgres(`${ddl} insert into t select n, repeat('x', 60) from generate_series(1, 45000) n`),
  );
  const target = await postgres(ddl);
  const task = await following(rig, source, target, ['t']);
  await target.run('delete from t where n > 2000; insert into t select * from t where n <= 100');
  source.sent = '';
  expect(await inManyInvocations(task.compare())).toMatchObject({ rows: 45_000, missing: 43_000, extra: 100 });
  expect(countOf(source.sent, /ctid >= '\(0,0\)'/g)).toBe(3);
  expect(await task.repair()).toMatchObject({ status: 'done', repaired: 43_100 });
  await expectEqual(source, target);
  expect(await task.stateOf('t')).toMatchObject({ drift: null, verifiedAt: expect.any(String) });
}, 300_000);

test('a busy table with a hashed key is repaired by looking its rows up', async () => {
  const source = await behindWire(
    await postgres(`create table t (email text primary key, n int);
      insert into t select 'user' || n || '@example.com', n from generate_series(1, 12000) n`),
  );
  const target = await postgres();
  const task = await following(rig, source, target, [{ source: 't', mask: { email: 'hash' } }]);
  const churn = (n) => `update t set n = n - 1 where n <= 1; insert into t values ('new${n}', 20000);
    delete from t where email in ('new${n - 1}', 'guest'); insert into t select 'guest', 20000 where ${n % 2 === 0}`;
  await whileBusy(source, churn, async () => {
    expect(await inManyInvocations(task.compare())).toMatchObject(CLEAN);
    expect(await task.stateOf('t')).toMatchObject({ drift: null, verifiedAt: expect.any(String) });
    await target.run(`update t set n = 2 where n between 3 and 6002; delete from t where n between 7001 and 7010;
      insert into t values ('stray', 5)`);
    expect(await task.repair()).toMatchObject({ different: 6000, missing: 10, extra: 1, repaired: 6011 });
  });
  await expectEqual(source, target, 't', 'x.n');
}, 300_000);

test('a key that the target would round is dirty and no difference, and the others are repaired', async () => {
  const source = await postgres(`create table t (at timestamp primary key, n int);
    insert into t select '2027-01-01'::timestamp + n * interval '1 second', n from generate_series(1, 50) n;
    insert into t values ('2027-01-01 00:00:05.25', null)`);
  const target = await mysql('create table t (at datetime primary key, n int)');
  const task = await following(rig, source, target, ['t']);
  expect(await task.compare()).toMatchObject({ ...CLEAN, rows: 51, dirty: 1 });
  await target.run(
    "update t set n = 0 where n = 1; delete from t where n = 2; insert into t values ('2020-01-01', 99)",
  );
  expect(await task.repair()).toMatchObject({ different: 1, missing: 1, extra: 1, repaired: 3 });
  expect(await target.rows('select n from t order by at')).toEqual(
    await source.rows('select n from t where n > 0 order by at'),
  );
});

test.each([
  ['MariaDB', mariadb],
  ['MySQL', mysql],
])('%s: slices hold each row once, by an index or by a checksum', async (_, open) => {
  const digits = `(${Array.from({ length: 60 }, (_, n) => `select ${n} n`).join(' union all ')})`;
  const database = await open(`create table t (n int, flag int, code varchar(9), key (flag), key (code));
    insert into t select a.n * 3600 + b.n * 60 + c.n, 1, if(c.n = 0, null, concat(if(c.n % 2, 'a', 'A'), a.n * 60 + b.n))
    from ${digits} a, ${digits} b, ${digits} c`);
  const pool = new MysqlPool({ url: database.url }, undefined, 'source');
  onTestFinished(() => pool.close());
  const table = await mysqlAudit(pool, SIDES.source).open('t', {});
  for (const [withheld, fewest] of [
    [[], 10],
    [['code'], 2],
  ]) {
    const [seen, cursors] = [[], []];
    do {
      const { batches, cursor } = await table.slice(['n'], withheld, cursors.at(-1) ?? null);
      for await (const rows of batches) for (const [n] of rows) seen.push(n);
      cursors.push(cursor);
    } while (cursors.at(-1));
    expect([seen.length, new Set(seen).size]).toEqual([216_000, 216_000]);
    expect(cursors.length).toBeGreaterThanOrEqual(fewest);
    expect(/code/.test(cursors.join())).toBe(withheld.length === 0);
  }
});
