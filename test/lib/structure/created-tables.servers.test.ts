// When a created table gets what: at once, after its first copy, at the cut-over, and when the source loosens it.
import { expect, test } from 'vitest';
import { startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mysql] = [databasesOn(startPostgres), databasesOn(() => startMysql('8.4'))];
const binlog = ({ url }) => ({ source: { type: 'mysql', url, changes: 'binlog' } });
const CONSTRAINTS = `select pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace and contype <> 'p' order by 1`;
const FAMILY = `create table p (id serial primary key, code text not null unique);
  create table c (id int primary key, p int references p on delete cascade, n int check (n < 5));
  insert into p (code) values ('a'); insert into c values (1, 1, 1)`;
const AFTER_COPY = ['CHECK ((n < 5))', 'UNIQUE (code)'];

test('constraints come after the copy, and foreign keys only with a cut-over that finds the rows equal', async () => {
  const [source, target] = [await postgres(FAMILY), await postgres()];
  const task = await rig.start(target, ['public.*'], from(source));
  await expect.poll(() => target.rows(CONSTRAINTS)).toEqual(AFTER_COPY);
  await target.run('update c set n = 2');
  expect((await task.done(task.cutover())).result).toMatchObject({ ready: false, warnings: [] });
  expect(await target.rows(CONSTRAINTS)).toEqual(AFTER_COPY);
  await task.done(task.verify({ repair: true, confirm: true }));
  expect((await task.done(task.cutover())).result).toMatchObject({ ready: true, warnings: [] });
  expect(await target.rows(CONSTRAINTS)).toEqual(await source.rows(CONSTRAINTS));
  await source.run('delete from p');
  await expect.poll(() => target.rows('select count(*) from c')).toEqual(['0']);
});

test('what the source loosens rejects no row, and what an operator has added stays', async () => {
  const source = await postgres(`${FAMILY}; create type state as enum ('a');
    create table t (id int primary key, s state, v varchar(2) not null, gone int not null) partition by range (id);
    create table t1 partition of t for values from (0) to (10)`);
  const target = await postgres();
  const task = await rig.start(target, ['public.*'], from(source));
  await expect.poll(() => target.rows(CONSTRAINTS)).toEqual(AFTER_COPY);
  await target.run('alter table c add check (id < 9)');
  await source.run(`alter type state add value 'b'; alter table t alter v drop not null, alter v type varchar(9), drop gone;
    create table t2 partition of t for values from (10) to (20); alter table p drop constraint p_code_key; alter table c drop constraint c_n_check`);
  await source.run(`insert into t values (11, 'b', null), (12, 'a', 'longer'); insert into p (code) values ('a');
    insert into c values (2, 1, 7), (9, 1, 1)`);
  await task.done(task.catchUp());
  expect(await task.causes()).toEqual({ 9: 'check' });
  expect(await target.rows('select id, s, v from t order by id')).toEqual(['11|b|NULL', '12|a|longer']);
  expect(await target.rows(CONSTRAINTS)).toEqual(['CHECK ((id < 9))']);
  expect((await task.schema()).items).toContainEqual(
    expect.objectContaining({ kind: 'check', automatic: false, sql: expect.stringContaining('DROP') }),
  );
});

test('a type that Rowkeeper chose gives way to a value that it cannot hold, in the copy and in the log', async () => {
  const source =
    await mysql(`create table t (id bigint unsigned auto_increment primary key, a tinyint(1) not null default 1,
    b tinyint(1) default 0, c tinyint(1), size enum('s', 'm')); insert into t values (1, 2, 1, 1, 's')`);
  const target = await postgres();
  const task = await rig.start(target, ['*'], binlog(source));
  await expect.poll(async () => (await target.rows(CONSTRAINTS)).length).toBe(1);
  await source.run(
    "alter table t modify size enum('s', 'm', 'xl'); insert into t values (18446744073709551615, 1, -1, 0, 'xl')",
  );
  await task.done(task.catchUp());
  expect(await target.rows('select * from t order by id')).toEqual(['1|2|1|t|s', '18446744073709551615|1|-1|f|xl']);
  await rig.pass(61);
  await expect.poll(() => target.rows(CONSTRAINTS)).toEqual([expect.stringContaining('xl')]);
  expect((await task.done(task.verify())).result).toMatchObject({ different: 0, dirty: 0 });
});

test('an index that the target refuses is shown without its values, stops no change, and is tried again', async () => {
  const [source, target] = [await postgres('create table t (id int primary key, code text unique)'), await postgres()];
  await target.run(`create function spoil() returns event_trigger language plpgsql as $$ begin
      if to_regclass('public.t') is not null and not exists (select from public.t) then insert into public.t values (-1, 'CANARY'), (-2, 'CANARY'); end if;
    exception when undefined_table then null; end $$;
    create event trigger spoil on ddl_command_end when tag in ('CREATE TABLE') execute function spoil()`);
  const task = await rig.start(target, ['public.t'], { ...from(source), initialSync: 'none' });
  await task.reaches('public.t', { building: { done: 0, total: 1, error: expect.stringMatching(/unique/i) } });
  await source.run("insert into t values (1, 'a')");
  await task.reaches('public.t', { written: 1 });
  expect(JSON.stringify([await task.table('public.t').get(), await task.logs()])).not.toContain('CANARY');
  await target.run('delete from t where id < 0');
  await rig.pass(181);
  await task.reaches('public.t', { building: null });
  expect(await target.rows(CONSTRAINTS)).toEqual(['UNIQUE (code)']);
});

test('a cut-over names what blocks, and adds no key that would stop the task', async () => {
  const source = await postgres(FAMILY);
  const target =
    await postgres(`create role plain login password 'plain'; grant create on schema public to plain; set role plain;
    create table p (id int primary key, code text not null); reset role`);
  const url = Object.assign(new URL(target.url), { username: 'plain', password: 'plain' }).href;
  const task = await rig.start({ ...target, url }, ['public.*'], from(source));
  await task.done(task.catchUp());
  expect((await task.done(task.cutover())).result).toMatchObject({
    ready: false,
    problems: [expect.stringMatching(/public.p.*"id".*Run: /), expect.stringMatching(/c_p_fkey.*"finish"/)],
    warnings: [expect.stringMatching(/public.p.*UNIQUE/i)],
  });
  const { result } = await task.done(task.applySchema({ confirm: true }));
  expect(result.problems).toEqual([expect.stringMatching(/c_p_fkey.*GRANT SET/)]);
  expect(await target.rows(CONSTRAINTS)).toEqual(AFTER_COPY);
  await target.run('grant set on parameter session_replication_role to plain');
  expect((await task.done(task.cutover())).result).toMatchObject({ ready: true, warnings: [] });
});

test('a key on text is carried from MySQL, and gives way to a row that spells its parent otherwise', async () => {
  const source = await mysql(`create table p (code char(2) primary key); insert into p values ('eu');
    create table c (id int primary key, code char(2), foreign key (code) references p (code)); insert into c values (1, 'eu')`);
  const target = await postgres();
  const task = await rig.start(target, ['*'], binlog(source));
  const ofIndex = expect.stringContaining('ignores case in this unique index');
  expect((await task.done(task.cutover())).result).toMatchObject({ ready: true, warnings: [ofIndex] });
  expect(await target.rows(CONSTRAINTS)).toEqual([expect.stringContaining('FOREIGN KEY')]);
  await source.run("insert into c values (2, 'EU')");
  expect((await task.done(task.cutover())).result).toMatchObject({
    ready: true,
    warnings: [ofIndex, expect.stringContaining('another case')],
  });
  expect(await target.rows('select code from c order by id')).toEqual(['eu', 'EU']);
});
