// What is withheld stays withheld, whatever happens at the source or in the editor.
import { expect, test } from 'vitest';
import { startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mysql] = [databasesOn(startPostgres), databasesOn(() => startMysql('8.4'))];
const PEOPLE = "create table people (id int primary key, email varchar(80)); insert into people values (1, 'CANARY')";
const TABLES = "select tablename from pg_tables where schemaname = 'public' order by 1";
const problemsOf = async (task) => (await refusal(task.start())).message;

test('a copy of what is withheld does not join a pattern until an entry names it', async () => {
  const source = await postgres(`${PEOPLE}; create table secrets (id int primary key, token text);
    create table orders (id int primary key, region text); insert into orders values (1, 'us')`);
  const target = await postgres();
  const entries = [
    { source: 'public.*', except: ['secrets'] },
    { source: 'people', mask: { email: 'hash' } },
    { source: 'public.orders', where: { region: 'eu' } },
  ];
  const task = await rig.start(target, entries, from(source));
  await task.done(task.catchUp());
  await source.run(`alter table people rename email to contact; update people set contact = 'CANARY 2'`);
  await task.done(task.catchUp());
  const copyOf = (table, name) =>
    `create table ${name} (like ${table} including all); insert into ${name} table ${table};`;
  await source.run(`${copyOf('people', 'backup')} ${copyOf('people', '_people_gho')} ${copyOf('orders', 'archive')}
    alter table secrets rename to vault; create table notes (id int primary key)`);
  await rig.pass(61);
  await task.reaches('public.notes', { status: 'incremental' });
  expect((await task.get()).notices).toEqual([
    expect.stringMatching(/archive.*filtered/),
    expect.stringMatching(/backup.*"contact"/),
    expect.stringMatching(/vault.*excepted/),
  ]);
  await task.pause();
  await task.start();
  expect(await target.rows(TABLES)).toEqual(['notes', 'orders', 'people']);
  await task.put({
    ...task.definition,
    tables: [...entries, { source: 'public.backup', mask: { contact: 'redact' } }],
  });
  await expect.poll(() => target.rows('select contact from backup')).toEqual(['REDACTED']);
});

test('a pattern’s rules hold for a named table, and only a confirmed definition lifts them', async () => {
  const source = await postgres(`${PEOPLE}; create table plain (id int primary key)`);
  const target = await postgres();
  const pattern = { source: 'public.*', mask: { email: 'email' } };
  const task = await rig.start(target, [pattern, { source: 'people', dirtyThreshold: 5 }], from(source));
  await task.done(task.catchUp());
  expect(await target.rows('select email from people')).toEqual([expect.stringMatching(/^[\da-f]{32}@example.com$/)]);
  await task.pause();
  const lifted = [pattern, { source: 'people', mask: { email: 'keep' } }];
  for (const tables of [
    lifted,
    [{ source: 'public.*' }],
    [{ source: 'PUBLIC.people' }],
    [{ ...pattern, except: ['people'] }, { source: 'people' }],
  ])
    expect((await refusal(task.put({ ...task.definition, tables }))).message).toContain('"email" of people');
  await task.put({ ...task.definition, tables: lifted }, { confirm: true });
  await task.start();
  await task.done(task.verify({ repair: true, confirm: true }));
  expect(await target.rows('select email from people')).toEqual(['CANARY']);
});

test('a start refuses a rule or an exception that meets nothing', async () => {
  const entry = { source: 'public.*', except: ['public.secret'], mask: { emial: 'hash' } };
  const message = await problemsOf(await rig.define(await postgres(), [entry], from(await postgres(PEOPLE))));
  expect(message).toMatch(/public.secret, which the source lacks.*"emial", which none of its tables has/s);
});

test('a column that is computed from a withheld one is withheld, also when it comes later', async () => {
  const source = await mysql(`${PEOPLE}; alter table people add shouted text as (upper(email)) stored`);
  const [target, name] = [await postgres(), `${new URL(source.url).pathname.slice(1)}.people`];
  const settings = { source: { type: 'mysql', url: source.url, changes: 'binlog' }, schemaChanges: 'apply' };
  const task = await rig.start(target, [{ source: name, mask: { email: 'hash' } }], settings);
  await task.done(task.catchUp());
  await source.run(
    "alter table people add again text as (concat(shouted, '!')); insert into people (id, email) values (2, 'CANARY')",
  );
  await task.done(task.catchUp());
  const rows = await target.rows('select * from people');
  expect([rows.length, rows.join().includes('CANARY')]).toEqual([2, false]);
  expect((await task.get()).notices.join()).toMatch(/"shouted".*not copied.*"again".*not copied/);
});

test.each([
  ['PostgreSQL', postgres, "create type mood as enum ('ok');", 'mood', 'create unique index on t (lower(login))'],
  ['MySQL', mysql, '', "enum('ok')", 'create unique index by_login on t ((lower(login)))'],
])('a mask fits its column in %s, or the start is refused', async (_, database, types, mood, index) => {
  const columns = 'id varchar(20) primary key, pin varchar(8), login varchar(30), name varchar(9) not null, born date';
  const source = await postgres(
    `create table t (${columns}, mood text); insert into t values ('1', '1', 'a', 'a', now(), 'x')`,
  );
  const target = await database(`${types} create table t (${columns}, mood ${mood}); ${index}`);
  const misfits = { pin: 'hash', login: 'redact', name: 'null', born: { value: 'never' }, mood: 'redact' };
  const task = await rig.define(target, [{ source: 'public.t', mask: misfits }], from(source));
  const message = await problemsOf(task);
  for (const name of Object.keys(misfits)) expect(message).toContain(`of "${name}" in public.t does not fit`);
  const mask = {
    id: 'hash',
    pin: 'null',
    login: 'email',
    name: { value: 'Someone' },
    born: { value: '1970-01-01' },
    mood: { value: 'ok' },
  };
  await task.put({ ...task.definition, tables: [{ source: 'public.t', mask }] });
  await task.start();
  await task.done(task.catchUp());
  const [first] = await target.rows('select id, login, name, born, mood from t');
  expect(first).toMatch(/^[\da-f]{20}\|[\da-f]{18}@example.com\|Someone\|1970-01-01\|ok$/);

  // A wider column must not give the row another key.
  await task.pause();
  await target.run(database === mysql ? 'alter table t modify id varchar(64)' : 'alter table t alter id type text');
  await source.run("update t set pin = '2'");
  await task.start();
  expect((await task.done(task.verify())).result).toMatchObject({ rows: 1, missing: 0, extra: 0, different: 0 });
  expect(await target.rows('select id, login, name, born, mood from t')).toEqual([first]);
});

const SIGNS = { gt: '>', gte: '>=', lt: '<', lte: '<=' };
const literal = (operand) => (typeof operand === 'string' ? `'${operand}'` : operand);
const asSql = (condition) =>
  typeof condition === 'object'
    ? Object.entries(condition).map(([name, operand]) =>
        name === 'notIn' ? `v not in (${operand.map(literal)})` : `v ${SIGNS[name]} ${literal(operand)}`,
      )
    : [`v = ${literal(condition)}`];

test.each([
  [
    'PostgreSQL',
    postgres,
    [
      [
        'interval',
        { gte: '30 days', lt: 'P1Y' },
        ['7 days', '100 days', '1 year', '1 mon', '720:00:00', '1 year -1 day', '-40 days'],
      ],
      ['time', { gt: '9:30' }, ['09:29:59.5', '10:00', '24:00']],
      ['date', { lt: '2027-01-01' }, ['12000-01-01', '3000-01-01 BC', 'infinity', '2026-12-31']],
      ['numeric', { gt: 5 }, ['NaN', '4', '10']],
      ['bit(3)', '101', ['101', '001']],
      ['text collate "C"', { gte: 'a' }, ['B', 'b']],
    ],
  ],
  [
    'MySQL',
    mysql,
    [
      ['bit(1)', true, [1, 0]],
      ['bit(8)', { gte: 10 }, [2, 9, 10, 200]],
      ['time', { gte: '-01:00:00', lt: '99:00:00' }, ['-02:00:00', '-00:30:00', '100:00:00', '20:00:00']],
      ['varchar(9)', 'eu', ['EU', 'éu', 'eu ', 'us']],
      ['varchar(9) collate utf8mb4_general_ci', { notIn: ['eu'] }, ['EU ', 'Éu', 'us']],
      ['varchar(9) character set latin1', 'ar', ['AR', 'år']],
      ["enum('EU','US')", 'eu', ['EU', 'US']],
    ],
  ],
])(
  'a filter keeps the rows that the same condition does in %s, from the copy and the log',
  async (_, database, cases) => {
    const source = await database(
      cases.map(([type], at) => `create table t${at} (id int primary key, v ${type})`).join(';'),
    );
    const rowsOf = (values, first) => values.map((value, id) => `(${first + id}, ${literal(value)})`);
    const fill = (first) =>
      source.run(cases.map(([, , values], at) => `insert into t${at} values ${rowsOf(values, first)}`).join(';'));
    await fill(0);
    const target = await postgres();
    const entries = cases.map(([, condition], at) => ({ source: `t${at}`, where: { v: condition } }));
    const changes = database === mysql ? 'binlog' : 'logical';
    const task = await rig.start(target, entries, { source: { type: source.type, url: source.url, changes } });
    await task.done(task.catchUp());
    await fill(100);
    await task.done(task.catchUp());
    for (const [at, [type, condition]] of cases.entries())
      expect(await target.rows(`select id from t${at} order by id`), type).toEqual(
        await source.rows(`select id from t${at} where ${asSql(condition).join(' and ')} order by id`),
      );
  },
);

test('a condition that cannot be judged as the source would is refused', async () => {
  const source = await postgres(`create type mood as enum ('sad', 'ok');
    create table t (id int primary key, a inet, b mood, c mood, d text collate "en-x-icu", e interval)`);
  const where = { a: '10.0.0.1', b: { gt: 'sad' }, c: 'okay', d: { lt: 'm' }, e: 'a while' };
  const message = await problemsOf(await rig.define(await postgres(), [{ source: 't', where }], from(source)));
  for (const name of Object.keys(where)) expect(message).toContain(`column "${name}"`);
});
