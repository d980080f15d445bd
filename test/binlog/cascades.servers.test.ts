import { describe, expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../scripts/servers.ts';
import { comparing, following } from '../support/binlog.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, mysql, postgres] = [startMariadb, () => startMysql('8.4'), startPostgres].map(databasesOn);

const [olderMysql, newerMysql] = ['8.0', '9.6'].map((version) => databasesOn(() => startMysql(version)));

const BOTH = 'on delete cascade on update cascade';
const SCHEMA = `create table org (id int primary key, code varchar(9) not null unique);
  create table team (id int primary key, org int, foreign key (org) references org (id) ${BOTH});
  create table player (id int primary key, team int, foreign key (team) references team (id) ${BOTH});
  create table seat (org int, n int, primary key (org, n), foreign key (org) references org (id) ${BOTH});
  create table ticket (id int primary key, org int, n int, foreign key (org, n) references seat (org, n) ${BOTH});
  create table fan (id int primary key, code varchar(9), foreign key (code) references org (code) on delete set null on update cascade);
  create table node (id int primary key, up int, foreign key (up) references node (id) on delete cascade)`;
const TABLES = ['org', 'team', 'player', 'seat', 'ticket', 'fan', 'node'];
const ROWS = `insert into org values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
  insert into team values (10, 1), (20, 2), (30, 3), (40, 4); insert into player values (100, 10), (200, 20), (300, 30), (400, 40);
  insert into seat values (1, 1), (1, 2), (2, 1), (3, 1); insert into ticket values (1, 1, 2), (2, 2, 1), (3, 3, 1);
  insert into fan values (1, 'a'), (2, 'b'), (3, 'c'); insert into node values (9, null), (5, 9), (1, 5), (2, null)`;
const CHANGES = `update org set id = 7 where id = 1; update org set code = 'z' where id = 7; delete from org where id = 2; delete from node where id = 9;
  begin; delete from org where id = 4; insert into org values (4, 'd'); insert into team values (40, 4); commit;
  begin; update org set id = 0 where id = 3; update org set id = 3 where id = 7; update org set id = 7 where id = 0; commit`;

describe.each([
  ['MariaDB', 'PostgreSQL without the keys', mariadb, postgres, '', {}],
  ['MariaDB', 'MariaDB with the keys', mariadb, mariadb, SCHEMA, {}],
  ['MySQL', 'PostgreSQL with the keys', mysql, postgres, SCHEMA, {}],
  ['MySQL 8.0', 'MySQL without the keys', olderMysql, mysql, '', {}],
  ['MariaDB', 'PostgreSQL with soft delete', mariadb, postgres, '', { softDeleteColumn: 'gone' }],
])('%s to %s', (_, __, newSource, newTarget, ddl, settings) => {
  test('cascades arrive', async () => {
    const [source, target] = [await newSource(`${SCHEMA}; ${ROWS}`), await newTarget(ddl)];
    const task = await following(rig, source, target, TABLES, settings);
    await source.run(CHANGES);
    await task.equals(TABLES, settings);
  });
});

test("a cascade leaves a created table's ON UPDATE column as the source has it", async () => {
  const source = await mariadb(`create table org (id int primary key); insert into org values (1), (2);
    create table team (id int primary key, org int, changed datetime on update current_timestamp, foreign key (org) references org (id) on delete set null on update cascade);
    insert into team values (1, 1, '2020-01-01'), (2, 1, '2020-01-02'), (3, 2, '2020-01-03')`);
  const task = await following(rig, source, await mariadb(), ['org', 'team']);
  await source.run('update org set id = 7 where id = 1; delete from org where id = 2');
  await task.equals(['org', 'team']);
});

async function start(tables = TABLES, ddl = '', settings = {}) {
  const [source, target] = [await mariadb(`${SCHEMA}; ${ROWS}`), await postgres(ddl)];
  const task = await following(rig, source, target, tables, settings);
  return { source, target, task };
}

test('nothing cascades that did not, with foreign_key_checks = 0', async () => {
  const { source, task } = await start();
  await source.run(`set foreign_key_checks = 0; delete from org where id = 1; update org set id = 9 where id = 2;
    set foreign_key_checks = 1; delete from org where id = 3`);
  await task.equals(TABLES);
});

test('cascades follow renamed and hashed columns', async () => {
  const { source, target, task } = await start([
    { source: 'org', rename: { id: 'org_id' }, mask: { code: 'hash' } },
    { source: 'team', rename: { org: 'owner' } },
    { source: 'fan', mask: { code: 'hash' } },
  ]);
  await source.run(CHANGES);
  await task.equals(['team']);
  expect(await target.rows('select id, org_id from fan left join org using (code) order by 1')).toEqual(
    await source.rows('select fan.id, org.id from fan left join org using (code) order by 1'),
  );
  expect(await target.rows('select id from fan where code is null')).toEqual(['2']);
});

test('cascades pass through rows that a filter leaves out, and leaving a filter sets off none', async () => {
  const { source, task } = await start([
    { source: 'org', where: { code: { notIn: ['b', 'out'] } } },
    { source: 'team', where: { id: { gt: 20 } } },
    'player',
  ]);
  await source.run("delete from org where id in (1, 2); update org set code = 'out' where id = 3");
  await task.equals(['player']);
});

test("a group's member takes only its own rows with it", async () => {
  const [one, two, target] = [
    await mariadb(`${SCHEMA}; ${ROWS}`),
    await mariadb(`${SCHEMA}; ${ROWS}`),
    await postgres(),
  ];
  const tables = [one, two].flatMap(({ url }) =>
    ['org', 'team'].map((name) => ({ source: `${new URL(url).pathname.slice(1)}.${name}`, target: name })),
  );
  const task = await following(rig, one, target, tables);
  await one.run(`delete from org where id > 1; update org set id = 5`);
  await task.done(task.catchUp());
  expect(await target.rows('select id, org from team order by 1, 2')).toEqual(['10|1', '10|5', '20|2', '30|3', '40|4']);
});

test('a dirty key change is retried with its delete, which holds its unique value, and its children', async () => {
  const { source, target, task } = await start(
    TABLES,
    `${SCHEMA}; alter table org add constraint small check (id < 50)`,
  );
  await source.run('update org set id = 51 where id = 4');
  await expect.poll(task.causes).toEqual({ 4: 'foreign-key', 40: 'foreign-key', 51: 'check' });
  await rig.pass(301);
  await target.run('alter table org drop constraint small');
  await task.done(task.retry({ tables: ['org'], cause: 'check' }));
  await rig.pass(6);
  await task.equals(TABLES);
});

test('a dirty row is not brought back after its parent was deleted, nor with its old key', async () => {
  const { source, target, task } = await start();
  await target.run(
    'alter table team add constraint small check (id < 50); alter table seat add constraint small check (n < 50)',
  );
  await source.run(`insert into team values (51, 1), (52, 2); insert into player values (510, 51)`);
  await task.reaches('team', { dirty: 2 });
  await source.run('delete from org where id = 1; update org set id = 8 where id = 2');
  await task.reaches('team', { dirty: 1 });
  await target.run('alter table team drop constraint small');
  await task.done(task.retry({ all: true }));
  await task.equals(TABLES);
});

test('a cascaded change counts as read, and is a dirty row if the target refuses it', async () => {
  const { source, target, task } = await start();
  await target.run('alter table team add constraint small check (org < 50)');
  await source.run('update org set id = 99 where id = 1');
  await task.done(task.catchUp());
  await task.reaches('team', { health: 'attention', drift: null, read: 5, written: 4, dirty: 1 });
  expect(await task.causes()).toEqual({ 10: 'check' });
  await target.run('alter table team drop constraint small');
  await task.done(task.retry({ all: true }));
  await task.equals(TABLES);
});

test('a resync of one table leaves no orphans of rows that it never copied', async () => {
  const { source, task } = await start();
  await task.pause();
  await task.resync({ tables: ['team'], confirm: true });
  await source.run('delete from org where id = 1');
  await task.start();
  await task.equals(TABLES);
});

test('cascades from a parent outside the task arrive', async () => {
  const inside = TABLES.slice(1);
  const { source, target, task } = await start(inside);
  await source.run(CHANGES);
  await task.equals(inside);
  await expect
    .poll(() => target.rows("select count(*) from pg_indexes where tablename in ('team', 'seat')"))
    .toEqual(['3']);
});

test('a cascade that cannot be followed is drift', async () => {
  const { source, task } = await start(['org', 'player', { source: 'team', excludeColumns: ['org'] }, 'ticket']);
  await source.run("update org set code = 'y' where id = 1");
  await task.equals(['org', 'player', 'ticket']);
  await source.run('delete from org where id = 1');
  await task.done(task.catchUp());
  const drifting = (await task.states()).map((line) => line.match(/^(\w+) .* may have cascaded/)[1]);
  expect(drifting.sort()).toEqual(['player', 'team', 'ticket']);
  await task.done(task.verify({ repair: true, confirm: true }));
  await task.equals(['org', 'player', 'ticket']);
});

test('a foreign key counts from when it is added until it is dropped, also while the task is paused', async () => {
  const source = await mariadb(`create table p (id int primary key); create table c (id int primary key, p int);
    insert into p select seq from seq_1_to_9; insert into c select seq, seq from seq_1_to_9`);
  const task = await following(rig, source, await postgres(), ['p', 'c']);
  await source.run(
    `alter table c add constraint k foreign key (p) references p (id) on delete cascade; delete from p where id = 1`,
  );
  await task.equals(['p', 'c']);
  await task.pause();
  await source.run('delete from p where id = 2; alter table c drop foreign key k; delete from p where id = 3');
  await task.start();
  await task.equals(['p', 'c']);
});

describe('a foreign key that comes and goes between two looks', () => {
  const PLAIN = `create table p (id int primary key); create table c (id int primary key, p int);
    create table g (id int primary key, c int, foreign key (c) references c (id) on delete cascade);
    insert into p select seq from seq_1_to_9; insert into c select seq, seq from seq_1_to_9; insert into g select * from c`;
  const brief = (action, change) =>
    `alter table c add constraint k foreign key (p) references p (id) ${action}; ${change}; alter table c drop foreign key k`;

  test('acts for as long as it stood, each time', async () => {
    const source = await mariadb(PLAIN);
    const task = await following(rig, source, await postgres(), ['p', 'c', 'g']);
    for (const [action, change] of [
      [BOTH, 'delete from p where id = 1; update p set id = 20 where id = 2'],
      [BOTH, 'delete from p where id = 3'],
      ['on delete set null', 'delete from p where id = 4'],
    ]) {
      await task.pause();
      await source.run(`${brief(action, change)}; delete from p where id = 9; insert into p values (9)`);
      await task.start();
      await task.equals(['p', 'c', 'g']);
    }
  });

  test('is followed although its columns are renamed or dropped at once', async () => {
    const source = await mariadb(`${PLAIN}; alter table c add q int; update c set q = id + 1 where id < 9`);
    const task = await following(rig, source, await postgres(), ['p', 'c', 'g'], { schemaChanges: 'mirror' });
    for (const statements of [
      `${brief(BOTH, 'delete from p where id = 1')}; alter table c rename column p to r`,
      `alter table c add constraint l foreign key (q) references p (id) ${BOTH}; delete from p where id = 5;
        alter table c drop foreign key l; alter table c drop q`,
    ]) {
      await task.pause();
      await source.run(statements);
      await task.start();
      await task.equals(['p', 'c', 'g'], { columns: 'id' });
    }
  });
});

test('cascades reach a table without a key, once', async () => {
  const source =
    await mariadb(`create table p (id int primary key); create table bag (p int, v int, foreign key (p) references p (id) ${BOTH});
    insert into p values (1), (2), (3); insert into bag values (1, 1), (1, 1), (2, 2), (3, 3), (3, 3)`);
  const task = await following(rig, source, await postgres(), ['p', 'bag']);
  const swap = 'update p set id = 0 where id = 1; update p set id = 1 where id = 2; update p set id = 2 where id = 0';
  await source.run(`${swap}; delete from p where id = 3`);
  await task.equals(['p', 'bag']);
  await task.pause();
  await task.resync({ tables: ['bag'], confirm: true });
  await source.run(swap);
  await task.start();
  await task.equals(['p', 'bag']);
});

describe('a child that spells its parent otherwise', () => {
  const REFERS = `code varchar(9), foreign key (code) references p (code) ${BOTH}`;
  const SPELT = `create table p (code varchar(9) primary key); create table c (id int primary key, ${REFERS});
    create table k (n int, ${REFERS}, primary key (code, n)); create table bag (${REFERS});
    insert into p values ('ABC'), ('eve'), ('Zoë'), ('stay');
    insert into c values (1, 'abc'), (2, 'ABC '), (3, 'Ève'), (4, 'zoe'), (5, 'STAY'), (6, 'ABC');
    insert into k select id, code from c; insert into bag select code from c`;
  const CASCADING =
    "delete from p where code = 'eve'; update p set code = 'new' where code = 'abc'; delete from p where code = 'zoe'";
  const EXACT = ['p (code % primary key)', 'c (id int primary key, code %)', 'bag (code %)']
    .map((table) => `create table ${table.replace('%', 'varchar(9) collate utf8mb4_0900_bin')}`)
    .join(';');

  test.each([
    ['into PostgreSQL', postgres, '', ['p', 'c', 'k', 'bag']],
    ['from a parent outside the task', postgres, '', ['c', 'k', 'bag']],
    ['into a binary collation', mysql, EXACT, ['p', 'c', 'bag']],
  ])('follows it %s', async (_, newTarget, ddl, tables) => {
    const source = await mariadb(SPELT);
    const task = await following(rig, source, await newTarget(ddl), tables);
    await task.equals(tables);
    await source.run(CASCADING);
    await task.equals(tables);
  });

  test('follows it where the key is hashed', async () => {
    const source = await mariadb(SPELT);
    const tables = ['p', 'c'].map((name) => ({ source: name, mask: { code: 'hash' } }));
    const target = await postgres();
    const task = await following(rig, source, target, tables);
    await source.run(CASCADING);
    await task.equals(['c'], { columns: 'id' });
    expect(await target.rows('select id from c join p using (code) order by id')).toEqual(['1', '2', '6']);
    expect((await task.done(task.verify({}))).result).toMatchObject({ missing: 0, extra: 0, different: 0 });
  });
});

test('a cascade reaches the dirty rows of a table without a key', async () => {
  const source = await mariadb(`create table p (id int primary key); insert into p values (1), (2);
    create table bag (p int, v int, foreign key (p) references p (id) ${BOTH})`);
  const target = await postgres('create table bag (p int, v int constraint small check (v < 50))');
  const task = await following(rig, source, target, ['p', 'bag']);
  await source.run('begin; insert into bag values (1, 51), (2, 2); delete from p where id = 1; commit');
  await task.equals(['p', 'bag']);
  await source.run('insert into p values (1); insert into bag values (1, 51), (2, 52), (2, 52)');
  await task.reaches('bag', { dirty: 3 });
  await source.run('delete from p where id = 1; update p set id = 3');
  await task.done(task.catchUp());
  await task.reaches('bag', { dirty: 2, drift: null });
  await target.run('alter table bag drop constraint small');
  await task.done(task.retry({ all: true }));
  await task.equals(['p', 'bag']);
});

/** Few keys, so that they are deleted, made again and swapped all the time. */
function randomChange(next) {
  const [id, other, code] = [next(12), next(12), `'c${next(16)}'`];
  const choices = [
    `insert into org values (${id}, ${code})`,
    `insert into org values (${other}, ${code})`,
    `delete from org where id = ${id}`,
    `update org set id = ${other} where id = ${id}`,
    `update org set code = ${code} where id = ${id}`,
    `replace into team values (${id}, ${other})`,
    `insert into team values (${id}, ${other})`,
    `update team set id = ${other} where id = ${id}`,
    `update team set org = ${other} where id = ${id}`,
    `replace into player values (${next(30)}, ${id})`,
    `insert into seat values (${id}, ${next(2)})`,
    `replace into ticket values (${next(30)}, ${id}, ${next(2)})`,
    `replace into fan values (${next(30)}, ${code})`,
    `insert into node values (${id}, ${next(3) ? other : null})`,
    `delete from node where id = ${id}`,
  ];
  return choices[next(choices.length)];
}

describe.each([
  ['MariaDB', 'without', mariadb, ''],
  ['MariaDB', 'with', mariadb, SCHEMA],
  ['MySQL 9.6', 'with', newerMysql, SCHEMA],
])('from %s into a target %s the keys', (_, __, newSource, ddl) => {
  test.each((process.env.SEEDS ?? '1').split(',').map(Number))(
    'random changes during and after a full sync converge (seed %i)',
    async (seed) => {
      let state = seed;
      const next = (limit) => {
        state = (state * 48271) % 2147483647;
        return state % limit;
      };
      const [source, target] = [await newSource(SCHEMA), await postgres(ddl)];
      const churn = async (count) => {
        for (let done = 0; done < count; done++)
          await source.run(randomChange(next)).catch((error) => expect(error.sqlState).toBe('23000'));
      };
      await churn(300);
      const task = await rig.start(target, TABLES, from(source));
      while ((await task.tables()).items.some(({ status }) => status !== 'incremental')) await churn(20);
      const copy = comparing(task, source, target);
      await task.done(task.catchUp());
      await expect.poll(() => rig.pass(6).then(copy.states)).toEqual([]);
      await copy.equals(TABLES);
      await churn(400);
      await copy.equals(TABLES);
    },
  );
});
