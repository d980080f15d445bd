import mysql from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { select } from '../../../lib/connectors/mysql/queries.ts';
import { toldOnce } from '../../../lib/model/shared-problems.ts';
import { MYSQL_SERVERS } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { connectTarget, targetContract, write } from './contract.ts';
import { faultsContract } from './faults-contract.ts';

describe.each(MYSQL_SERVERS)('%s', (server, start) => {
  const database = databasesOn(start);
  const isMariadb = server === 'MariaDB';

  targetContract(database);
  faultsContract(database);

  test('a second unique index never leads to another row being overwritten', async () => {
    const db = await database(
      "create table t (id int primary key, tag varchar(4) unique, n int); insert into t values (1, 'red', 1), (2, 'blue', 2)",
    );
    const batch = [
      ['3', 'RED'],
      ['2', 'red'],
      ['1', 'pink'],
    ].map(([id, tag]) => write('upsert', { id, tag, n: '9' }));
    expect(await (await connectTarget(db)).apply('t', batch)).toEqual(['unique tag', 'unique tag', 'ok']);
    expect(await db.rows('select * from t order by id')).toEqual(['1|pink|9', '2|blue|2']);
  });

  test('the collation decides which keys are equal', async () => {
    const db = await database(
      `create table loose (id varchar(9) collate utf8mb4_general_ci primary key); create table exact (id varchar(9) collate utf8mb4_${isMariadb ? 'nopad' : '0900'}_bin primary key)`,
    );
    const { target } = await connectTarget(db);
    const distinct = async (name) =>
      new Set(await (await target.open(name, { untouched: [] })).identify([['abc'], ['ABC '], ['ábc'], ['abd']])).size;
    expect([await distinct('loose'), await distinct('exact')]).toEqual([2, 4]);
  });

  test('a zero id stays zero, a number is no enum position, and an emoji that the charset lacks is dirty', async () => {
    const db = await database(
      "create table t (id int auto_increment primary key, size enum('s', 'm'), name varchar(9) character set latin1, bits bit(4))",
    );
    const rows = [
      { id: '0', size: 'm', bits: '0101' },
      { id: '1', size: '1' },
      { id: '2', name: '🦊' },
    ];
    expect(
      await (await connectTarget(db)).apply(
        't',
        rows.map((row) => write('upsert', row)),
      ),
    ).toEqual(['ok', 'bad-value size', 'bad-value name']);
    expect(await db.rows('select id, size, bits + 0 from t')).toEqual(['0|m|5']);
  });

  test('widening keeps the default, and a table without transactions is refused', async () => {
    const db = await database(
      "create table t (id int primary key, code varchar(2) not null default 'x'); create table old (id int primary key) engine = MyISAM",
    );
    const { target, follow, apply } = await connectTarget(db);
    await follow('t', { kind: 'retype', column: { name: 'code', type: { kind: 'text', length: 9 } } });
    await apply('t', [write('upsert', { id: '1' }), write('upsert', { id: '2', code: 'longer' })]);
    expect(await db.rows('select * from t order by id')).toEqual(['1|x', '2|longer']);
    expect(toldOnce(await target.problems(['t', 'old'], { willCreate: false }))).toEqual([
      expect.stringContaining('ENGINE = InnoDB'),
    ]);
  });

  test('an index on an expression or a prefix lets no row overwrite another', async () => {
    const db = await database('create table prefixed (id varchar(9), n int, primary key (id(2)))');
    const { apply } = await connectTarget(db);
    expect(
      await apply('prefixed', [write('upsert', { id: 'abc', n: '1' }), write('upsert', { id: 'abd', n: '2' })]),
    ).toEqual(['ok', 'unique id']);
    if (isMariadb) return;
    await db.run('create table t (id int primary key, email varchar(9), unique ((lower(email))))');
    expect(
      await apply('t', [write('upsert', { id: '1', email: 'a' }), write('upsert', { id: '2', email: 'A' })]),
    ).toEqual(['ok', 'unique']);
  });

  test('an added column keeps a collation that the server has, and otherwise keeps keys apart', async () => {
    const db = await database();
    const { follow } = await connectTarget(db);
    for (const collation of ['ascii_bin', 'utf8mb4_unheard_of_cs']) {
      const type = {
        kind: 'text',
        length: 9,
        collation,
        native: { engine: 'mysql', sql: `varchar(9) collate ${collation}` },
      };
      await db.run(`create table ${collation} (n int)`);
      await follow(collation, { kind: 'add', column: { name: 'id', type } });
      await db.run(`insert into ${collation} (id) values ('aB'), ('Ab')`);
      expect(await db.rows(`select count(distinct id) from ${collation}`)).toEqual(['2']);
    }
    expect(await db.rows('select distinct collation(id) from ascii_bin')).toEqual(['ascii_bin']);
  });

  test('a read that the server answers with NULL and a warning fails', async () => {
    const client = await mysql.createPool((await database()).url).getConnection();
    onTestFinished(() => client.destroy());
    await expect(select(client, "select repeat('x', @@max_allowed_packet + 1)")).rejects.toThrow('max_allowed_packet');
    expect(await select(client, "select 'x' + 1")).toEqual([['1']]);
  });

  test('a row larger than a packet is dirty, and the connection lives', async () => {
    const db = await database('create table t (id int primary key, v longtext)');
    const [limit] = await db.rows('select @@max_allowed_packet');
    await db.run('set global max_allowed_packet = 1048576');
    onTestFinished(() => db.run(`set global max_allowed_packet = ${limit}`));
    const rows = ['a', 'x'.repeat(1_100_000), 'b'].map((v, id) => write('upsert', { id: String(id), v }));
    expect(await (await connectTarget(db)).apply('t', rows)).toEqual(['ok', 'too-long', 'ok']);
  });

  test('bad rows that can be foreseen cost no good row a second sending', async () => {
    const wire = await behindWire(
      await database(`create table zones (id int primary key); insert into zones values (1);
    create table t (id int primary key, code varchar(9) unique, qty int check (qty >= 0), zone int, note text, foreign key (zone) references zones (id))`),
    );
    const { apply } = await connectTarget(wire);
    const FAULTS = { 7: { code: 'far too long' }, 8: { qty: '-1' }, 9: { zone: '2' }, 10: { code: 'c0' } };
    const batch = (first) =>
      Array.from({ length: 400 }, (_, at) =>
        write('upsert', {
          id: String(first + at),
          code: `c${first + at}`,
          qty: '1',
          zone: '1',
          note: 'NOTE',
          ...FAULTS[at % 100],
        }),
      );
    await apply('t', batch(0));
    wire.sent = '';
    const verdicts = await apply('t', batch(400));
    expect(verdicts.slice(7, 11)).toEqual(['too-long code', 'check qty', 'foreign-key zone', 'unique code']);
    // The four that meet another row are sent again as plain inserts, for the server's own message.
    expect([verdicts.filter((verdict) => verdict === 'ok').length, wire.sent.split("'NOTE'").length - 1]).toEqual([
      384, 404,
    ]);
  });
});
