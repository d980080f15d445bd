import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { postgresTool } from '../../scripts/servers/programs.ts';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { commandLineOf } from '../support/cli.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { from, replicator, T } from '../support/replication.ts';
import { embeddedRuntime, range, refusal, scratchFolder } from '../support/runtime.ts';
import { following } from '../support/verify.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];
const rowkeeper = commandLineOf(rig);
const replicate = replicator(rig, postgres);

const kindsLeft = async (task) => (await allItems(task.schema)).map(({ kind }) => kind);

test('psql runs the script as it is, and no name becomes a statement', async () => {
  const { target, task } = await replicate(
    `create type mood as enum ('fine');
    create table t (id serial primary key, code text not null default E'a\\tb', m mood, n mood); create index on t (m);
    create view "v\ndrop table t;\rdrop table t; --" as select code from t`,
    {},
    'create table t (id int primary key, code text not null)',
  );
  const all = await allItems((page) => task.schema({ ...page, limit: 2 }));
  expect(all.map(({ blocking }) => blocking).join()).toMatch(/^(true,)+false(,false)+$/);
  expect(all[0].table).toBe(T);
  expect(await rowkeeper(['schema', task.id])).toEqual({ code: 3, text: expect.stringMatching(/^Blocking/) });

  const { text: input } = await rowkeeper(['schema', task.id, '--sql']);
  execFileSync(postgresTool('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', target.url], { input });
  expect(await kindsLeft(task)).toEqual(['view']);
  expect(await target.rows('insert into t default values returning code')).toEqual(['a\tb']);
  const left = await rowkeeper(['schema', task.id]);
  expect(left).toEqual({ code: 0, text: expect.stringContaining('1 difference, 0 blocking.') });
});

test("mysql runs the script, and one column's statements do not undo each other", async () => {
  const source = await mariadb(
    "create table t (id int auto_increment primary key, v varchar(9) not null default '中文') character set utf8mb4",
  );
  const target = await mariadb('create table t (id int primary key, v varchar(3)) character set utf8mb4');
  const task = await following(rig, source, target, ['t']);
  const listed = await allItems(task.schema);
  const { text: input } = await rowkeeper(['schema', task.id, '--sql']);
  const { port, username, pathname } = new URL(target.url);
  const login = ['--no-defaults', '-h127.0.0.1', `-P${port}`, `-u${username}`, '--default-character-set=latin1'];
  execFileSync('mariadb', [...login, pathname.slice(1)], { input });
  expect(await target.rows('show create table t')).toEqual(await source.rows('show create table t'));
  for (const { sql } of listed.toReversed()) await target.run(sql);
  expect(await kindsLeft(task)).toEqual([]);
});

test('an apply asks first and tells what was refused, and a cut-over warns of the rest', async () => {
  const { target, task } = await replicate(
    'create table t (id int primary key, a int, b int); create index on t (a); create unique index on t (b)',
    {},
    'create table t (id int primary key, a int, b int)',
  );
  await target.run('insert into t values (1, 1, 1), (2, 1, 1)');
  const asked = await rowkeeper(['schema', task.id, '--apply']);
  expect(asked).toEqual({ code: 4, text: expect.stringContaining('2 statements') });
  const applied = await rowkeeper(['schema', task.id, '--apply', '--yes']);
  expect(applied).toEqual({ code: 3, text: expect.stringMatching(/^Not applied:/) });
  expect(await kindsLeft(task)).toEqual(['unique']);
  await target.run('delete from t');
  const cutover = await rowkeeper(['cutover', task.id]);
  expect(cutover).toEqual({
    code: 0,
    text: expect.stringMatching(/Warnings:\n- .*\n {4}create unique index.*\n\nReady/i),
  });
});

test('without two databases that answer, there is no schema to compare', async () => {
  const pushed = await rig.define(await postgres(''), ['t']);
  const wire = await behindWire(await postgres(''));
  const cut = await rig.define(wire, [T], from(await postgres('')));
  wire.cut();
  for (const task of [pushed, cut])
    for (const call of [task.schema, () => task.applySchema({})])
      expect(await refusal(call())).toMatchObject({ status: 409, needsConfirm: false });
});

test("a plan's statements make the tables, and its columns have their rules", async () => {
  const source = await postgres(`create type mood as enum ('fine');
    create table a (id int primary key, m mood, mail text, card text); create index on a (m);
    create table b (id int primary key, m mood, a int references a)`);
  const target = await postgres('');
  const rules = { mask: { mail: 'redact' }, rename: { mail: 'email' }, excludeColumns: ['card'] };
  const task = await rig.define(target, [{ source: 'public.a', ...rules }, 'public.b'], from(source));
  const { tables } = await task.plan(task.definition);
  expect(tables[0].columns.slice(2)).toEqual([
    { name: 'mail', target: 'email', type: 'character varying(64)', rules: ['rename', 'redact'] },
    { name: 'card', target: null, type: null, rules: ['excluded'] },
  ]);
  const file = `${scratchFolder()}/shop.json`;
  writeFileSync(file, JSON.stringify(task.definition));
  expect((await rowkeeper(['plan', file])).text).toMatch(
    /mail +email +character varying\(64\) +rename, redact.*create table.*create index.*foreign key/is,
  );
  for (const sql of tables.flatMap((table) => table.sql)) await target.run(sql);
  expect(await kindsLeft(task)).toEqual([]);
});

test('a plan asks no more of the catalogs for 40 tables than for 10', async () => {
  async function queriesFor(count) {
    const ddl = range(count, (n) => `create table t${n} (id int primary key, v int unique)`).join(';');
    const ends = [await behindWire(await postgres(ddl)), await behindWire(await postgres(''))];
    const definition = {
      ...from(ends[0]),
      target: { type: 'postgres', url: ends[1].url },
      tables: [{ source: 'public.*' }],
    };
    const { tables } = await rig.client.task('planned').plan(definition);
    expect(tables.filter(({ sql }) => sql.length === 2)).toHaveLength(count);
    return ends.map(({ sent }) => sent.match(/\bpg_[a-z]+/g).length);
  }
  const [few, many] = [await queriesFor(10), await queriesFor(40)];
  // A further connection asks a few things of its own.
  for (const end of [0, 1]) expect(many[end]).toBeLessThan(few[end] + 20);
});
