import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { afterClauses, firstDeclared } from '../../lib/model/schema/declared-columns.ts';
import { charsetOf } from '../../lib/model/schema/mysql-declaration.ts';
import { effectsOf } from '../../lib/model/schema/mysql-statement.ts';
import { MYSQL_SERVERS, startMariadb, startPostgres } from '../../scripts/servers.ts';
import { binlogSourceAt, following } from '../support/binlog.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, scratchFolder } from '../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const APPLY = { schemaChanges: 'apply' };

// The old declaration, a value, the new declaration, and whether that is spared a refresh.
const REDECLARED = [
  ['varchar(5) not null', "'a '", 'varchar(50) NULL', true],
  ['varchar(5) collate utf8mb4_bin', "'a'", "varchar(9) COLLATE utf8mb4_bin DEFAULT 'not null' COMMENT 'as (x)'", true],
  ['varchar(5)', "'é'", 'longtext', true],
  ['int not null', '-1', 'integer DEFAULT -1.5', true],
  ['int unsigned', '4294967295', 'bigint', true],
  ['bool not null', '2', 'bool NULL', true],
  ['decimal(5,2)', '1.25', 'numeric(9, 2) NULL', true],
  ['datetime(6) not null', "'2020-01-01 00:00:00.5'", 'datetime(6) NULL', true],
  ['double not null', '0.1', 'double precision NULL', true],
  ['json not null', "'[1]'", 'json NULL', true],
  ["enum('a','b')", "'b'", "enum('a', 'b', 'c')", true],
  ['int', 'null', 'int not null', false],
  ['int', '-1', 'bigint unsigned', false],
  ['decimal(5,2)', '-1', 'decimal(9,2) unsigned', false],
  ['int', '7', 'int zerofill', false],
  ['int', '0', 'int auto_increment unique', false],
  ['float', '0.1', 'double', false],
  ['binary(2)', "'ab'", 'binary(4)', false],
  ['char(3)', "'a'", 'varchar(3)', false],
  ['varchar(3)', "'a '", 'char(3)', false],
  ['text', "repeat('a', 300)", 'tinytext', false],
  ['varchar(3)', "'好'", 'varchar(3) character set latin1', false],
  ['varchar(3) character set latin1', "'é'", 'varchar(3)', false],
  ["set('a','b')", "'a,b'", "set('b','a')", false],
  ["enum('a','b')", "'a'", "enum('A','b')", false],
  ['datetime', "'1960-01-01'", 'timestamp null', false],
];

describe.each(MYSQL_SERVERS)('%s', (_, start) => {
  const mysql = databasesOn(start);

  test('a column is spared a refresh only where the server leaves its values alone', async () => {
    const each = (text) => REDECLARED.map(text).join(', ');
    const source = await mysql(`create table t (${each(([old], at) => `c${at} ${old}`)});
      insert into t values (${each(([, value]) => value)})`);
    const { structures } = await binlogSourceAt(source.url).inspect([{ source: 't', target: 't' }]);
    const { columns, collation } = structures.get('t');
    const sql = `alter table t ${each(([, , next], at) => `modify c${at} ${next}`)}`;
    const { filled, clauses } = effectsOf(sql).find(({ kind }) => kind === 'values');
    const changed = [...filled, ...afterClauses(firstDeclared(columns), clauses, charsetOf(collation)).changed];
    expect(REDECLARED.map((one, at) => one.with(3, !changed.includes(`c${at}`)))).toEqual(REDECLARED);
    const read = `select ${columns.map(({ name }) => name).filter((name) => !changed.includes(name))} from t`;
    const before = await source.rows(read);
    await source.run(`set sql_mode = ''; ${sql}`);
    expect(await source.rows(read)).toEqual(before);
  });
});

test('usual migrations cost no refresh, and those that leave the catalog as it was get theirs', async () => {
  const source = await mariadb(
    "create table t (id int primary key, v varchar(5) not null, n int); insert into t values (1, 'abcde', null)",
  );
  const target = await postgres();
  const task = await following(rig, source, target, ['t'], APPLY);
  const settled = async (sql) => {
    await source.run(`set sql_mode = ''; ${sql}`);
    await task.done(task.catchUp());
    await expect.poll(() => rig.pass(61).then(task.states)).toEqual([]);
    await task.equals(['t'], { columns: 'id, v, n' });
  };
  await settled(`alter table t modify v varchar(5) null; alter table t modify v varchar(20) null;
    alter table t add column period date, add index (n), comment 'x'; alter table t alter n set default 1`);
  await task.reaches('t', { written: 1 });
  await settled('alter table t modify v varchar(2); alter table t modify v varchar(20)');
  await settled('alter table t modify n int not null; alter table t modify n int null');
  await settled('alter table t drop n; alter table t add n int');
  await settled(`alter table t ${'/* long */ '.repeat(30_000)} modify n int not null`);
});

/** Draws out the time after the swap in which the children still refer to the old table. */
const SLOW_SWAP =
  'package pt_online_schema_change_plugin; sub new { bless {}, shift } sub after_swap_tables { sleep 2 } 1;';
/** A parent that was deleted in that time would leave an orphan, over which the tool fails. */
const CASCADES = `exists (select 1 from information_schema.referential_constraints
  where constraint_schema = database() and table_name = 'pets' and referenced_table_name = 'people')`;

test('pt-online-schema-change alters a masked parent under writes', async () => {
  const source = await mariadb(`create table people (id int primary key, email text, name text, note text);
    create table pets (id int primary key, owner int, foreign key (owner) references people (id) on delete cascade);
    insert into people select seq, concat('secret', seq), 'n', 'x' from seq_1_to_400; insert into pets select id, id from people`);
  const target = await postgres();
  const tables = ['*', { source: 'people', mask: { email: 'null' } }];
  const task = await following(rig, source, target, tables, APPLY);
  const { port, username, password, pathname } = new URL(source.url);
  const alter = 'change email contact text after note, change name title text, add tier int not null default 3';
  const plugin = `${scratchFolder()}/slow-swap.pl`;
  writeFileSync(plugin, SLOW_SWAP);
  let isRunning = true;
  const tool = promisify(execFile)('pt-online-schema-change', [
    ...['--execute', '--no-version-check', '--recursion-method=none', '--no-check-alter', '--chunk-size=40'],
    ...['--sleep=0.2', `--plugin=${plugin}`, '--alter-foreign-keys-method=rebuild_constraints', `--alter=${alter}`],
    `h=127.0.0.1,P=${port},u=${username},${password && `p=${password},`}D=${pathname.slice(1)},t=people`,
  ]).finally(() => {
    isRunning = false;
  });
  for (let id = 1; isRunning; id++) {
    const write = `insert into people (id) values (${1000 + id}); update people set note = 'y' where id = ${400 - id};
      delete from people where id = ${id} and ${CASCADES}`;
    await source.run(write).catch((error) => expect(error.message).toMatch(/deadlock/i));
    await rig.pass(id % 10 === 0 ? 61 : 1);
  }
  await tool;
  await source.run("update people set contact = 'secret' where id > 390; delete from people where id = 399");
  await task.done(task.catchUp());
  await expect.poll(() => rig.pass(61).then(task.states)).toEqual([]);
  await task.equals(['people'], { columns: 'id, title, note, tier' });
  await task.equals(['pets']);
  expect(await target.rows("select count(*) from people p where p::text like '%secret%'")).toEqual(['0']);
  expect(
    await target.rows("select column_name from information_schema.columns where table_name = 'people' order by 1"),
  ).not.toContain('name');
  expect((await task.tables()).items).toHaveLength(2);
});

test("gh-ost's two-step swap costs no refresh for an index, and the verify finds the rows that it left out", async () => {
  const source = await mariadb('create table t (id int primary key, v int); insert into t values (1, 1), (2, 1)');
  const task = await following(rig, source, await postgres(), ['t'], APPLY);
  await source.run(`create table _t_gho like t; alter table _t_gho add unique (v); insert ignore into _t_gho select * from t;
    alter table t rename _t_del; alter table _t_gho rename t; drop table _t_del`);
  await expect.poll(() => rig.pass(61).then(task.states)).toEqual([expect.stringMatching(/^t incremental .*verif/i)]);
  await task.reaches('t', { written: 2 });
});
