import { expect, test } from 'vitest';
import { wantedStructure } from '../../lib/model/structure/wanted.ts';
import { startMysql, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { withEnds } from './ends.ts';

const postgres = databasesOn(() => startPostgres());
const mysql = databasesOn(() => startMysql());

const tablesOf = (...names) => ({ tables: names.map((source) => ({ source })) });
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join(', ');
const typesOf = ({ columns }) => Object.fromEntries(columns.map(({ name, declaration }) => [name, declaration]));
const wantedBy = (source, target, task) =>
  withEnds(source, target, task, async ({ compare }) => (await compare()).wanted);
const created = (source, target, task) => withEnds(source, target, task, ({ mend }) => mend());
const reasonsOf = (objects) => objects.map(({ leftOut }) => leftOut ?? 'carried');

test('a type that was outgrown gives way to a roomier one, and stays so without being told again', async () => {
  const source =
    await mysql(`create table t (id bigint unsigned auto_increment primary key, flag tinyint(1) not null default 1, size enum('s','m'), doc json);
    create table child (id int primary key, t bigint unsigned, other bigint unsigned, foreign key (t) references t (id))`);
  const target = await postgres();
  await withEnds(source, target, tablesOf('t', 'child'), async ({ mend }) => {
    const { actual } = await mend();
    expect(typesOf(actual.tables.t)).toMatchObject({ id: 'bigint', flag: 'boolean', doc: 'jsonb' });
    expect(typesOf(actual.tables.child)).toMatchObject({ t: 'bigint', other: 'numeric(20,0)' });
    await target.run("insert into t (size) values ('s')");
    await expect(target.run("insert into t (size) values ('')")).rejects.toThrow(/check/);

    const { differences } = await mend({ t: ['id', 'flag', 'size', 'doc'] });
    expect(differences).toEqual([]);
    await target.run(
      `insert into t values (18446744073709551615, 2, '', '"\\u0000"'); insert into t (size) values ('m')`,
    );
    expect(await target.rows('select flag, size from t order by id')).toEqual(['1|s', '1|m', '2|']);
    await expect(target.run("insert into t (size) values ('xl')")).rejects.toThrow(/check/);
  });
});

test('an application writes to MySQL as it did to PostgreSQL', async () => {
  const source =
    await postgres(`create type size as enum ('s', 'm'); create domain amount as int not null default 3 check (value > 0);
    create table teams (id bigserial primary key, name text unique, size size default 'm', note text default 'it''s', paid amount);
    create table players (day date, id serial, team int references teams, primary key (day, id))`);
  const target = await mysql();
  await created(source, target, tablesOf('teams', 'players'));
  await target.run(
    "insert into teams (name) values ('red'), ('RED'), ('red '); insert into players (day, team) values ('2020-01-01', 1)",
  );
  expect(await target.rows('select p.id, size, note, paid from players p join teams t on t.id = team')).toEqual([
    "1|m|it's|3",
  ]);
  for (const wrong of [
    "teams (name) values ('red')",
    'teams (paid) values (0)',
    "players (day, team) values ('2020-01-01', 9)",
  ])
    await expect(target.run(`insert into ${wrong}`)).rejects.toThrow();
});

test("a table too wide for MySQL's row, page or key gets types that fit", async () => {
  const source =
    await postgres(`create table wide (id int primary key, ${times(70, (at) => `c${at} varchar(255) default 'x'`)});
    create table narrow (id int primary key, ${times(60, (at) => `c${at} varchar(50)`)});
    create table keyed (a text, b varchar(2000), n int, long varchar(900) unique, primary key (a, b, n)); create index on keyed (long, a)`);
  const target = await mysql();
  const { wanted } = await created(source, target, tablesOf('wide', 'narrow', 'keyed'));
  await target.run(`set sql_mode = 'strict_all_tables'; insert into wide values (1, ${times(70, () => "repeat('🦊', 255)")});
    insert into narrow values (1, ${times(60, () => "repeat('🦊', 50)")})`);
  expect(typesOf(wanted.tables.keyed)).toMatchObject({ a: 'varchar(383)', b: 'varchar(383)', long: 'varchar(900)' });
  expect(reasonsOf(wanted.tables.keyed.indexes).sort()).toEqual([expect.stringMatching(/3072 bytes/), 'carried']);
});

test('a unique text that outgrows its key loses the index, and not the row', async () => {
  const [source, target] = [await postgres('create table t (id int primary key, url text unique)'), await mysql()];
  await withEnds(source, target, tablesOf('t'), async ({ mend }) => {
    expect(typesOf((await mend()).actual.tables.t).url).toBe('varchar(768)');
    const { actual, wanted } = await mend({ t: ['url'] });
    expect([typesOf(actual.tables.t).url, ...reasonsOf(wanted.tables.t.indexes)]).toEqual([
      'longtext',
      expect.stringMatching(/3072/),
    ]);
  });
});

test('an index from MySQL rejects no value that is too long for a btree', async () => {
  const source = await mysql(
    `create table t (id int primary key, a varchar(3000), b varchar(3000) unique, c text, key (a), key (c(2900), id)) character set latin1`,
  );
  const target = await postgres();
  await created(source, target, tablesOf('t'));
  const insert = (id) =>
    target.run(
      `insert into t select ${id}, v, v, v from (select string_agg(md5(n::text), '') v from generate_series(1, 93) n) long`,
    );
  await insert(1);
  await expect(insert(2)).rejects.toThrow(/duplicate/);
});

test('what would not hold under the rules is left out, and nothing of a withheld column is carried', async () => {
  const source =
    await postgres(`create type secret as enum ('hidden'); create table teams (id int primary key, live bool);
    create table t (id int primary key, team int references teams, mail text unique, pin text default 'hidden' unique check (pin <> 'x'),
      kind secret, n int, twice int generated always as (length(pin)) stored);
    comment on column t.pin is 'hidden'; alter table t add check (n > 0) not valid`);
  const tables = [
    { source: 'teams', where: { live: true } },
    { source: 't', mask: { mail: 'email', pin: 'redact' }, excludeColumns: ['kind'] },
  ];
  const wanted = await wantedBy(source, await postgres(), { tables });
  const { columns, indexes, checks, foreignKeys } = wanted.tables.t;
  expect(columns.map(({ name }) => name)).toEqual(['id', 'team', 'mail', 'pin', 'n']);
  expect(reasonsOf([...indexes, ...checks, ...foreignKeys]).join('\n')).toMatch(
    /^carried\n.*masked.\n.*not checked.*\n.*masked.\n.*filtered.$/,
  );
  expect(JSON.stringify(wanted)).not.toContain('hidden');

  const softly = await wantedBy(source, await postgres(), { ...tablesOf('t'), settings: { softDeleteColumn: 'gone' } });
  expect(reasonsOf(softly.tables.t.indexes)).toEqual(Array(2).fill(expect.stringMatching(/Deleted rows stay/)));
});

test("a group's table holds the rows of all its members", async () => {
  const source =
    await postgres(`create table a (id serial primary key, code varchar(3) not null unique, own int not null);
    create table b (id bigint primary key, code varchar(9) not null)`);
  const target = await postgres();
  await created(source, target, { tables: ['a', 'b'].map((source) => ({ source, target: 'ab', grouped: true })) });
  await target.run("insert into ab values ('a', 1, 'x', 1), ('b', 1, 'x', null), ('b', 9876543210, 'ninechars', null)");
  await expect(target.run("insert into ab values ('a', 1, 'y', 1)")).rejects.toThrow(/duplicate/);
});

test('partitions, sequences and parents move with their tables', async () => {
  const source =
    await postgres(`create table p (id serial primary key) partition by range (id); create table p_rest partition of p default;
    create table c (id int primary key default nextval('p_id_seq'), p int references p)`);
  const target = await postgres();
  const tables = [
    { source: 'c', target: 'new.d' },
    { source: 'p', target: 'new.q', rename: { id: 'key' } },
  ];
  await created(source, target, { tables });
  await target.run('insert into new.q default values; insert into new.d (p) values (1)');
  expect(await target.rows('select key, d.id, last_value from new.q_rest, new.d, new.q_id_seq')).toEqual(['1|2|2']);
  await expect(target.run('insert into new.d (p) values (7)')).rejects.toThrow(/foreign key/);
});

test('what has no counterpart in PostgreSQL comes with a statement that runs there', async () => {
  const source = await mysql(`create table t (code varchar(9) primary key, body text, fulltext (body),
    changed datetime on update current_timestamp)`);
  const target = await postgres();
  const { columns, indexes } = (await created(source, target, tablesOf('t'))).wanted.tables.t;
  const suggestions = [columns[2].onUpdate, ...indexes].flatMap(({ suggestion }) => suggestion ?? []);
  expect(suggestions).toHaveLength(3);
  await target.run(`${suggestions.join('')} insert into t (code) values ('a'); update t set body = 'new'`);
  expect(await target.rows('select changed is not null from t')).toEqual(['t']);
  await expect(target.run("insert into t (code) values ('A')")).rejects.toThrow(/duplicate/);
});

test('a name or a type that the target cannot have is refused with the line that mends it', async () => {
  const long = '客户'.repeat(11);
  const fromMysql = await mysql(`create table ${long} (id int primary key, ${long} int, xmin int)`);
  const tables = [{ source: long, types: { id: 'int, more int' } }];
  expect((await wantedBy(fromMysql, await postgres(), { tables })).problems[long]).toEqual(
    [
      /63 bytes.*target: "客户/,
      /not a type.*types: /,
      /63 bytes.*rename: \{ "客户/,
      /rename: \{ "xmin": "xmin_1" \}/,
    ].map((one) => expect.stringMatching(one)),
  );
  const fromPostgres = await postgres('create table t (id int primary key, "ID" int, "🦊" int, "a " int)');
  expect((await wantedBy(fromPostgres, await mysql(), tablesOf('t'))).problems.t).toEqual(
    [/same to the target.*"ID": "ID_2"/, /emoji/, /ends in a space/].map((one) => expect.stringMatching(one)),
  );
});

test('a missing extension is a problem only for a column that is kept, and a thousand tables take no time', async () => {
  const source = await postgres(`create extension citext; create extension pg_trgm;
    create table t (id serial primary key, mail citext, name text, parent int references t); create index on t using gin (name gin_trgm_ops)`);
  const { ends } = await withEnds(source, await postgres(), tablesOf('t'), ({ compare }) => compare());
  const target = { ...ends.target, dialect: { ...ends.target.dialect, extensions: [] } };
  expect(wantedStructure({ ...ends, target }).problems.t).toEqual([
    expect.stringMatching(/extension citext.*types: \{ "mail": "text" \}/),
  ]);
  const mended = wantedStructure({ ...ends, target, tables: [{ ...ends.tables[0], types: { mail: 'text' } }] });
  expect([mended.problems, mended.extensions, reasonsOf(mended.tables.t.indexes)]).toEqual([
    {},
    [],
    [expect.stringMatching(/pg_trgm/)],
  ]);

  const tables = Array.from({ length: 1000 }, (_, at) => ({ ...ends.tables[0], source: `t${at}`, target: `t${at}` }));
  const many = Object.fromEntries(tables.map(({ source: name }) => [name, { ...ends.source.tables.t, name }]));
  const began = process.cpuUsage();
  const wanted = wantedStructure({ ...ends, tables, source: { ...ends.source, tables: many } });
  expect(process.cpuUsage(began).user).toBeLessThan(2e6);
  expect(new Set(Object.values(wanted.tables).map(({ indexes }) => indexes[0].name)).size).toBe(1000);
});
