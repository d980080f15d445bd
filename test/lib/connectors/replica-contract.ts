// What every database target must do for a writer that has its foreign keys off and checks them itself.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tablesIn, write } from './contract.ts';

export const REPLICA = { asReplica: true };
export const AT_ONCE = { asReplica: true, way: 'at-once' };

export const FAMILY = `create table p (id int primary key, name varchar(9)); insert into p (id) values (1), (2);
  create table c (id int primary key, p int, constraint c_p foreign key (p) references p (id) on delete cascade);
  insert into c values (10, 1), (11, 1)`;

export function replicaContract(newDatabase, settings = {}) {
  const given = tablesIn(newDatabase, settings);

  test('keys neither judge nor act for a replica, and do again in the next transaction, however it ended', async () => {
    const { database, target, apply } = await given(FAMILY);
    const orphan = (id) => [write('upsert', { id, p: '9' })];
    expect(await apply('p', [write('delete', { id: '1' })], REPLICA)).toEqual(['ok']);
    expect(await apply('c', orphan('12'), REPLICA)).toEqual(['ok']);
    expect(await apply('c', orphan('13'))).toEqual(['foreign-key p']);
    await (await target.begin(REPLICA)).rollback();
    expect(await apply('c', orphan('13'))).toEqual(['foreign-key p']);
    expect(await database.rows('select id from c order by id')).toEqual(['10', '11', '12']);
    expect((await target.rights()).toSwitchChecksOff).toBeUndefined();
  });

  test('emptying as a replica is blocked by rows elsewhere, and leaves the keys off', async () => {
    const { database, open, inTransaction } = await given(FAMILY);
    const [p, c] = [await open('p'), await open('c')];
    await expect(inTransaction((one) => one.empty([p]), REPLICA)).rejects.toMatchObject({ kind: 'blocked' });
    await inTransaction(async (transaction) => {
      expect(await transaction.empty([p, c])).toBe(true);
      const orphan = { op: 'upsert', key: '5', columns: ['id', 'p'], values: ['5', '9'] };
      expect((await transaction.apply(c, [orphan], 'full')).size).toBe(0);
    }, REPLICA);
    expect(await database.rows('select id from p union all select id from c')).toEqual(['5']);
  });

  test("a member is not emptied while another member's rows refer to its own", async () => {
    const { database, open, inTransaction } = await given(`create table t (origin varchar(9), id int unique, up int,
      primary key (origin, id), foreign key (up) references t (id)); insert into t values ('a', 1, null), ('a', 2, 1), ('b', 3, 1)`);
    const member = (value) => open('t', { member: { column: 'origin', value } });
    const [a, b] = [await member('a'), await member('b')];
    await expect(inTransaction((one) => one.empty([a]), REPLICA)).rejects.toMatchObject({ kind: 'blocked' });
    await inTransaction((one) => one.empty([a, b]), REPLICA);
    expect(await database.rows('select * from t')).toEqual([]);
  });

  test('a lookup without columns says where rows exist, and a search for orphans stops at its limit', async () => {
    const { open, apply, inTransaction } = await given(FAMILY);
    await apply(
      'c',
      ['20', '21', '22'].map((id) => write('upsert', { id, p: '9' })),
      REPLICA,
    );
    const [p, c] = [await open('p'), await open('c')];
    const [key] = c.description.foreignKeys;
    await inTransaction(async (transaction) => {
      const exist = async (table, lookup) => {
        const values = [['1'], ['2'], ['x'], [null], ['9'], ['1']];
        const found = await transaction.find(table, { ...lookup, values, columns: [], locks: true });
        return found.map((rows) => rows.length > 0);
      };
      expect(await exist(p, { by: ['id'], referredBy: key })).toEqual([true, true, false, false, false, true]);
      expect(await exist(c, { by: ['p'], under: key })).toEqual([true, false, false, false, true, true]);
      const search = { by: ['p'], to: ['id'], columns: ['id'], under: key };
      expect((await transaction.findOrphans(c, p, search)).flat().sort()).toEqual(['20', '21', '22']);
      expect(await transaction.findOrphans(c, p, { ...search, limit: 2 })).toHaveLength(2);
    }, REPLICA);
  });

  test("a reference is compared by the target's collation, also where the source keeps spellings apart", async () => {
    const { open, inTransaction } = await given(
      "create table p (id char(4) primary key); insert into p values ('ab'); create table c (id int primary key, p varchar(9) references p); insert into c values (1, 'ab ')",
      "create table p (id varchar(4) primary key) collate utf8mb4_general_ci; insert into p values ('AB'); create table c (id int primary key, p varchar(9), foreign key (p) references p (id)) collate utf8mb4_general_ci; insert into c values (1, 'ab ')",
    );
    const sourceColumns = [{ name: 'id', type: { kind: 'text' }, nullable: false }];
    const [p, c] = [await open('p', { sourceColumns }), await open('c')];
    const [key] = c.description.foreignKeys;
    await inTransaction(async (transaction) => {
      const lookup = { values: [['ab'], ['abc']], columns: [], locks: true };
      expect(await transaction.find(p, { ...lookup, by: ['id'], referredBy: key })).toEqual([[[]], []]);
      expect(await transaction.find(c, { ...lookup, by: ['p'], under: key })).toEqual([[[]], []]);
      expect(await transaction.findOrphans(c, p, { by: ['p'], to: ['id'], columns: ['id'], under: key })).toEqual([]);
    }, REPLICA);
  });

  test("a key's own statement drops it", async () => {
    const { database, open } = await given(FAMILY);
    await database.run((await open('p')).description.foreignKeys[0].dropSql);
    expect((await open('c')).description.foreignKeys).toEqual([]);
  });

  test('at once, only the end counts: steps between may be bad, and rows may refer to later ones', async () => {
    const { database, apply } = await given(`create table t (id int primary key, up int, slot int unique,
      qty int check (qty >= 0), foreign key (up) references t (id)); insert into t values (1, null, 1, 1)`);
    const writes = [
      write('upsert', { id: '2', up: '3', slot: '1', qty: '-1' }),
      write('patch', { id: '2', qty: '2' }),
      write('upsert', { id: '3', up: '2', slot: '3', qty: '3' }),
      write('delete', { id: '1' }),
    ];
    expect(await apply('t', writes, AT_ONCE)).toEqual(['ok', 'ok', 'ok', 'ok']);
    expect(await database.rows('select * from t order by id')).toEqual(['2|3|1|2', '3|2|3|3']);
  });

  test("at once, a key whose last state is bad keeps its last good one, and the others' are written", async () => {
    const { database, apply } = await given('create table t (id int primary key, qty int check (qty >= 0))');
    const writes = [
      write('upsert', { id: '1', qty: '1' }),
      write('patch', { id: '1', qty: '2' }),
      write('upsert', { id: '2', qty: '1' }),
      write('patch', { id: '1', qty: '-1' }),
      write('patch', { id: '3', qty: '1' }),
    ];
    expect(await apply('t', writes, AT_ONCE)).toEqual(['ok', 'ok', 'ok', 'check qty', 'missing-row']);
    expect(await database.rows('select * from t order by id')).toEqual(['1|2', '2|1']);
  });

  test('at once, a trigger that fires sees every write, in order', async () => {
    const tables = 'create table t (id int primary key, n int); create table seen (at serial, n int)';
    const { database, apply, open, isMysql } = await given(
      `${tables}; create function note() returns trigger language plpgsql as $$ begin insert into seen (n) values (new.n); return new; end $$;
        create trigger noting after insert or update on t for each row execute function note(); alter table t enable always trigger noting`,
      `${tables}; create trigger noting after insert on t for each row insert into seen (n) values (new.n);
        create trigger updating after update on t for each row insert into seen (n) values (new.n)`,
    );
    const writes = ['2', '1', '2', '1'].map((id, n) => write(n < 2 ? 'upsert' : 'patch', { id, n: String(n) }));
    await apply('t', writes, AT_ONCE);
    expect(await database.rows('select n from seen order by at')).toEqual(['0', '1', '2', '3']);
    expect((await open('t')).description.triggers[0]).toEqual({
      name: 'noting',
      fires: 'always',
      ...(!isMysql && { function: 'note' }),
    });
  });

  test('at once, a live action is set off as it would be in turn', async () => {
    const { database, apply } = await given(`create table t (id int primary key, up int,
      foreign key (up) references t (id) on delete cascade); insert into t values (1, null), (2, 1)`);
    const writes = [write('patch', { id: '2', up: null }), write('delete', { id: '1' })];
    expect(await apply('t', writes, { way: 'at-once' })).toEqual(['ok', 'ok']);
    expect(await database.rows('select * from t')).toEqual(['2|NULL']);
  });

  test.each(['primary key', 'unique'])(
    'at once, good writes end as they would in turn, with id int %s',
    async (index) => {
      const shape = `(id int ${index}, a int default 7, b int, own int default 8)`;
      const { database, apply } = await given(`create table together ${shape}; create table alone ${shape}`);
      const digit = fc.constantFrom('1', '2', '3');
      const row = fc.record({ id: digit, a: digit, b: fc.option(digit), own: digit }, { requiredKeys: ['id'] });
      const anyWrite = fc
        .tuple(fc.constantFrom('upsert', 'upsert', 'merge', 'patch', 'mark', 'delete'), row)
        .map(([op, { id, ...rest }]) => write(op, op === 'delete' ? { id } : { id, ...rest }));
      const options = { key: ['id'], untouched: ['own'] };

      const property = fc.asyncProperty(fc.array(anyWrite, { minLength: 4, maxLength: 9 }), async (writes) => {
        const singly = [];
        for (const one of writes) singly.push(...(await apply('alone', [one], options)));
        const verdicts = await apply('together', writes, { ...options, ...AT_ONCE });
        // A write that a later one of its key overtakes needs no verdict of its own.
        const lasts = (all) => new Map(all.map((verdict, at) => [writes[at].row.id, verdict]));
        expect(lasts(verdicts)).toEqual(lasts(singly));
        expect(await database.rows('select * from together order by id')).toEqual(
          await database.rows('select * from alone order by id'),
        );
      });
      await fc.assert(property, { seed: 11, numRuns: 40, endOnFailure: true });
    },
  );
}
