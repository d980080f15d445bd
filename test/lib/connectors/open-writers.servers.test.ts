import { writeFileSync } from 'node:fs';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { mysqlAudit } from '../../../lib/connectors/mysql/audit/audit.ts';
import { MysqlPool } from '../../../lib/connectors/mysql/pool.ts';
import { postgresAudit } from '../../../lib/connectors/postgres/audit/audit.ts';
import { PostgresPool } from '../../../lib/connectors/postgres/pool.ts';
import { SIDES } from '../../../lib/connectors/sql/audit.ts';
import { MYSQL_SERVERS, POSTGRES_SERVERS } from '../../../scripts/servers.ts';

function auditAs(user, { type, url }) {
  const connection = {
    url: Object.assign(new URL(url), { username: user, password: type === 'mysql' ? '' : user }).href,
  };
  const pool = new (type === 'mysql' ? MysqlPool : PostgresPool)(connection, undefined, 'source');
  onTestFinished(() => pool.close());
  return type === 'mysql' ? mysqlAudit(pool, SIDES.source) : postgresAudit(pool, SIDES.source, { legacy: false });
}

async function sessionOn({ type, url }) {
  const client =
    type === 'mysql' ? await mysql.createConnection({ uri: url, multipleStatements: true }) : new pg.Client(url);
  client.on('error', () => {});
  if (type === 'postgres') await client.connect();
  onTestFinished(() => client.end().catch(() => {}));
  return client;
}

describe.each(POSTGRES_SERVERS)('%s', (_, start) => {
  const DDL = `create table t (id serial primary key, v int); insert into t values (1, 1); create table other (id int);
    create table parts (id int) partition by list (id); create table part partition of parts default;
    create table base (id int); create table heir () inherits (base)`;
  const TABLES = ['public.t', 'public.parts', 'public.base'];
  let server;
  beforeAll(async () => {
    server = await start(['max_prepared_transactions=5']);
    await server.database("create role nobody login password 'nobody'");
  });
  afterAll(() => server.stop());

  test.each([
    ['insert into t values (2, 2)', 'public.t'],
    ['savepoint a; delete from t; release a', 'public.t'],
    ['truncate t', 'public.t'],
    ['insert into part values (1)', 'public.parts'],
    ['insert into heir values (1); update t set v = 2', 'public.t, public.base'],
  ])('names the session that ran %s', async (sql, tables) => {
    const db = await server.database(DDL);
    const [audit, open] = [auditAs('nobody', db), await sessionOn(db)];
    await open.query(`begin; ${sql}`);
    const found = await audit.openWriters(TABLES);
    expect(found).toEqual([expect.stringContaining(`Session ${open.processID} has written ${tables} in`)]);
    await db.run(found[0].split('run: ')[1]);
    await expect.poll(() => audit.openWriters(TABLES)).toEqual([]);
  });

  test('passes over readers, and writers of other tables and databases', async () => {
    const [db, elsewhere] = [await server.database(DDL), await server.database(DDL)];
    for (const sql of ['select * from t for update', 'insert into other select id from t', 'delete from t where false'])
      await (await sessionOn(db)).query(`begin; ${sql}`);
    await (await sessionOn(elsewhere)).query('begin; delete from t');
    expect(await auditAs('nobody', db).openWriters(TABLES)).toEqual([]);
  });

  test('names each prepared transaction, also after a restart as read-only', async () => {
    const db = await server.database(DDL);
    await db.run("begin; savepoint a; update t set v = 2; prepare transaction 'it''s'");
    await db.run("begin; insert into other values (1); prepare transaction 'other'");
    const expected = [expect.stringMatching(/has written public.t\. Run: COMMIT PREPARED 'it''s';/)];
    expect(await auditAs('nobody', db).openWriters(TABLES)).toEqual(expected);
    await server.restart(['default_transaction_read_only=on']);
    expect(await auditAs('nobody', db).openWriters(TABLES)).toEqual(expected);
  });

  test('says that a standby cannot tell', async () => {
    const standby = await start();
    onTestFinished(() => standby.stop());
    const db = await standby.database(`${DDL}; create role nobody login password 'nobody'`);
    writeFileSync(`${standby.directory}/data/standby.signal`, '');
    await standby.restart();
    expect(await auditAs('nobody', db).openWriters(TABLES)).toEqual([expect.stringContaining('standby')]);
  });
});

describe.each(MYSQL_SERVERS)('%s', (name, start) => {
  const DDL = `create table t (id int primary key, k int, v int, key (k)); insert into t values (1, 1, 1), (2, 2, 2);
    create table other (id int primary key); insert into other values (1), (2);
    create table child (id int, foreign key (id) references other (id) on delete cascade); insert into child values (1);
    create table \`Odd-parts\` (id int) partition by hash (id) partitions 2`;
  const TABLES = ['t', 'child', 'Odd-parts'];
  const USERS = ['reader', 'watcher', 'quick'];
  const narrowing = name === 'MariaDB' ? 'lock tables on *.*' : 'select on performance_schema.data_locks';
  let server;
  beforeAll(async () => {
    server = await start();
    await server.database(`create user reader, watcher, quick; grant select on \`db%\`.* to reader, watcher, quick;
      grant process on *.* to watcher, quick; grant ${narrowing} to quick`);
  });
  afterAll(() => server.stop());

  async function expectAll(db, expected) {
    for (const user of USERS) expect(await auditAs(user, db).openWriters(TABLES), user).toEqual(expected);
  }

  test.each([
    ['insert into t values (3, 3, 3)', 't'],
    ['update t set v = 9 where id = 2', 't'],
    ['delete from t where id = 2', 't'],
    ['delete from other where id = 1', 'child'],
    ['insert into `Odd-parts` values (1)', 'Odd-parts'],
  ])('finds %s, whatever the rights', async (sql, table) => {
    const db = await server.database(DDL);
    const open = await sessionOn(db);
    await open.query(`begin; ${sql}`);
    await expectAll(db, [expect.stringMatching(`has written db\\d+\\.${table}[ ,]`)]);
    expect(await auditAs('quick', db).openWriters(TABLES)).toEqual([expect.stringContaining(`KILL ${open.threadId};`)]);
    await open.query('commit');
    await expectAll(db, []);
  });

  test('passes over readers and writers of other tables, and with the rights reads no row', async () => {
    const db = await server.database(`${DDL}; insert into t with recursive n (i) as
      (select 3 union all select i + 1 from n where i < 900) select i, i, i from n`);
    const read = async () =>
      Number((await db.rows("show global status like 'Handler_read_rnd_next'"))[0].split('|')[1]);
    async function rowsReadBy(user) {
      const before = await read();
      expect(await auditAs(user, db).openWriters(['t'])).toEqual([]);
      return (await read()) - before;
    }
    await (await sessionOn(db)).query('begin; select * from t; select * from t where id = 1 lock in share mode');
    expect(await rowsReadBy('watcher')).toBeLessThan(800);
    await (await sessionOn(db)).query('begin; insert into other values (3)');
    expect(await rowsReadBy('quick')).toBeLessThan(800);
    expect(await rowsReadBy('reader')).toBeGreaterThan(800);
  });

  test('says that it cannot tell of a table that it may not see', async () => {
    const db = await server.database(`${DDL}; create user blind; grant select on other to blind`);
    expect(await auditAs('blind', db).openWriters(['t', 'other'])).toEqual([expect.stringMatching(/in t, .*hidden/)]);
  });

  test('is not misled by a list of transactions that a monitor keeps old', async () => {
    const db = await server.database(DDL);
    const [monitor, open] = [await sessionOn(db), await sessionOn(db)];
    const look = () => monitor.query('select * from information_schema.innodb_trx');
    await expect.poll(async () => (await look())[0], { interval: 150 }).toEqual([]);
    let isWatching = true;
    const watching = (async () => {
      while (isWatching) await look();
    })();
    await open.query('begin; delete from t');
    const found = await auditAs('quick', db).openWriters(TABLES);
    isWatching = false;
    await watching;
    expect(found).toHaveLength(1);
  });

  test('finds a prepared XA transaction, also after a restart as read-only', async () => {
    const db = await server.database(DDL);
    const open = await sessionOn(db);
    await open.query("xa start 'x'; update t set v = 9 where id = 2; xa end 'x'; xa prepare 'x'");
    await expectAll(db, [expect.stringMatching(/has written db\d+\.t\b/)]);
    await open.end();
    const expected = [expect.stringMatching(/has written db\d+\.t\b.*XA RECOVER/)];
    await expect.poll(() => auditAs('quick', db).openWriters(TABLES)).toEqual(expected);
    await expectAll(db, expected);
    await server.restart([name === 'MariaDB' ? 'read-only=ON' : 'super-read-only=ON']);
    await expectAll(db, expected);
  });
});
