// A producer that reads MySQL's log sends no cascaded rows either.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { comparing } from '../support/binlog.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [startMariadb, startPostgres].map(databasesOn);

const BOTH = 'on delete cascade on update cascade';
const SCHEMA = `create table org (id int primary key, code varchar(9) not null unique);
  create table seat (org int, n int, primary key (org, n), foreign key (org) references org (id) ${BOTH});
  create table ticket (id int primary key, org int, n int, foreign key (org, n) references seat (org, n) ${BOTH});
  create table fan (id int primary key, code varchar(9), foreign key (code) references org (code) on delete set null on update cascade)`;
const TABLES = ['org', 'seat', 'ticket', 'fan'];
const ROWS = `insert into org values (1, 'a'), (2, 'b'), (3, 'c'); insert into seat values (1, 1), (1, 2), (2, 1), (3, 1);
  insert into ticket values (1, 1, 2), (2, 2, 1), (3, 3, 1); insert into fan values (1, 'a'), (2, 'b'), (3, 'c')`;
const CHANGES =
  "update org set id = 7 where id = 1; delete from org where id = 2; update org set code = 'z' where id = 7";

const org = (id, code) => ({ id, code });
const RECORDS = {
  maxwell: (database) =>
    [
      { type: 'update', data: org(7, 'a'), old: { id: 1 } },
      { type: 'delete', data: org(2, 'b') },
      { type: 'update', data: org(7, 'z'), old: { code: 'a' } },
    ].map((record) => ({ ...record, database, table: 'org' })),
  debezium: (db) =>
    [
      [1, { op: 'd', before: org(1, 'a') }],
      [1, { op: 'c', after: org(7, 'a') }],
      [2, { op: 'd', before: org(2, 'b') }],
      [3, { op: 'u', before: org(7, 'a'), after: org(7, 'z') }],
    ].map(([pos, record]) => ({
      ...record,
      source: { connector: 'mysql', db, table: 'org', file: 'bin.1', pos, row: 0 },
    })),
};

describe.each([
  ['without', ''],
  ['with', SCHEMA],
])('into a target %s the keys', (_, ddl) => {
  async function pushing(format) {
    const [source, target] = [await mariadb(`${SCHEMA}; ${ROWS}`), await postgres(ddl)];
    const task = comparing(await rig.start(target, TABLES, { ...from(source, 'push'), format }), source, target);
    await expect.poll(task.states).toEqual([]);
    const lines = RECORDS[format](new URL(source.url).pathname.slice(1)).map((record) => JSON.stringify(record));
    return { source, target, task, lines };
  }

  /** The rows that a cascade reached are read again once the producer has had its time. */
  async function arrives(task) {
    await rig.runtime.settle();
    await rig.pass(11);
    await task.equals(TABLES);
  }

  test.each(Object.keys(RECORDS))('cascades from %s are made with their parent’s change', async (format) => {
    const { source, target, task, lines } = await pushing(format);
    await source.run(CHANGES);
    await task.send(lines.join('\n'));
    await task.reaches('org', { written: 7 });
    for (const name of TABLES)
      expect((await target.rows(`select * from ${name}`)).sort()).toEqual(
        (await source.rows(`select * from ${name}`)).sort(),
      );
    await arrives(task);
  });

  test('a key change’s first half waits for the second, and takes no children', async () => {
    const { source, target, task, lines } = await pushing('debezium');
    await source.run(CHANGES);
    await task.send(lines[0]);
    await task.reaches('org', { held: 1 });
    expect(await target.rows('select count(*) from seat')).toEqual(['4']);
    await task.send(lines.slice(1).join('\n'));
    await task.reaches('org', { written: 7 });
    await arrives(task);
  });

  test('children that a first half took in the end come back under their new keys, when the second comes', async () => {
    const { source, task, lines } = await pushing('debezium');
    await source.run(CHANGES);
    await task.send(lines[0]);
    await task.reaches('org', { held: 1 });
    await rig.pass(31);
    await task.reaches('org', { written: 4 });
    await task.send(lines.slice(1).join('\n'));
    await task.reaches('org', { written: 7 });
    await expect.poll(() => rig.pass(11).then(async () => (await task.get()).lagSeconds)).toBe(0);
    await task.equals(TABLES);
  });

  test('children that the source kept, with foreign_key_checks = 0, are not lost', async () => {
    const { source, task, lines } = await pushing('maxwell');
    await source.run(
      "set foreign_key_checks = 0; delete from org where id = 2; insert into org values (2, 'b'); set foreign_key_checks = 1",
    );
    await task.send([lines[1], lines[1].replace('delete', 'insert')].join('\n'));
    await arrives(task);
  });
});
