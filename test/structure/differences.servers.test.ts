// Targets that Rowkeeper did not make, and sources that change.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { alterationsOf, differencesBetween } from '../../lib/model/structure/differences.ts';
import { postgresTool, startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { withEnds } from './ends.ts';

const postgres = databasesOn(() => startPostgres());
const mariadb = databasesOn(() => startMariadb());

const tablesNamed = (...names) => ({ tables: names.map((source) => ({ source })) });
const shown = ({ differences }) =>
  differences
    .filter(({ isTargetsOwn }) => !isTargetsOwn)
    .map(({ kind, name, blocking }) => `${kind} ${name}${blocking ? ' blocks' : ''}`);

function dumpOf({ type, url }) {
  const { port, pathname } = new URL(url);
  if (type === 'mysql')
    return execFileSync('mariadb-dump', ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot', pathname.slice(1)], {
      encoding: 'utf8',
    });
  // Lines that begin with a backslash are for psql.
  return execFileSync(postgresTool('pg_dump'), ['--schema-only', url], { encoding: 'utf8' }).replace(/^\\.*/gm, '');
}

test.each([
  [
    'PostgreSQL',
    postgres,
    `create type state as enum ('a', 'b'); create domain amount as numeric(9,2) check (value >= 0);
    create table p (id serial primary key, code varchar(9) not null default 'x' unique check (code in ('x', 'y')), s state);
    create table c (id int generated always as identity, p int references p on delete cascade deferrable, net amount,
      gross numeric generated always as (net * 2) stored, check (p between 1 and 9 and net <> 3), primary key (id));
    create index on p (lower(code) desc) where code in ('x', 'z')`,
  ],
  [
    'MariaDB',
    mariadb,
    `create table p (id int auto_increment primary key, code varchar(9) charset latin1 not null default 'x' unique,
      s enum('a', 'b'), doc json, at timestamp default current_timestamp on update current_timestamp, key (code(3)));
    create table c (id int primary key, p int, net int check (net > 0), gross int as (net * 2) stored,
      foreign key (p) references p (id) on delete cascade)`,
  ],
])('a dump of %s has no difference from its source', async (_, database, ddl) => {
  const source = await database(ddl);
  await withEnds(source, await database(dumpOf(source)), tablesNamed('p', 'c'), async ({ compare }) =>
    expect((await compare()).differences).toEqual([]),
  );
});

test("a MySQL text that is smaller, or lacks characters, does not hold the source's", async () => {
  const table = (columns) => mariadb(`create table t (id int primary key, ${columns}) charset utf8mb4`);
  const source = await table('small longtext, narrow varchar(9), large text, wide varchar(9) charset latin1');
  const target = await table('small text, narrow varchar(9) charset latin1, large longtext, wide varchar(9)');
  await withEnds(source, target, tablesNamed('t'), async ({ compare, mend }) => {
    expect(shown(await compare())).toEqual(['type small blocks', 'type narrow blocks']);
    const { differences } = await mend();
    expect(differences.map(({ name, consequence, isTargetsOwn }) => [name, consequence, isTargetsOwn])).toEqual([
      ['large', 'tightens', true],
      ['wide', 'tightens', true],
    ]);
  });
});

test('a MySQL enum gets a label without losing the one that it replaces', async () => {
  const source = await mariadb("create table t (id int primary key, s enum('a', 'it''s'))");
  const target = await mariadb(
    "create table t (id int primary key, s enum('a', 'old')); insert into t values (1, 'old')",
  );
  await withEnds(source, target, tablesNamed('t'), async ({ compare, mend }) => {
    expect((await compare()).differences).toMatchObject([{ kind: 'type', consequence: 'loosens' }]);
    expect(shown(await mend())).toEqual([]);
    await target.run("insert into t values (2, 'it''s')");
    expect(await target.rows('select s from t order by id')).toEqual(['old', "it's"]);
  });
});

test('an index that the source replaces by one that it served for is replaced, and not only dropped', async () => {
  const ddl =
    'create table t (id int primary key, a int constraint one unique, b int, c int, constraint two unique (b, c))';
  const source = await postgres(ddl);
  await withEnds(source, await postgres(ddl), tablesNamed('t'), async ({ compare }) => {
    const before = await compare();
    await source.run(
      'alter table t drop constraint one, drop constraint two, add unique (c, b); create index on t (a)',
    );
    const { wanted, differences, editor } = await compare();
    expect(shown({ differences })).toEqual([]);
    const news = differencesBetween(wanted, before.wanted).map(({ subject }) => subject);
    await editor.alter(alterationsOf(differences.filter(({ subject }) => news.includes(subject))), wanted.dialect);
    expect((await compare()).differences).toEqual([]);
  });
});

test('columns whose names differ only in case have their own indexes and subjects', async () => {
  const source = await postgres('create table t (id int primary key, a int not null unique, "A" int not null unique)');
  const target = await postgres('create table t (id int primary key, a int, "A" int)');
  await withEnds(source, target, tablesNamed('t'), async ({ compare }) =>
    expect(new Set((await compare()).differences.map(({ subject }) => subject)).size).toBe(4),
  );
});

test('a policy is missed on one table though another has one of its name', async () => {
  const ddl =
    'create table a (id int primary key); create table b (id int primary key); create policy own on a using (true)';
  const source = await postgres(`${ddl}; create policy own on b using (true)`);
  await withEnds(source, await postgres(ddl), tablesNamed('a', 'b'), async ({ compare }) =>
    expect(shown(await compare())).toEqual(['other own']),
  );
});

test('a target that was made by hand is mended one difference at a time', async () => {
  const source = await mariadb(`create table t (id int auto_increment primary key, n bigint not null default 1,
    code varchar(9) not null default 'x', made datetime(6), note text not null, key by_n (n), check (n > 0))`);
  const target =
    await postgres(`create table t (id int primary key default 0, n int, code text not null, made timestamptz,
    mine int not null); create index by_n on t (code)`);
  await withEnds(source, target, tablesNamed('t'), async ({ compare }) => {
    const found = await compare();
    expect(shown(found).filter((line) => line.endsWith('blocks'))).toEqual([
      'type n blocks',
      'default code blocks',
      'column note blocks',
      'not-null mine blocks',
    ]);
    for (const one of found.differences.filter(({ isTargetsOwn }) => !isTargetsOwn))
      expect(await found.editor.alter(one.alterations, found.actual.dialect)).toEqual({ kind: 'done' });
    expect(shown(await compare())).toEqual([]);
    expect(await target.rows("insert into t (note) values ('') returning id, n, code")).toEqual(['1|1|x']);
  });
});
