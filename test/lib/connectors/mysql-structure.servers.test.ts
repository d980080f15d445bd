import mysql from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MysqlPool } from '../../../lib/connectors/mysql/pool.ts';
import { mysqlStructure } from '../../../lib/connectors/mysql/structure/editor.ts';
import { SIDES } from '../../../lib/connectors/sql/audit.ts';
import { MYSQL_SERVERS } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';

const DONE = { kind: 'done' };
const schemaOf = ({ url }) => new URL(url).pathname.slice(1);
const moved = (value, from, to) =>
  JSON.parse(JSON.stringify(value).replace(new RegExp(`\\b${schemaOf(from)}\\b`, 'g'), schemaOf(to)));
const index = (name, kind, ...columns) => ({
  name,
  kind,
  method: 'btree',
  parts: columns.map((column) => ({ column })),
});

/** Each has a pool of its own, as another process would. */
async function connect(db, role = 'target') {
  const pool = new MysqlPool({ url: db.url }, undefined, role);
  onTestFinished(() => pool.close());
  const editor = mysqlStructure(pool, SIDES[role]);
  const { dialect } = await editor.read([]);
  const on = (name, alteration) => ({ table: { schema: schemaOf(db), name }, ...alteration });
  return {
    read: editor.read,
    table: async (name) => (await editor.read([name])).tables[name],
    script: (...all) => all.flatMap((one) => editor.statementsFor(one, dialect)).join('\n'),
    make: (...all) => editor.alter(all, dialect),
    alter: (name, ...all) =>
      editor.alter(
        all.map((one) => on(name, one)),
        dialect,
      ),
    build: (name, one, waitMs = 30_000) => editor.build(on(name, one), dialect, waitMs),
  };
}

async function asReader(db) {
  const user = `reads_${schemaOf(db)}`;
  await db.run(`create user ${user}; grant select on ${schemaOf(db)}.* to ${user}`);
  return { ...db, url: db.url.replace('root', user) };
}

const awkward = (isMariadb) => String.raw`
  ${isMariadb ? 'create sequence numbers start with 5 increment by 2;' : ''}
  create table t (id int auto_increment, part int, code varchar(40) not null default 'a''b\\c\né😀); drop table t; -- ' comment 'it''s \\',
    primary key (part, id), unique (id)) comment '\\''; --';
  create table wide (name varchar(300), mood enum('😀', 'a''b', 'c\\d', '😎') collate utf8mb4_bin not null default '😎', tags set('x', '🦊') default 'x,🦊',
    word varchar(9) default 'NULL', nothing varchar(9), blank char(3) default '', old varchar(5) character set latin1 default 'é',
    padded binary(4) default x'00ff27', bytes varbinary(9) not null default x'ff00805c', bits bit(5) default b'101',
    seen timestamp(3) null default current_timestamp(3) on update current_timestamp(3), since timestamp not null default '2020-01-02 03:04:05',
    never date not null default '0000-00-00', price decimal(5,2) default -1.5, filled int(4) zerofill default 7, today date default (curdate()),
    joined varchar(30) default (concat('客😀''\\', 'a\nb')), body text default ('é😀'), data blob default (x'ff00'), doc json default ('{}'),
    ${"`é'``\\; x`"} int check (${"`é'``\\; x`"} > 0), shout varchar(60) as (concat(word, '客😀''\\')) virtual, twice int as (filled * 2) stored,
    hidden int invisible default 3, spot point not null ${isMariadb ? ', n bigint default nextval(numbers), unique (name, data)' : "srid 4326, key lowered ((concat(word, '😀''')) desc), key unused (old) invisible"},
    primary key (name(50)), key start (word(3) desc, price), spatial key (spot), fulltext key (body) ${isMariadb ? '' : 'with parser ngram'},
    constraint ${'`no, not`'} check (word <> '😀''\\' and price > -5));
  create table child (a int, b int, constraint one foreign key (a) references t (id) on delete cascade on update restrict,
    constraint two foreign key (b) references t (id) on delete no action on update set null);
  create table ranged (a int, d date) partition by range (year(d)) subpartition by hash (a) subpartitions 2
    (partition p0 values less than (2020), partition rest values less than maxvalue);
  create table listed (c varchar(5)) partition by list columns (c) (partition p0 values in ('a''b', 'é😀', 'c\\d', null) ${isMariadb ? ', partition rest default' : ''});
  create table hashed (a int primary key) partition by linear key () partitions 3;
  insert into wide (name, mood, spot) values ('a', '😀', ${isMariadb ? 'point(1, 2)' : 'st_srid(point(1, 2), 4326)'})`;
const AWKWARD = ['t', 'wide', 'child', 'ranged', 'listed', 'hashed'];

describe.each(MYSQL_SERVERS)('%s', (server, start) => {
  const database = databasesOn(start);
  const isMariadb = server === 'MariaDB';

  test('what a login that may only read finds is made again elsewhere, by Rowkeeper or in any mode by an operator', async () => {
    const source = await database(awkward(isMariadb));
    const found = await (await connect(await asReader(source), 'source')).read(AWKWARD);
    expect(found.tables).toEqual((await (await connect(source, 'source')).read(AWKWARD)).tables);
    expect(found.tables.wide.columns[1].type.labels).toEqual(['😀', "a'b", 'c\\d', '😎']);
    const defaults = async (db) => {
      await db.run(
        `insert into t (part) values (1); insert into wide (name, spot) values ('b', ${isMariadb ? 'point(1, 2)' : 'st_srid(point(1, 2), 4326)'})`,
      );
      return db.rows(`select code, mood, tags, word, nothing, blank, old, hex(padded), hex(bytes), bits + 0, since, never, price, filled, joined,
        body, hex(data), doc, shout, twice, hidden from t, wide where name = 'b'`);
    };
    const expected = await defaults(source);

    for (const isOperator of [false, true]) {
      const db = await database();
      const [target, wanted] = [await connect(db), moved(found, source, db)];
      const tables = Object.values(wanted.tables);
      const all = [
        ...wanted.sequences.map((sequence) => ({ kind: 'create-sequence', sequence })),
        ...tables.map((table) => ({
          kind: 'create-table',
          table: { ...table, indexes: [], checks: [], foreignKeys: [] },
        })),
        ...tables.flatMap((table) => [
          ...table.indexes.map((index) => ({ kind: 'add-index', table, index })),
          ...table.checks.map((check) => ({ kind: 'add-check', table, check })),
          ...table.foreignKeys.map((key) => ({ kind: 'add-foreign-key', table, key })),
        ]),
      ];
      if (isOperator) {
        await db.run("set sql_mode = 'TRADITIONAL,ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+05:00'");
        const isFirst = ({ kind }) => kind.startsWith('create');
        await db.run(target.script(...all.filter(isFirst)));
        // Any ALTER makes the server read the table's defaults and expressions again, in the session's mode.
        await db.run("set sql_mode = 'ANSI_QUOTES', time_zone = '+00:00'");
        await db.run(target.script(...all.filter((one) => !isFirst(one))));
      } else expect(await target.make(...all, ...all)).toEqual(DONE);
      const { tables: made, sequences } = await target.read(AWKWARD);
      // MariaDB's checks of a column become the table's, and an operator's statements leave a stand-in index.
      const plain = (value) =>
        JSON.parse(
          JSON.stringify(value, (key, one) => (/^(ownCheck|declaredIn|isNeeded)$/.test(key) ? undefined : one)),
        );
      expect(plain(made)).toEqual(plain(wanted.tables));
      expect(sequences).toEqual(wanted.sequences);
      expect(await defaults(db)).toEqual(expected);
    }
  });

  test('more tables take no more queries, and what is not carried is listed', async () => {
    const names = Array.from({ length: 12 }, (_, at) => `t${at}`);
    const db =
      await database(`${names.map((name) => `create table ${name} (id int primary key, doc json, up int check (up > 0), b binary(1) default 'x', foreign key (up) references t0 (id));`).join('')}
      create view v as select a.id from t0 a join t1 on a.id = t1.up; create procedure p() select 1; create event e on schedule every 1 day disable do select 1;
      create trigger g before insert on t0 for each row set new.up = 1`);
    const wire = await behindWire(await asReader(db));
    const reader = await connect(wire, 'source');
    const queries = async (some) => {
      wire.sent = '';
      await reader.read(some);
      return wire.sent.split('\0\x03').length;
    };
    expect(await queries(names)).toBe(await queries(['t1']));
    const { others, tables } = await (await connect(db)).read(['t0', 'missing']);
    expect(others.map(({ kind, name, tables }) => `${kind} ${name} ${tables}`.replaceAll(schemaOf(db), 'db'))).toEqual([
      'event e ',
      "grant 'reads_db'@'%' ",
      'routine p ',
      'view v db.t0,db.t1',
    ]);
    expect(Object.values(tables).map(({ triggers }) => triggers)).toEqual([['g']]);
  });

  test('a column is altered only as asked, and none of its values is cut', async () => {
    const db = await database(`set sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
      create table t (id int primary key, code varchar(5) collate utf8mb4_bin not null default '😀' comment 'kept' check (code <> 'x'),
        price decimal(6,3), at datetime(3), stamp timestamp null, twice int as (price * 2) virtual, last int, key pair (last, twice));
      insert into t (id, code, price, at) values (0, 'ab  ', 1.234, '2020-01-01 00:00:00.5'), (4, 'secre', 1, null);
      create table model (id int auto_increment primary key, code varchar(9) collate utf8mb4_bin default 'new', price decimal(6,1), at datetime, stamp timestamp not null, twice int)`);
    const target = await connect(db);
    const [before, model] = [await target.table('t'), await target.table('model')];
    const change = (at, aspects, wanted = model.columns[at]) =>
      target.alter('t', { kind: 'alter-column', actual: before.columns[at], wanted, aspects });
    const rows = await db.rows('select * from t');

    for (const refused of [await change(2, ['type']), await change(3, ['type']), await change(4, ['nullable'])])
      expect(refused.message).toMatch(/holds a value that this would change/);
    expect((await change(1, ['type'], before.columns[6])).message).not.toMatch(/secre|ab/);
    for (const [at, aspect] of [
      [0, 'identity'],
      [1, 'type'],
      [1, 'nullable'],
      [1, 'default'],
      [5, 'generated'],
    ])
      expect(await change(at, [aspect])).toEqual(DONE);

    const after = await target.table('t');
    expect(after.columns[1]).toMatchObject({ ...model.columns[1], comment: 'kept' });
    expect([after.columns[0], after.columns[5]]).toEqual([model.columns[0], model.columns[5]]);
    expect([after.indexes, after.checks.length, await db.rows('select * from t')]).toEqual([before.indexes, 1, rows]);
    expect(await target.alter('t', { kind: 'drop-check', check: before.checks[0] })).toEqual(DONE);
    expect(await target.table('t')).toMatchObject({ checks: [], columns: { 1: { declaration: 'varchar(9)' } } });
  });

  test('a name that is taken gives way, a needed index can be dropped, and nothing is made twice', async () => {
    const db = await database(`create table p (id int auto_increment, unique one (id));
      create table a (p int, constraint fk foreign key (p) references p (id), constraint ck check (p > 0));
      create table b (p int, n int, key ix (n));
      create table r (n int) partition by range (n) (partition p0 values less than (10), partition rest values less than maxvalue)`);
    const target = await connect(db);
    const { a, p } = (await target.read(['a', 'p'])).tables;
    const twice = async (name, ...all) => {
      for (const one of all) expect(await target.alter(name, one, one)).toEqual(DONE);
      return target.table(name);
    };
    const b = await twice(
      'b',
      { kind: 'add-index', index: index('IX', 'unique', 'p') },
      { kind: 'add-check', check: { name: 'ck', condition: { sql: 'p > 0' } } },
      { kind: 'add-foreign-key', key: a.foreignKeys[0] },
      { kind: 'rename-column', from: 'n', to: 'm' },
      { kind: 'add-column', column: { ...a.columns[0], name: 'added' } },
    );
    expect([b.indexes, b.checks, b.foreignKeys, b.columns].map(({ length }) => length)).toEqual([2, 1, 1, 3]);
    const dropped = await twice('b', ...b.indexes.map((index) => ({ kind: 'drop-index', index })), {
      kind: 'drop-column',
      column: b.columns[2],
    });
    expect(dropped).toMatchObject({ indexes: [], foreignKeys: b.foreignKeys });
    expect((await twice('p', { kind: 'drop-index', index: p.indexes[0] })).indexes).toEqual([]);
    expect((await twice('b', { kind: 'drop-foreign-key', key: b.foreignKeys[0] })).foreignKeys).toEqual([]);
    expect(await twice('b', { kind: 'rename-table', to: { schema: b.schema, name: 'c' } })).toBeUndefined();
    const added = [20, 5].map((n) => ({
      kind: 'add-partition',
      partition: { name: `to${n}`, bounds: `VALUES LESS THAN (${n})` },
    }));
    expect((await twice('r', ...added)).partitioning.partitions.map(({ name }) => name)).toEqual([
      'to5',
      'p0',
      'to20',
      'rest',
    ]);
  });

  test('labels that a collation takes for the same do not stop a table', async () => {
    const target = await connect(await database("create table t (mood enum('😀', '😎') collate utf8mb4_general_ci)"));
    const table = { ...(await target.table('t')), name: 'copy' };
    expect(await target.make({ kind: 'create-table', table })).toEqual(DONE);
    expect(await target.build('copy', { kind: 'add-index', index: index('i', 'plain', 'mood') })).toEqual(DONE);
    expect((await target.table('copy')).columns).toEqual(table.columns);
  });

  test('text that would leave its clause is refused', async () => {
    const db = await database('create table t (id int primary key, n int)');
    const target = await connect(db);
    for (const sql of [
      '1), drop column n, add check (1',
      '1); drop table t; select (1',
      'n > 0 /*! ) */',
      "n > '",
      'n # \n',
    ])
      expect(await target.build('t', { kind: 'add-check', check: { name: 'c', condition: { sql } } })).toMatchObject({
        kind: 'refused',
      });
    expect(await target.table('t')).toMatchObject({ checks: [], columns: [{ name: 'id' }, { name: 'n' }] });
  });

  test('a refusal tells of a lock or of rows, without their values', async () => {
    const db = await database(
      "create table t (id int primary key, up int, code varchar(9)); insert into t values (1, 77, 'secret'), (2, null, 'secret')",
    );
    const target = await connect(db);
    const key = {
      name: 'fk',
      columns: ['up'],
      parent: { schema: schemaOf(db), name: 't' },
      parentColumns: ['id'],
      onDelete: 'refuse',
      onUpdate: 'refuse',
    };
    expect(await target.build('t', { kind: 'add-index', index: index('u', 'unique', 'code') })).toMatchObject({
      message: 'Duplicate entry … (1062)',
      isLocked: false,
    });
    expect((await target.build('t', { kind: 'add-foreign-key', key })).message).toMatch(/^A row refers/);
    expect(await target.table('t')).toMatchObject({ indexes: [], foreignKeys: [] });
    const reader = await mysql.createConnection(db.url);
    onTestFinished(() => reader.destroy());
    await reader.query('begin');
    await reader.query('select * from t');
    expect(await target.build('t', { kind: 'add-index', index: index('i', 'plain', 'code') })).toMatchObject({
      kind: 'refused',
      isLocked: true,
    });
  });

  test('a build that outlasts its caller is found by the next: running, then done or failed', async () => {
    const db = await database(`create table t (id int auto_increment primary key, up int, code char(64));
      insert into t (up, code) values (1, 'z'), (1, 'z')`);
    const [first, next] = [await connect(db), await connect(db)];
    const alters = async () => Number((await db.rows("show global status like 'Com_alter_table'"))[0].split('|')[1]);
    const outcomeOf = async (alteration) => {
      const before = await alters();
      // An open transaction keeps the build from ending until its caller has left.
      await db.run('begin; select * from t');
      for (const caller of [first, next]) expect((await caller.build('t', alteration, 0)).kind).toBe('running');
      await db.run('commit');
      await expect
        .poll(() =>
          db.rows("select count(*) from information_schema.processlist where db = database() and command = 'Query'"),
        )
        .toEqual(['1']);
      const tables = await db.rows('show tables');
      const outcome = await next.build('t', alteration);
      expect([(await alters()) - before, await db.rows('show tables')]).toEqual([1, ['t']]);
      return { ...outcome, tablesLeft: tables.length };
    };
    const key = {
      name: 'fk',
      columns: ['up'],
      parent: { schema: schemaOf(db), name: 't' },
      parentColumns: ['id'],
      onDelete: 'cascade',
      onUpdate: 'refuse',
    };
    expect(await outcomeOf({ kind: 'add-index', index: index('u', 'unique', 'code') })).toMatchObject({
      kind: 'refused',
      tablesLeft: 2,
    });
    expect(await outcomeOf({ kind: 'add-index', index: index('i', 'plain', 'code') })).toEqual({
      ...DONE,
      tablesLeft: 1,
    });
    expect(await outcomeOf({ kind: 'add-foreign-key', key })).toEqual({ ...DONE, tablesLeft: 1 });
    expect(await next.table('t')).toMatchObject({ indexes: [{ name: 'fk' }, { name: 'i' }], foreignKeys: [key] });
  });
});
