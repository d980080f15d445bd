// What PostgreSQL has besides for a replica: deferrable constraints, keys on partitions, and triggers by session.
import { expect, test } from 'vitest';
import { batchOf, connectTarget, verdictsOf, write } from './contract.ts';
import { AT_ONCE, REPLICA } from './replica-contract.ts';

export function postgresReplicaContract(newDatabase) {
  async function given(ddl) {
    const database = await newDatabase(ddl);
    const connected = await connectTarget(database);

    /** Makes the writes, answers their clashes, and keeps nothing. */
    async function clashes(rows, options = {}) {
      const table = await connected.open('t', options);
      const batch = await batchOf(
        table,
        rows.map((row) => write('upsert', row)),
      );
      const transaction = await connected.target.begin(REPLICA);
      try {
        expect((await transaction.apply(table, batch, 'incremental', { way: 'at-once' })).size).toBe(0);
        return verdictsOf(batch, await transaction.findClashes(table, batch));
      } finally {
        await transaction.rollback();
      }
    }
    return { database, clashes, ...connected };
  }
  const slots = (...values) => values.map((slot, at) => ({ id: String(at + 1), slot }));

  test('a deferrable unique value may be swapped, and of two that share one the later clashes', async () => {
    const { clashes } = await given(`create table t (id int primary key deferrable, slot numeric unique deferrable);
      insert into t values (1, 1), (2, 2), (9, 9)`);
    expect(await clashes(slots('2', '1', null, null))).toEqual(['ok', 'ok', 'ok', 'ok']);
    expect(await clashes(slots('9', '5', '5.0', '5'))).toEqual(['unique slot', 'ok', 'unique slot', 'unique slot']);
  });

  test('nulls clash where the constraint says so', async () => {
    const { clashes } = await given(
      'create table t (id int primary key, slot int unique nulls not distinct deferrable)',
    );
    expect(await clashes(slots(null, '1', null))).toEqual(['ok', 'ok', 'unique slot']);
  });

  test('an exclusion is judged by its expression and condition, and a row that loses excludes no other', async () => {
    const { clashes } = await given(`create table t (id int primary key, slot int,
      exclude using gist (int4range(slot, slot + 2) with &&) where (slot < 50) deferrable); insert into t values (9, 0)`);
    expect(await clashes(slots('1', '2', '3', '50', '50'))).toEqual(['unique', 'ok', 'unique', 'ok', 'ok']);
  });

  test("a partition's own constraint holds for its rows only", async () => {
    const { clashes, open } = await given(`create table t (id int primary key, slot int) partition by range (id);
      create table t1 partition of t for values from (0) to (3); create table t2 partition of t default;
      alter table t1 add unique (slot) deferrable`);
    expect((await open('t')).description.canDefer).toBe(true);
    expect(await clashes(slots('1', '1', '1', '1'))).toEqual(['ok', 'unique slot', 'ok', 'ok']);
  });

  test("a bag's rows clash too", async () => {
    const { clashes } = await given('create table t (id int, slot int unique deferrable); insert into t values (9, 9)');
    expect(await clashes(slots('1', '9', '1', '2'), { isBag: true })).toEqual([
      'ok',
      'unique slot',
      'unique slot',
      'ok',
    ]);
  });

  test.each(['primary key (id) deferrable', 'primary key (id), unique (id) deferrable'])(
    'a replica that writes a row twice under %s leaves one',
    async (constraints) => {
      const { database, apply } = await given(`create table t (id int, slot int, ${constraints})`);
      for (const slot of ['1', '2']) {
        const rows = slots(...Array(200).fill(slot)).map((row) => write('upsert', row));
        expect(new Set(await apply('t', rows, { ...AT_ONCE, phase: 'full' }))).toEqual(new Set(['ok']));
      }
      expect(await database.rows('select slot, count(*) from t group by 1')).toEqual(['2|200']);
    },
  );

  test('a key that only some partitions have is looked up, searched and dropped in just those', async () => {
    const { database, open, inTransaction } = await given(`create table p (id int primary key);
      create table c (id int primary key, p int) partition by range (id); create table c1 partition of c for values from (0) to (10);
      create table c2 partition of c for values from (10) to (20); create table c3 partition of c default;
      insert into c values (1, 7), (11, 7), (21, 7), (22, 8);
      alter table c1 add foreign key (p) references p not valid; alter table c2 add foreign key (p) references p not valid`);
    const [p, c] = [await open('p'), await open('c')];
    const [under] = p.description.foreignKeys;
    expect(under.isPartial).toBe(true);
    await inTransaction(async (transaction) => {
      const lookup = { by: ['p'], values: [['7'], ['8']], under, locks: true };
      const found = await transaction.find(c, { ...lookup, columns: ['id'] });
      expect(found.map((rows) => rows.flat().sort())).toEqual([['1', '11'], []]);
      expect(
        await transaction.find(c, { by: ['id'], values: [['1'], ['21']], columns: [], under, locks: true }),
      ).toEqual([[[]], []]);
      const orphans = await transaction.findOrphans(c, p, { by: ['p'], to: ['id'], columns: ['id'], under });
      expect(orphans.flat().sort()).toEqual(['1', '11']);
    }, REPLICA);
    await database.run(under.dropSql);
    expect((await open('c')).description.foreignKeys).toEqual([]);
  });

  test('a key to one partition finds no parent in another, and an inherited key is dropped with its original', async () => {
    const { database, open, inTransaction } = await given(`create table p (id int primary key) partition by range (id);
      create table p1 partition of p for values from (0) to (10); create table p2 partition of p default; insert into p values (1), (11);
      create table c (id int primary key, p int references p1); create table "All" (id int primary key, p int references p)`);
    const [p, [referredBy]] = [await open('p'), (await open('c')).description.foreignKeys];
    const lookup = { by: ['id'], values: [['1'], ['11']], columns: [], referredBy, locks: true };
    expect(await inTransaction((one) => one.find(p, lookup), REPLICA)).toEqual([[[]], []]);
    const [inherited] = (await open('p2')).description.foreignKeys;
    expect(inherited.dropSql).toBe('ALTER TABLE public."All" DROP CONSTRAINT "All_p_fkey";');
    await database.run(inherited.dropSql);
  });

  test("a reference is rounded as the child's column stores it, and never to the parent's", async () => {
    const { open, inTransaction } = await given(`create table p (id numeric(6,1) primary key); insert into p values (1);
      create table c (id int primary key, p numeric(6,2) references p)`);
    const p = await open('p');
    const lookup = { by: ['id'], values: [['1.001'], ['1.01']], columns: [], referredBy: p.description.foreignKeys[0] };
    expect(await inTransaction((one) => one.find(p, lookup), REPLICA)).toEqual([[[]], []]);
  });

  test.each([
    ['mood', 'mood', 'glad', 'sad'],
    ['int[]', 'int[]', '{1,2}', '{1}'],
    ['bigint', 'int', '1', '2'],
    ['numeric', 'int', '1', '2'],
    ['tag', 'text', 'ab', 'abc'],
    ['text collate "C"', 'text collate "POSIX"', 'a', 'A'],
  ])('a parent of %s and a child of %s find each other', async (parent, child, present, absent) => {
    const { open, inTransaction } =
      await given(`create type mood as enum ('glad', 'sad'); create domain tag as varchar(2);
      create table p (id ${parent} primary key); create table c (id int primary key, p ${child} references p); create index on c (p);
      insert into p values ('${present}'); insert into c values (1, '${present}')`);
    const [p, c] = [await open('p'), await open('c')];
    const [key] = c.description.foreignKeys;
    await inTransaction(async (transaction) => {
      const lookup = { values: [[present], [absent]], columns: [], locks: true };
      expect(await transaction.find(p, { ...lookup, by: ['id'], referredBy: key })).toEqual([[[]], []]);
      expect(await transaction.find(c, { ...lookup, by: ['p'], under: key })).toEqual([[[]], []]);
      expect(await transaction.findOrphans(c, p, { by: ['p'], to: ['id'], columns: ['id'], under: key })).toEqual([]);
    }, REPLICA);
    expect(await p.referrers()).toEqual(['public.c']);
  });

  test('a key that was never validated is whole, and one that nulls some of its columns names them', async () => {
    const { open } = await given(`create table p (a int, b int, primary key (a, b));
      create table c (id int primary key, a int, b int); alter table c add foreign key (a, b) references p on delete set null (b) not valid`);
    expect((await open('c')).description.foreignKeys).toMatchObject([
      { isPartial: false, onDelete: 'set-null', nulledColumns: ['b'] },
    ]);
  });

  test('a trigger is told with its function and sessions, and one that is skipped gives no reason for order', async () => {
    const { database, open, apply } = await given(`create table t (id int primary key, slot int check (slot > 0));
      create function pass() returns trigger language plpgsql as $$ begin return new; end $$;
      ${['a', 'b', 'c'].map((name) => `create trigger ${name} before insert on t for each row execute function pass();`).join('')}
      alter table t enable replica trigger b, disable trigger c`);
    expect((await open('t')).description.triggers).toEqual([
      { name: 'a', function: 'pass', fires: 'origin' },
      { name: 'b', function: 'pass', fires: 'replica' },
    ]);
    const writes = [write('upsert', { id: '1', slot: '0' }), write('merge', { id: '1', slot: '1' })];
    expect(await apply('t', writes, AT_ONCE)).toEqual(['check slot', 'ok']);
    await database.run('drop trigger b on t');
    expect(await apply('t', writes, AT_ONCE)).toEqual(['ok', 'ok']);
  });
}
