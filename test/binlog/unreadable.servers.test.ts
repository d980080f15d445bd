import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { toldOnce } from '../../lib/model/shared-problems.ts';
import { MYSQL_SERVERS, startPostgres } from '../../scripts/servers.ts';
import { binlogOf, binlogSourceAt, following } from '../support/binlog.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const TABLES = `create table parent (id int primary key); create table other (id int primary key, v text);
  create table t (id int primary key, p int, foreign key (p) references parent (id) on delete cascade);
  create table fires (id int); create trigger fire after insert on fires for each row insert into t values (new.id, null);
  create view seen as select * from t; insert into parent values (1); insert into other values (1, 'a'); insert into t values (1, 1);
  create function writes() returns int deterministic begin delete from t where id = 1; return 7; end`;
const nameOf = ({ url }) => new URL(url).pathname.slice(1);

describe.each(MYSQL_SERVERS.filter(([name]) => name !== 'MySQL 8.0'))('%s', (name, start) => {
  const isMariadb = name === 'MariaDB';
  let server;
  beforeAll(async () => {
    server = await start([]);
  });
  afterAll(() => server.stop());

  async function asReader(database) {
    const [url, user] = [new URL(database.url), `reader_${nameOf(database)}`];
    [url.username, url.password] = [user, 'pw'];
    await database.run(`create user ${user}@'127.0.0.1' identified by 'pw'; grant replication slave, replication client on *.* to ${user}@'127.0.0.1';
      grant select on t to ${user}@'127.0.0.1'`);
    return { url: url.href };
  }

  test("a statement stops the reader only if it may write the task's tables", async () => {
    const database = await server.database(TABLES);
    const storyOf = async (sql, login = database) => {
      const reader = await binlogOf(login, ['t']);
      await database.run(`set binlog_format = STATEMENT; ${sql}; set binlog_format = ROW`);
      return reader.story().catch(({ message }) => message);
    };
    for (const sql of [
      "replace into other (id, v) select count(*), concat_ws('#', max(id), now()) from t where id in (1, 2)",
      'update other set v = (select max(id) from t) where id = 1',
      'delete from other where id not in (select id from t)',
    ])
      expect([sql, await storyOf(sql)]).toEqual([sql, []]);
    for (const sql of [
      'insert into fires values (5)',
      'update seen set p = null where id = 5',
      'update other o join t on t.id = 5 set t.p = 1',
      'delete x from t x, other where x.id = 5',
      "insert into other values (writes(), '')",
      'insert into t values (1, 1)',
      'do writes()',
      'delete from parent',
    ])
      expect([sql, await storyOf(sql)]).toEqual([sql, expect.stringContaining('binlog_format = ROW')]);

    const [reader, beside] = [await asReader(database), nameOf(await server.database('create table sums (n int)'))];
    expect(await storyOf(`insert into ${beside}.sums select crc32(id) from t`, reader)).toEqual([]);
    expect(await storyOf(`insert into ${beside}.sums values (writes())`, reader)).toContain('function');
    expect(await storyOf('insert into fires values (6)', reader)).toContain('binlog_format = ROW');
    const { problems } = await binlogSourceAt(reader.url).inspect([{ source: 't', target: 't' }]);
    expect(toldOnce(problems)).toEqual([expect.stringMatching(/GRANT SELECT ON .*parent/)]);
  });

  test('pt-table-checksum does not stop it', async () => {
    const database = await server.database(TABLES);
    const reader = await binlogOf(database, ['t']);
    const options = ['--no-version-check', '--recursion-method=none', '--no-check-binlog-format'];
    const dsn = `h=127.0.0.1,P=${server.port},u=root`;
    await promisify(execFile)('pt-table-checksum', [...options, `--databases=${nameOf(database)}`, dsn]);
    expect(await database.rows("select this_cnt from percona.checksums where tbl = 't'")).toEqual(['1']);
    await database.run('insert into t values (2, null)');
    expect(await reader.story()).toEqual(['t insert 2|']);
  });

  test.runIf(!isMariadb)("a compressed transaction stops it only if it may write the task's tables", async () => {
    const database = await server.database(TABLES);
    const reader = await binlogOf(database, ['t']);
    const compressed = (sql) =>
      database.run(`set binlog_transaction_compression = ON; ${sql}; set binlog_transaction_compression = OFF`);
    const write = "update other set v = concat(uuid(), repeat('a', 999));";
    await compressed(`${write} begin; ${write.repeat(9)} savepoint s; ${write} commit;
      xa start 'x'; ${write} xa end 'x'; xa prepare 'x'; xa commit 'x'; xa start 'y'; ${write} xa end 'y'; xa commit 'y' one phase`);
    await database.run('insert into t values (2, null)');
    expect(await reader.story()).toEqual(['t insert 2|']);
    await compressed(`begin; ${write.repeat(9)} delete from parent; commit`);
    await expect(reader.run()).rejects.toThrow(/compressed transaction with rows of/);
  });

  test('a foreign key to another table that came and went while the reader was behind is drift until a verify', async () => {
    const database = await server.database(`${TABLES}; create table u (id int primary key); insert into u values (1)`);
    const reader = await binlogOf(database, ['u']);
    await database.run(`alter table u add constraint k foreign key (id) references parent (id) on delete cascade;
      delete from parent; alter table u drop foreign key k`);
    expect(await reader.story()).toEqual(expect.arrayContaining(['u drift', 'u suspect']));
  });

  test('the copy of a bag gives way to a migration', async () => {
    const database = await server.database("create table bag (v text); insert into bag values ('a')");
    let altered;
    const copy = binlogSourceAt(database.url).readSnapshot({ source: 'bag', target: 'bag' }, async () => {
      altered = database.run('alter table bag add n int').then(() => 'altered');
      expect(await Promise.race([altered, sleep(10_000)])).toBe('altered');
    });
    await expect(copy).rejects.toThrow(/gave way/);
    expect(await Promise.race([altered, 'waiting'])).toBe('altered');
  });

  test.runIf(isMariadb)('a table that becomes system-versioned aborts', async () => {
    const source = await server.database('create table t (id int primary key)');
    const task = await following(rig, source, await postgres(), ['t']);
    await source.run('alter table t add system versioning');
    await rig.pass(61);
    await task.reaches('t', { status: 'aborted', error: expect.stringContaining('system-versioned') });
  });

  test.runIf(!isMariadb)('a generated key that the catalog hides is understood at both ends', async () => {
    const generating = 'set sql_generate_invisible_primary_key = ON';
    const source = await server.database(`set global show_gipk_in_create_table_and_information_schema = OFF;
      create table bag (v text); ${generating}; create table t (v text, h int default 7 invisible);
      insert into t values ('a'), ('a'); insert into bag values ('a'), ('a'); set global sql_generate_invisible_primary_key = ON`);
    for (const target of [
      await postgres(),
      await server.database(`${generating}; create table t (v text, h int)`),
      await server.database(),
    ]) {
      const task = await following(rig, source, target, ['t', 'bag']);
      for (const table of ['t', 'bag'])
        await source.run(
          `insert into ${table} values ('b'), ('b'); update ${table} set v = 'c' where v = 'b' limit 1; delete from ${table} limit 1`,
        );
      await task.equals(['t'], { columns: 'my_row_id, v, h' });
      await task.equals(['bag'], { columns: 'v' });
    }
  });
});
