// Generated values of every type, by copy, log and repair, into every target. Each arrives exactly or is dirty.
import { beforeAll, describe, expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { seeded } from '../../simulation/random.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, insert, range } from '../../support/runtime.ts';
import { CLEAN, following } from '../../support/verify.ts';
import { ENDLESS, MYSQL_DOCUMENTS, MYSQL_TYPES, POSTGRES_TYPES, READERS } from './generated.ts';

const SEED = Number(process.env.SEED ?? 1);
const RANDOM_VALUES = 12;
const LOGGED = 10_000;

const rig = embeddedRuntime();
const [postgres, mariadb, mysql] = [startPostgres, startMariadb, () => startMysql('8.4')].map((start) =>
  databasesOn(start),
);
const SERVERS = [
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
  ['MySQL', mysql],
];

function literal(engine, { read }, text) {
  if (engine === 'postgres') return read === 'bytes' ? `'\\x${text}'` : `'${text.replaceAll("'", "''")}'`;
  if (read === 'bytes' || read === 'bits') return `${read === 'bits' ? 'b' : 'x'}'${text}'`;
  return `convert(x'${Buffer.from(text).toString('hex')}' using utf8mb4)`;
}

/** In hex, so that no value holds a separator. */
function shown(engine, { name, read }) {
  if (engine === 'postgres')
    return `encode(${read === 'bytes' ? name : `convert_to(case when ${name} is not null then concat(${name}${read === 'number' ? '::text' : ''}) end, 'utf8')`}, 'hex')`;
  const printed = { bits: `bin(${name})`, float: `${name} + 0e0` }[read] ?? name;
  return `hex(${read === 'bytes' ? name : `convert(${printed} using utf8mb4)`})`;
}

/** Each row as its id, and its values that are not NULL. */
async function contents(database, table, columns) {
  const rows = await database.rows(
    `select id, ${columns.map((column) => shown(database.type, column))} from ${table} order by id`,
  );
  return rows.map((row) => {
    const [id, ...cells] = row.split('|');
    const values = columns.flatMap(({ sql, read }, at) => {
      if (cells[at] === 'NULL') return [];
      return `${sql} ${JSON.stringify(READERS[read](Buffer.from(cells[at], 'hex').toString(read === 'bytes' ? 'hex' : 'utf8')))}`;
    });
    return `${id} ${values}`;
  });
}

describe.each(SERVERS)(`seed ${SEED}, from %s`, (from, newSource) => {
  test.each(SERVERS)('to %s', async (to, newTarget) => {
    const random = seeded(SEED);
    const [source, target] = [await newSource(), await newTarget()];
    const columns = (source.type === 'postgres' ? POSTGRES_TYPES : MYSQL_TYPES).map((type, at) => ({
      ...type,
      name: `c${at}`,
    }));
    // One value a row, so that a dirty row hides no other.
    const cells = columns.flatMap((column) => [
      ...[...column.extremes, ...(column.make ? range(RANDOM_VALUES, () => column.make(random)) : [])].map((text) => ({
        column,
        sql: literal(source.type, column, text),
        isRefused:
          text === ENDLESS
            ? to === 'MySQL' && from !== to
            : source.type !== target.type && column.refused.includes(text),
      })),
      ...(from === 'MySQL' && column.read === 'json' ? MYSQL_DOCUMENTS.map((sql) => ({ column, sql })) : []),
    ]);
    const inserts = (first) =>
      cells.map(({ column, sql }, at) => `insert into t (id, ${column.name}) values (${first + at}, ${sql});`).join('');
    const refused = (first) => cells.flatMap(({ isRefused }, at) => (isRefused ? first + at : []));
    const fitting = `id >= ${LOGGED} and id not in (-1, ${[...refused(LOGGED), -1]})`;
    const declared = columns.map(({ name, sql }) => `${name} ${sql}`);
    await source.run(`${source.type === 'postgres' ? "set timezone = 'UTC';" : ''}
      create table t (id int primary key, ${declared}); create table bag (id int, ${declared});
      ${source.type === 'postgres' ? 'alter table bag replica identity full;' : ''} begin; ${inserts(0)} commit`);
    if (target.type === 'postgres') await target.run("set timezone = 'UTC'");
    const task = await following(rig, source, target, ['t', { source: 'bag', keyless: true }], {
      dirtyThreshold: 1000,
    });

    async function expectEqual(way, dirty) {
      expect((await task.done(task.catchUp())).status).toBe('done');
      const rows = await task.dirtyRows();
      const unforeseen = rows.filter(({ key }) => !dirty.includes(Number(key?.id)));
      expect(
        unforeseen.map(({ column, message }) => `${columns.find(({ name }) => name === column)?.sql}: ${message}`),
        way,
      ).toEqual([]);
      expect(rows.length, way).toBe(dirty.length);
      for (const table of ['t', 'bag']) {
        const expected = (await contents(source, table, columns)).filter(
          (row) => !dirty.includes(Number.parseInt(row, 10)),
        );
        expect(await contents(target, table, columns), `${way} of ${table}`).toEqual(expected);
      }
    }
    await expectEqual('copy', refused(0));

    const dirty = [...refused(0), ...refused(LOGGED)];
    await source.run(`begin; ${inserts(LOGGED)} insert into bag select * from t where ${fitting}; commit`);
    await expectEqual('log', dirty);
    // Each row of a table without a key must be found again by its value.
    await source.run(`update bag set id = id + ${LOGGED}`);
    await expectEqual('update', dirty);

    await target.run(
      `delete from t where id < ${LOGGED}; update t set ${columns.map(({ name }) => `${name} = null`)}; delete from bag where id % 2 = 0`,
    );
    await task.repair();
    await expectEqual('repair', dirty);
    const { found } = await task.compare();
    expect(found.filter((difference) => !dirty.includes(Number.parseInt(difference, 10)))).toEqual([]);
  });
});

describe("MySQL's JSON", () => {
  test('a verify tells a number from its neighbour, and not from another spelling', async () => {
    const source = await postgres(`create table t (id int primary key, v jsonb);
      insert into t values (1, '[98765432109876.543210]'), (2, '[1.50, 1000]')`);
    const target = await mysql();
    const task = await following(rig, source, target, ['t']);
    await target.run("update t set v = if(id = 1, '[98765432109876.543210]', '[1.5, 1e3]')");
    expect((await task.compare()).found).toEqual(['1 different v']);
  });

  test('a keyless row that was loaded from a dump is found', async () => {
    const source = await postgres(
      "create table t (v jsonb); alter table t replica identity full; insert into t values ('[1.50]')",
    );
    const target = await mysql();
    const task = await following(rig, source, target, [{ source: 't', keyless: true }]);
    await target.run("update t set v = '[1.50]'");
    await source.run('delete from t');
    await task.done(task.catchUp());
    expect(await target.rows('select v from t')).toEqual([]);
  });

  test('pushed numbers keep their digits, also where rows are updated together', async () => {
    const target = await mysql('create table t (id int primary key, v json, kept int not null)');
    const task = await rig.start(target, ['t']);
    await task.send(range(3, (id) => insert('t', { id, v: '0', kept: id })));
    await task.reaches('t', { written: 3 });
    const documents = ['[0.1234567890123456789010]', '{"a": 1}', '{1.50: 1}'];
    await task.send(documents.map((v, at) => ({ table: 't', op: 'update', row: { id: at + 1, v } })));
    await task.reaches('t', { written: 5, dirty: 1 });
    expect(await target.rows('select v from t order by id')).toEqual([...documents.slice(0, 2), '0']);
  });
});

const digestsOf = (table) => `select id, md5(b), md5(s), md5(l) from ${table} order by id`;

describe.each(SERVERS.slice(1))('values near the max_allowed_packet of %s', (_, newDatabase) => {
  beforeAll(async () => (await newDatabase()).run('set global max_allowed_packet = 1048576'));

  test('are copied, followed, verified and repaired, with a key and without', async () => {
    const row = (id) =>
      `(${id}, repeat(x'00ff27', 340000), repeat('''\\\\"é\\n', 170000), repeat(convert('é' using latin1), 400000))`;
    const source =
      await newDatabase(`create table t (id int primary key, b longblob, s longtext, l longtext character set latin1);
      create table bag (id int, b longblob, s longtext, l longtext character set latin1); insert into t values ${row(1)}; insert into bag select * from t`);
    const target = await newDatabase();
    const task = await following(rig, source, target, ['t', { source: 'bag', keyless: true }]);
    const expectEqual = async () => {
      await task.done(task.catchUp());
      for (const table of ['t', 'bag'])
        expect(await target.rows(digestsOf(table))).toEqual(await source.rows(digestsOf(table)));
    };
    await expectEqual();
    await source.run('update t set id = 2; update bag set id = 2');
    await expectEqual();
    await target.run('update t set b = null');
    expect((await task.compare()).found).toEqual(['2 different b']);
    await task.repair();
    await expectEqual();
    expect(await task.compare()).toMatchObject(CLEAN);
  });

  test('one that cannot fit is dirty, and stops nothing else', async () => {
    const source = await postgres(
      'create table t (id int primary key, b bytea, s text); create table bag (like t); alter table bag replica identity full',
    );
    const target = await newDatabase();
    const task = await following(rig, source, target, ['t', { source: 'bag', keyless: true }]);
    await source.run("insert into t values (1, null, repeat('x', 1100000)), (2, 'b', 's'); insert into bag table t");
    await task.done(task.catchUp());
    expect(await task.dirtyRows()).toMatchObject(
      range(2, () => ({ cause: 'too-long', message: expect.stringContaining('max_allowed_packet') })),
    );
    await source.run('delete from bag');
    await task.done(task.catchUp());
    expect([await target.rows('select id from t'), await target.rows('select id from bag')]).toEqual([['2'], []]);
  });
});
