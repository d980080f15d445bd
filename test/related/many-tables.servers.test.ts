// The start and first copy of many small tables.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';
import { defined, dirtyAtLast, expectNoAlert, started } from './following.ts';

let writersCalls = 0;
const rig = embeddedRuntime({ onAwsCall: (caller) => caller === 'writer' && writersCalls++ });
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

function schemaOf(count, { isChain = false } = {}) {
  const tables = range(count, (n) => `t${n}`);
  const key = (at) => (isChain && at > 0 ? `, foreign key (up) references t${at} (id)` : '');
  const ddl = tables.map((name, at) => `create table ${name} (id int primary key, up int, v varchar(9)${key(at)})`);
  const rows = tables.map((name) => `insert into ${name} values (1, 1, 'a'), (2, 2, '${name}')`);
  return { tables, ddl: ddl.join(';'), filled: [...ddl, ...rows].join(';') };
}

describe.each([
  ['PostgreSQL to PostgreSQL', postgres, postgres],
  ['PostgreSQL to MariaDB', postgres, mariadb],
  ['MariaDB to PostgreSQL', mariadb, postgres],
])('%s', (_, from, to) => {
  test('a chain is copied whole, and a rejected row takes only its descendants along', async () => {
    const { tables, ddl, filled } = schemaOf(12, { isChain: true });
    const source = await from(`${filled}; delete from t12`);
    const target = await to(`${ddl}; alter table t10 add check (v <> 't10'); insert into t1 values (7, 7, 'old')`);
    const task = await defined(rig, source, target, tables);
    await task.start({ confirm: true });
    for (const name of tables) await task.reaches(name, { status: 'incremental' });
    expect(await dirtyAtLast(task)).toEqual({ 't10 2': 'check', 't11 2': 'foreign-key' });
    await task.reaches('t9', { read: 2, written: 2 });
    expect(await target.rows('select id from t1 union all select id from t11 order by 1')).toEqual(['1', '1', '2']);
  });
});

test.each([
  ['related', { isChain: true }, true],
  ['unrelated', {}, true],
  ['missing', {}, false],
])('the copy of 100 %s tables takes fewer AWS calls than there are tables', async (_, shape, hasTargets) => {
  const { tables, ddl, filled } = schemaOf(100, shape);
  const [source, target] = [await postgres(filled), await postgres(hasTargets ? ddl : '')];
  writersCalls = 0;
  const task = await started(rig, source, target, tables);
  expect(writersCalls).toBeLessThan(100);
  await task.equals(tables);
});

test('a table that cannot be emptied is blamed alone', async () => {
  const { tables, ddl, filled } = schemaOf(14);
  const target = await postgres(`${ddl}; insert into t5 values (7, 7, 'old')`);
  const task = await defined(rig, await postgres(filled), target, tables);
  await target.run('begin; lock table t5 in share mode');
  await task.start({ confirm: true });
  for (const name of tables.filter((one) => one !== 't5')) await task.reaches(name, { status: 'incremental' });
  await target.run('commit');
  await rig.pass(4);
  await task.equals(tables);
  await expectNoAlert(rig, task);
});

test('a table that is locked at the source holds up no other', async () => {
  const { tables, ddl, filled } = schemaOf(14);
  const source = await postgres(filled);
  const wire = await behindWire(await postgres(ddl));
  const task = await defined(rig, source, wire, tables);
  // The writer empties the targets before it reads a row.
  const isLocked = wire.before(/select exists \(select 1 from/, () => source.run('begin; lock table t5'));
  await task.start();
  await isLocked;
  for (const name of tables.filter((one) => one !== 't5')) await task.reaches(name, { status: 'incremental' });
  await task.reaches('t5', { status: 'full-sync' });
  await source.run('commit');
  await rig.pass(4);
  await task.equals(tables);
  await expectNoAlert(rig, task);
});

test('a table that was paused before the first start stays so, and its children wait for it', async () => {
  const { tables, ddl, filled } = schemaOf(4, { isChain: true });
  const task = await defined(rig, await postgres(filled), await postgres(ddl), tables);
  await task.table('t3').pause();
  await task.start();
  await task.reaches('t2', { status: 'incremental' });
  await task.reaches('t3', { status: 'paused', read: 0 });
  await task.reaches('t4', { status: 'full-sync', waitingFor: ['t3'] });
  await task.table('t3').start();
  await task.equals(tables);
});
