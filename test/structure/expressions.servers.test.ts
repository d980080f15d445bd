import { expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { withEnds } from './ends.ts';

const SERVERS = {
  PostgreSQL: databasesOn(() => startPostgres()),
  MySQL: databasesOn(() => startMysql()),
  MariaDB: databasesOn(() => startMariadb()),
};
const PAIRS = Object.keys(SERVERS).flatMap((from) =>
  Object.keys(SERVERS).flatMap((to) => (to === from ? [] : [[from, to]])),
);

const SHARED = {
  defaults: [
    'int default -5',
    'bigint default 9007199254740993',
    'decimal(9,2) default 1.5',
    'double precision default 1e-7',
    'boolean default true',
    "varchar(9) default 'it''s é'",
    "varchar(9) default '007'",
    "varchar(9) default ''",
    "char(4) default 'a'",
    "text default ('x')",
    "bit(4) default b'0101'",
    "date default '2020-02-29'",
    "time(3) default '10:00:00.5'",
    'date default (current_date)',
    'timestamp(3) null default current_timestamp(3)',
    "timestamp(3) null default '2020-01-02 03:04:05.6'",
    'json default (\'{"b":1, "a":[2]}\')',
    'int default (1 + 2)',
  ],
  checks: [
    'a >= 18',
    'a between -1 and 20',
    'a not between 1 and 20',
    'a in (1, 20)',
    'a not in (1, 20)',
    'a in (1)',
    'not (a > 1 and b < 3)',
    'a is null or b is not null and a <> b',
    'a * b - (a - 1) > 0',
    '-a < abs(b)',
    'a % 2 = 0',
    'n > 0.5 and n * 2 <= a',
    'coalesce(a, 0) < 5',
    'case when a > 1 then b else 0 end = 0',
    'case a when 1 then b else 2 end > 1',
    '(a is null) = (b is null)',
    'not f or a > 1',
    'f = true',
    'f is not true',
    "s in ('a', 'b')",
    "s <> ''",
    "s like 'a%'",
    "s not like 'a%'",
    's = lower(s)',
    'char_length(trim(s)) between 1 and 2',
    "concat(s, 'x') <> 'ax'",
    "e = 'x' or a > 1",
    "d > '2000-01-01'",
    "m >= '2000-01-01'",
  ],
};
const OWN = {
  postgres: {
    columns: 's varchar(9), loose citext, e size, m timestamp',
    defaults: [
      "bytea default '\\x00ff'",
      'uuid default gen_random_uuid()',
      'timestamptz default now()',
      "timestamp default (now() at time zone 'utc')",
      "timestamptz default '2020-01-01 02:00+02'",
      "jsonb default '[]'",
      "text[] default '{a,b}'",
      "size default 'x'",
    ],
    checks: ['f', "s || 'x' <> 'ax'", 'length(s) < 2', 'a is distinct from b'],
    leftOut: ["s > 'a'", "loose = 'a'", 'n::int = 1'],
  },
  mysql: {
    columns: "s varchar(9) collate EXACT, loose varchar(9) collate utf8mb4_general_ci, e enum('x','y'), m datetime",
    defaults: [
      "varbinary(4) default 'ab'",
      "binary(4) default 'ab'",
      "bit(1) default b'1'",
      'char(36) default (uuid())',
      "enum('x','y') default 'y'",
      "set('x','y') default 'x,y'",
      'year default 2020',
      'datetime default now()',
      'datetime default (utc_timestamp())',
      'json default (json_array())',
    ],
    checks: ["loose <> ''", 'length(s) < 2', 'if(a > 1, b, 0) = 0', 'not (a <=> b)', '(a is null) + (b is null) = 1'],
    leftOut: ["s > 'a'", "loose = 'a'"],
  },
};
const ROWS = [
  'null, null, null, null, null, null, null, null, null',
  "1, 2, 0.5, true, '2000-01-01', 'a', 'A', 'x', '2000-01-01'",
  "20, 0, 9.75, false, '2000-01-02', 'A', 'a', 'y', '1999-12-31 23:59:59'",
  "-3, null, 1, true, '1999-01-02', '', '', 'y', null",
  "2, 2, 1, false, null, 'é', 'b', null, null",
  "null, 2, 1, null, null, 'a  ', 'b', 'x', null",
];

const outcomes = async (database, conditions) =>
  (
    await database.rows(
      `select ${conditions.map((sql) => `case when not (${sql}) then 0 else 1 end`)} from r order by id`,
    )
  ).map((row) => row.split('|'));

test.each(PAIRS)(
  'from %s to %s, defaults and checks are carried, read back alike and pass the same rows',
  async (from, to) => {
    const [source, target] = [await SERVERS[from](), await SERVERS[to]()];
    const own = OWN[source.type];
    const columns = `id int primary key, a int, b int, n decimal(9,2), f boolean, d date, ${own.columns}`.replace(
      'EXACT',
      from === 'MySQL' ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin',
    );
    const defaults = [...SHARED.defaults, ...own.defaults];
    const checks = [...SHARED.checks, ...own.checks];
    const leftOut = source.type === target.type ? [] : [...own.leftOut, 'a / 2 = 1'];
    const all = [...checks, ...leftOut];
    if (source.type === 'postgres') await source.run("create extension citext; create type size as enum ('x', 'y')");
    await source.run(`create table r (${columns}); create table c (${columns}, ${all.map((sql, at) => `constraint k${at} check (${sql})`)});
    create table t (id int primary key, ${defaults.map((sql, at) => `c${at} ${sql}`)}, g bigint generated always as (id * 2) stored)`);

    const tables = ['r', 'c', 't'].map((name) => ({ source: name }));
    const { wanted, actual, differences } = await withEnds(source, target, { tables }, ({ mend }) => mend());
    const checkAt = ({ tables }, at) => tables.c.checks.find(({ name }) => name.match(/k(\d+)/)?.[1] === String(at));
    expect.soft(all.filter((_, at) => checkAt(wanted, at).leftOut)).toEqual(leftOut);
    expect.soft(defaults.filter((_, at) => !actual.tables.t.columns[at + 1].default)).toEqual([]);
    expect.soft(actual.tables.t.columns.at(-1).generated).toBeDefined();
    expect
      .soft(
        differences
          .filter(({ alterations }) => alterations.length > 0)
          .map(({ reason, subject }) => `${reason} ${subject}`),
      )
      .toEqual([]);

    const insert = `insert into r values ${ROWS.map((row, at) => `(${at}, ${row})`)}; insert into t (id) values (1)`;
    for (const database of [source, target]) await database.run(insert);
    const passed = async (database, conditions) => {
      const rows = await outcomes(database, conditions);
      return checks.map((sql, at) => `${sql}: ${rows.map((row) => row[at])}`);
    };
    const carried = checks.map((_, at) => checkAt(wanted, at).condition.sql);
    expect.soft(await passed(target, carried)).toEqual(await passed(source, checks));
    const plain = 'select c0, c1, c2, c5, c6, c7, c9, c11, c17, g from t';
    expect(await target.rows(plain)).toEqual(await source.rows(plain));
  },
);
