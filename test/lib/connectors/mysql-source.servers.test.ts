import { describe, expect, test } from 'vitest';
import { toldOnce } from '../../../lib/model/shared-problems.ts';
import { formatCopy } from '../../../lib/model/values/copy-text.ts';
import { MYSQL_SERVERS } from '../../../scripts/servers.ts';
import { binlogOf, binlogSourceAt } from '../../support/binlog.ts';
import { databasesOn } from '../../support/databases.ts';

const table = (source, more) => ({ source, target: source, ...more });

async function problemsOf(url, ...tables) {
  const { problems, tableProblems } = await binlogSourceAt(url).inspect(tables);
  return toldOnce([...problems, ...[...tableProblems.values()].flat()]);
}

describe.each(MYSQL_SERVERS)('%s', (name, start) => {
  const newDatabase = databasesOn(start);
  const isMariadb = name === 'MariaDB';

  test('the statements that a refusal gives are enough to follow the log', async () => {
    const database = await newDatabase(`create table t (id int primary key, secret int); create table bag (n int);
      create user reader@'127.0.0.1' identified by 'pw'; grant select (id) on t to reader@'127.0.0.1'; grant select on bag to reader@'127.0.0.1';
      set global binlog_format = 'MIXED', global binlog_row_image = 'NOBLOB', global binlog_row_metadata = 'MINIMAL'`);
    const url = database.url.replace('root@', 'reader:pw@');
    const problems = await problemsOf(url, table('t'), table('bag'));
    expect(problems).toHaveLength(isMariadb ? 5 : 6);
    for (const problem of problems) await database.run(problem.match(/Run:? (.*?')(\.$|[,;]| and)/)[1]);
    expect(await problemsOf(url, table('t'), table('bag'))).toEqual([]);
    const reader = await binlogOf({ url }, ['t']);
    await database.run('insert into t values (1, 2)');
    expect(await reader.story()).toEqual(['t insert 1|2']);
  });

  test('a view, and a key that repeats or can be NULL, are refused', async () => {
    const { url } =
      await newDatabase(`create table t (id int primary key, code int not null, mail varchar(9) unique, n int not null, unique (code, n)
      ${isMariadb ? '' : ', unique (n, (id + 1))'}); create view v as select * from t`);
    const withKey = (...key) => problemsOf(url, table('t', { key }));
    expect(await withKey('n', 'CODE')).toEqual([]);
    expect(await withKey('n')).toEqual([expect.stringMatching(/not unique.*ADD UNIQUE \(`n`\)/)]);
    expect(await withKey('mail')).toEqual([expect.stringContaining('can be NULL')]);
    expect(await problemsOf(url, table('v'))).toEqual([expect.stringContaining('no rows of its own')]);
  });

  test('the catalogue has generated columns as they can be declared, and a short retention', async () => {
    const database =
      await newDatabase(`create table t (id int primary key, g varchar(20) as (concat('é''\\\\', id)) stored);
      set global binlog_expire_logs_seconds = 3600`);
    const source = binlogSourceAt(database.url);
    const { generated } = (await source.inspect([table('t')])).structures.get('t').columns[1];
    expect(generated.isStored).toBe(true);
    expect(await database.rows(`select ${generated.expression} from (select 1 as id) t`)).toEqual(["é'\\1"]);
    expect((await source.catalogue([table('t')])).notices).toEqual([expect.stringMatching(/retention.* 60 minutes/)]);
  });

  test('a user who may only read sees what foreign keys do', async () => {
    const database = await newDatabase(`create table p (id int primary key, n int, unique (n, id));
      create table c (id int primary key, a int, b int, constraint \`k\`\`1\` foreign key (a) references p (id) on delete cascade,
        constraint k2 foreign key (b, a) references p (n, id) on delete set null on update cascade);
      create user viewer@'127.0.0.1'; grant select on * to viewer@'127.0.0.1'`);
    const { structures } = await binlogSourceAt(database.url.replace('root@', 'viewer@')).inspect([table('c')]);
    const { foreignKeys, primaryKey } = structures.get('c');
    expect(primaryKey).toEqual(['id']);
    expect(foreignKeys.map((key) => `${key.name} ${key.columns} ${key.onDelete} ${key.onUpdate}`).sort()).toEqual([
      'k2 b,a set-null cascade',
      'k`1 a cascade refuse',
    ]);
  });

  test('a snapshot and the transactions that it did not see hold each row once', async () => {
    const database = await newDatabase('create table bag (n int)');
    const reader = await binlogOf(database, ['bag']);
    let count = 0;
    const writing = (async () => {
      while (count < 300) await database.run(`insert into bag values (${count++})`);
    })();
    const snapshots = [];
    while (count < 300) {
      const rows = [];
      const mark = await reader.source.readSnapshot(table('bag'), async (_, page) => void rows.push(...page));
      if (mark) snapshots.push({ mark, rows });
    }
    await writing;
    const changes = (await reader.run()).map(({ change }) => change).filter(({ values }) => values);
    expect(snapshots.length).toBeGreaterThan(0);
    for (const { mark, rows } of snapshots) {
      const later = changes.filter(({ transaction }) => !reader.source.snapshotSaw(mark, transaction));
      expect([...rows, ...later.map(({ values }) => values)].join()).toBe([...Array(300).keys()].join());
    }
  });

  test("a page's lines for COPY hold its rows, whatever their lengths and characters", async () => {
    const texts = [
      '',
      null,
      '\\N',
      '\\.',
      'a\tb\nc\rd',
      'é好😀',
      ...[250, 251, 70_000].flatMap((length) => ['x'.repeat(length), '\\'.repeat(length)]),
    ];
    const literal = (text) =>
      text === null ? 'null' : `convert(x'${Buffer.from(text).toString('hex')}' using utf8mb4)`;
    const { url } = await newDatabase(`create table t (v mediumtext charset utf8mb4, id int primary key, n int);
      insert into t values ${texts.map((text, id) => `(${literal(text)}, ${id}, null)`)}`);
    const page = await binlogSourceAt(url).readPage(table('t'), null);
    const rows = texts.map((text, id) => [text, String(id), null]);
    expect(page.verbatim.data.toString()).toBe(formatCopy(rows).toString());
    expect(page.rows()).toEqual(rows);
  });

  test.each(['varbinary(4)', 'bit(4)', 'time'])('a page with a %s has no lines for COPY', async (type) => {
    const { url } = await newDatabase(`create table t (id int primary key, v ${type}); insert into t values (1, 1)`);
    expect(await binlogSourceAt(url).readPage(table('t'), null)).toMatchObject({ count: 1, verbatim: undefined });
  });

  test('a page of large rows does not have the server send the rest', async () => {
    const rows = Array.from({ length: 120 }, (_, id) => `(${id}, repeat('x', 1000000))`);
    const database = await newDatabase(
      `create table t (id int primary key, v longtext); set sql_log_bin = 0; insert into t values ${rows}`,
    );
    const source = binlogSourceAt(database.url);
    const sent = async () => Number((await database.rows("show global status like 'Bytes_sent'"))[0].split('|')[1]);
    const before = await sent();
    const first = await source.readPage(table('t'), null);
    const second = await source.readPage(table('t'), first.cursor);
    expect([...first.rows(), ...second.rows()].map(([id]) => id).join()).toBe('0,1,2,3,4,5,6');
    expect((await sent()) - before).toBeLessThan(40_000_000);
  });
});
