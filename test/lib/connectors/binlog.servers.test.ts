import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MYSQL_SERVERS } from '../../../scripts/servers.ts';
import { binlogOf, replicating } from '../../support/binlog.ts';

const TABLES = 'create table t (id int primary key, v text); create table other (id int primary key, v text)';
const DIGITS = `(${[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => `select ${digit} as d`).join(' union ')})`;
const numbers = (powers) => {
  const places = Array.from({ length: powers }, (_, at) => at);
  return `(select ${places.map((at) => `d${at}.d * ${10 ** at}`).join(' + ')} as n from ${places.map((at) => `${DIGITS} d${at}`)}) numbers`;
};
const lost = (message) => ({ kind: 'slot-lost', message: expect.stringMatching(message) });
const positions = (changes) => changes.filter(({ change }) => change.values).map(({ position }) => position);

describe.each(MYSQL_SERVERS)('%s', (name, start) => {
  const isMariadb = name === 'MariaDB';
  // The oldest runs without GTIDs, so that both ways to resume are tried.
  const hasGtids = name !== 'MySQL 8.0';
  const settings = isMariadb
    ? ['log-slave-updates=ON']
    : hasGtids
      ? ['gtid-mode=ON', 'enforce-gtid-consistency=ON']
      : [];
  let server;
  beforeAll(async () => {
    server = await start(settings);
  });
  afterAll(() => server.stop());

  async function followed(ddl = TABLES, names = ['t']) {
    const database = await server.database(ddl);
    return { database, run: database.run, reader: await binlogOf(database, names) };
  }

  test('reading goes on across files and a restart, and gives the same positions again', async () => {
    const { run, reader } = await followed();
    const first = reader.token;
    await run(
      "insert into t values (1, 'a'); insert into other values (1, 'x'); flush binary logs; update t set v = 'b'",
    );
    const early = await reader.run();
    await server.restart();
    await run('begin; insert into other values (2, null); delete from t; commit; truncate t; truncate other');
    const late = await reader.run();
    reader.token = first;
    expect(positions(await reader.run())).toEqual(positions([...early, ...late]).sort());
    reader.token = first;
    expect(await reader.story()).toEqual(['t insert 1|a', 't update 1|b', 't delete 1|b', 't truncate']);
  });

  test('a table of the same name in another database is not read, and two readers do not meet', async () => {
    const [one, two] = [await followed(), await followed()];
    await Promise.all([one.run("insert into t values (1, 'one')"), two.run("insert into t values (2, 'two')")]);
    await one.run("set binlog_format = 'STATEMENT'; insert into t values (3, 'x')");
    const [stopped, story] = await Promise.allSettled([one.reader.story(), two.reader.story()]);
    expect(stopped.reason).toMatchObject(lost(/binlog_format = ROW/));
    expect(story.value).toEqual(['t insert 2|two']);
  });

  test('rows that were rolled back are left out', async () => {
    const { run, reader } = await followed(`${TABLES}; create table plain (id int) engine myisam`);
    // A table that cannot be rolled back makes MariaDB log the undone rows, and then their undoing.
    const spoil = isMariadb ? 'insert into plain values (1)' : 'do 0';
    await run(`begin; savepoint z; insert into t values (9, ''); ${spoil}; rollback to z; insert into t values (1, ''); savepoint A;
      insert into t values (2, ''); savepoint b; insert into t values (3, ''); ${spoil}; rollback to b; rollback to a; insert into t values (4, ''); commit;
      begin; insert into t values (5, ''); create temporary table scratch (id int); rollback`);
    expect(await reader.story()).toEqual(['t insert 1|', 't insert 4|']);
  });

  test('an XA transaction counts from its commit, also if an earlier run saw it prepared', async () => {
    const { database, run, reader } = await followed();
    const prepare = (xid, id) =>
      `xa start '${xid}'; insert into t values (${id}, ''); xa end '${xid}'; xa prepare '${xid}'`;
    await run(`${prepare('a', 1)}; xa rollback 'a'; ${prepare('a', 2)}; xa commit 'a';
      xa start 'b'; insert into t values (3, ''); xa end 'b'; xa commit 'b' one phase; ${prepare('a', 4)}`);
    const beside = await server.database(
      `flush binary logs; insert into ${new URL(database.url).pathname.slice(1)}.t values (5, '')`,
    );
    expect(await reader.story()).toEqual(['t insert 2|', 't insert 3|', 't insert 5|']);
    await beside.run('flush binary logs');
    await run("xa commit 'a'");
    expect(await reader.story()).toEqual(['t insert 4|']);
    await run(prepare('c', 6));
    await reader.run();
    await server.crash();
    await server.restart();
    await run("xa commit 'c'");
    expect(await reader.story()).toEqual(['t insert 6|']);
  });

  test('a transaction too large to keep comes in small pages, without what it rolled back', async () => {
    const { run, reader } = await followed(`${TABLES}; create table plain (id int) engine myisam`);
    await run(`begin; insert into t select n, repeat('x', 100) from ${numbers(5)}; savepoint s; delete from t where id < 5000;
      ${isMariadb ? 'insert into plain values (1);' : ''} rollback to s; insert into t values (-1, repeat('y', 9000000)); commit; insert into t values (-2, '')`);
    const seen = { insert: 0, schema: 0, largestPage: 0, cut: [] };
    await reader.run(({ changes, boundary }) => {
      if (boundary)
        seen.cut.push(seen.insert + changes.slice(0, boundary.after).filter(({ change }) => change.values).length);
      for (const { change } of changes) seen[change.op]++;
      seen.largestPage = Math.max(seen.largestPage, changes.length);
    });
    expect(seen).toEqual({ insert: 100_002, schema: 1, largestPage: expect.any(Number), cut: expect.any(Array) });
    expect(seen.largestPage).toBeLessThan(6000);
    expect(seen.cut.filter((count) => count > 0 && count < 100_001)).toEqual([]);
  });

  test('rows are read with the columns that they were written with', async () => {
    const { run, reader } = await followed();
    await run(`insert into t values (1, 'a'); alter table t add e enum('x', 'y') not null after id; insert into t values (2, 'y', 'b');
      alter table t rename column v to w, modify e enum('y', 'x'), drop primary key, add primary key (e, id); insert into t values (3, 'y', 'c')`);
    const told = ({ change: { notice, shape, values } }) =>
      notice ? `${notice.kind} ${notice.primaryKey ?? ''}` : `${shape.columns} ${values}`;
    expect((await reader.run()).map(told)).toEqual([
      ...['columns id', 'id,v 1,a', 'refresh ', 'altered ', 'columns id', 'id,e,v 2,y,b'],
      ...['alter ', 'refresh ', 'foreign-keys ', 'altered ', 'columns e,id', 'id,e,w 3,y,c'],
    ]);
  });

  test('a table is followed under another name, and one that takes its name is told', async () => {
    const { run, reader } = await followed();
    await run("rename table t to away; insert into away values (1, '')");
    expect(await reader.story()).toEqual(['t insert 1|']);
    await run("insert into away values (2, ''); alter table away rename to t; create table if not exists t (id int)");
    expect(await reader.story()).toEqual(['t insert 2|', 't altered']);
    await run(
      "rename table t to old, other to t; insert into old values (3, ''); insert into t values (4, ''); drop table old",
    );
    expect(await reader.story()).toEqual(['t replaced', 't insert 4|']);
    await run('drop table t; create table t as select 5 as id');
    expect(await reader.story()).toEqual(['t drop-table', 't replaced', 't insert 5']);
  });

  test("a statement is read in its client's character set", async () => {
    const { run, reader } = await followed('create table crème (id int primary key)', ['crème']);
    await run(
      "set names latin1; set @sql = concat('truncate cr', char(232 using latin1), 'me'); prepare s from @sql; execute s",
    );
    expect(await reader.story()).toEqual(['crème truncate']);
  });

  test.each([
    ["binlog_row_image = 'MINIMAL'", /binlog_row_image = FULL/],
    ["binlog_format = 'STATEMENT'", /binlog_format = ROW/],
    ['global binlog_row_metadata = MINIMAL', /binlog_row_metadata = FULL/],
    ...(isMariadb
      ? []
      : [
          ["binlog_row_value_options = 'PARTIAL_JSON'", /binlog_row_value_options/],
          ['binlog_transaction_compression = ON', /compress/],
        ]),
  ])('what is written under %s stops the reader', async (setting, remedy) => {
    const { run, reader } = await followed(
      `create table t (id int primary key, doc json); insert into t values (1, json_object('a', 1, 'b', repeat('b', 999)))`,
    );
    await run(`set ${setting}; update t set doc = json_replace(doc, '$.a', 2); set global binlog_row_metadata = FULL`);
    await expect(reader.run()).rejects.toMatchObject(lost(remedy));
  });

  test.runIf(isMariadb)('compressed events are read', async () => {
    const { run, reader } = await followed();
    await run(`set global log_bin_compress = ON, global log_bin_compress_min_len = 10; insert into t values (1, repeat('a', 20));
      truncate table t; set global log_bin_compress = OFF`);
    expect(await reader.story()).toEqual([`t insert 1|${'a'.repeat(20)}`, 't truncate']);
  });

  test('a failover by GTID loses nothing, and any other is told', async () => {
    const replica = await start([...settings, 'server-id=2']);
    onTestFinished(() => replica.stop());
    const admin = await replica.database();
    const { database, run, reader } = await followed();
    const [[own], schema] = [
      await database.rows(isMariadb ? 'select @@gtid_binlog_pos' : 'select @@gtid_executed'),
      new URL(database.url).pathname.slice(1),
    ];
    await admin.run(`create database if not exists ${schema}; use ${schema}; ${TABLES}`);
    const standby = await binlogOf({ url: database.url.replace(`:${server.port}`, `:${replica.port}`) }, ['t']);
    standby.token = reader.token;
    if (!hasGtids) return expect(standby.run()).rejects.toMatchObject(lost(/gtid_mode/));

    await admin.run(replicating(isMariadb, own, server.port));
    await run("insert into t values (1, '')");
    await reader.run();
    standby.token = reader.token;
    await run("insert into t values (2, ''), (3, '')");
    await expect.poll(() => admin.rows('select count(*) from t')).toEqual(['3']);
    expect(positions(await standby.run())).toEqual(positions(await reader.run()));
    await admin.run("stop replica; insert into other values (1, '')");
    await run("insert into t values (4, ''); insert into t values (5, ''); insert into t values (6, '')");
    await admin.run("insert into t values (7, '')");
    expect(await standby.story()).toEqual(['t insert 7|']);

    await reader.run();
    standby.token = reader.token;
    await expect(standby.run()).rejects.toMatchObject(lost(/lacks transactions/));
    await admin.run('set global read_only = ON');
    await expect(standby.run()).rejects.toMatchObject({ kind: 'network' });
  });

  test('a purged log is lost', async () => {
    const { database, run, reader } = await followed();
    await run("insert into t values (1, ''); flush binary logs");
    await reader.source.ping(reader.token);
    // A file stays for as long as crash recovery or a connection needs it.
    await expect
      .poll(async () => {
        await run('flush binary logs');
        await run(`purge binary logs to '${(await database.rows('show binary logs')).at(-1).split('|')[0]}'`);
        return reader.source.ping(reader.token).catch((error) => error);
      })
      .toMatchObject(lost(/purged/));
  });
});
