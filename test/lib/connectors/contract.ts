// What every database target must do. A new one passes this once.

import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { connectors } from '../../../lib/connectors/databases.ts';
import { toldOnce } from '../../../lib/model/shared-problems.ts';
import { following } from '../../../lib/model/structure/column-changes.ts';

export function write(op, row) {
  return { op, row };
}

export async function batchOf(table, writes) {
  const keys = await table.identify(writes.map(({ row }) => table.keyColumns.map((column) => row[column])));
  const lists = new Map(writes.map(({ row }) => [Object.keys(row).join(), Object.keys(row)]));
  return writes.map(({ op, row }, at) => ({
    op,
    key: table.keyColumns.length > 0 ? keys[at] : String(at),
    columns: lists.get(Object.keys(row).join()),
    values: Object.values(row),
  }));
}

/** Each write's cause and column, or "ok". */
export const verdictsOf = (writes, rejections) =>
  writes.map((_, at) => [rejections.get(at)?.cause ?? 'ok', rejections.get(at)?.column].filter(Boolean).join(' '));

export async function connectTarget(database, settings = {}) {
  const services = connectors({}, () => {});
  onTestFinished(services.close);
  const target = await services.target({
    type: database.type,
    url: database.url,
    mode: 'upsert',
    onBatchFailure: 'isolate',
    ...settings,
  });

  const open = (name, options = {}) => target.open(name, { untouched: [], ...options });

  async function apply(name, writes, { phase = 'incremental', way, asReplica, ...options } = {}) {
    const table = await open(name, options);
    const batch = await batchOf(table, writes);
    return verdictsOf(
      batch,
      await inTransaction((transaction) => transaction.apply(table, batch, phase, { way }), { asReplica }),
    );
  }

  async function inTransaction(work, { asReplica = false } = {}) {
    const transaction = await target.begin({ asReplica });
    try {
      const result = await work(transaction);
      await transaction.commit();
      return result;
    } finally {
      await transaction.rollback();
    }
  }
  const editor = await services.targetStructure({ type: database.type, url: database.url, ...settings });

  /** As `schemaChanges: apply` does. Answers false for a change that does not fit. */
  async function follow(name, change) {
    const { tables, dialect } = await editor.read([name]);
    const alterations = following(tables[name], change, dialect);
    if (alterations) expect(await editor.alter(alterations, dialect)).toEqual({ kind: 'done' });
    return alterations !== undefined;
  }
  return { target, editor, follow, open, apply, inTransaction };
}

/** Makes a new database with the statements for its engine, and connects to it. */
export const tablesIn =
  (newDatabase, settings) =>
  async (postgres, mysql = postgres) => {
    const database = await newDatabase('');
    await database.run(database.type === 'mysql' ? mysql : postgres);
    return { database, isMysql: database.type === 'mysql', ...(await connectTarget(database, settings)) };
  };

const upserts = (...rows) => rows.map((row) => write('upsert', row));

export function targetContract(newDatabase, settings = {}) {
  const given = tablesIn(newDatabase, settings);

  test('each bad row gets its cause and column, and the others are written', async () => {
    const { database, apply } = await given(`create table zones (id int primary key); insert into zones values (1);
      create table t (id int primary key, code varchar(3) unique, qty smallint not null check (qty >= 0), zone int, foreign key (zone) references zones (id))`);
    const row = (id, more) => ({ id, code: id, qty: '1', zone: '1', ...more });
    const rows = [
      row('1'),
      row('2', { code: 'long' }),
      row('3', { qty: '70000' }),
      row('4', { qty: 'many' }),
      row('5', { qty: null }),
    ];
    rows.push(
      row('6', { code: '1' }),
      row('7', { zone: '9' }),
      row('8', { qty: '-1' }),
      row('9', { code: '\ud800' }),
      row('x'),
      row('11'),
    );
    // Twice, since a table whose last batch failed takes another path.
    for (const _ of [1, 2]) {
      expect(await apply('t', upserts(...rows))).toEqual([
        'ok',
        'too-long code',
        'out-of-range qty',
        'bad-value qty',
        'not-null qty',
        'unique code',
        'foreign-key zone',
        'check qty',
        'bad-value code',
        'bad-value id',
        'ok',
      ]);
    }
    expect(await database.rows('select id from t order by id')).toEqual(['1', '11']);
  });

  test('each operation does what it says to present and missing rows', async () => {
    const { database, apply } = await given(
      "create table t (id int primary key, a varchar(9) not null, b varchar(9) default 'new'); insert into t values (1, 'a', 'b'), (2, 'a', 'b'), (3, 'a', 'b'), (4, 'a', 'b'), (0, 'a', 'b')",
    );
    const writes = [
      write('upsert', { id: '1', a: 'x' }),
      write('merge', { id: '2', b: null }),
      write('patch', { id: '3', b: 'p' }),
      write('delete', { id: '4' }),
    ];
    writes.push(
      write('merge', { id: '5', a: 'm' }),
      write('patch', { id: '6', a: 'p' }),
      write('mark', { id: '7', b: 'm' }),
      write('delete', { id: '8' }),
      write('delete', { id: 'abc' }),
    );
    expect(await apply('t', writes)).toEqual(['ok', 'ok', 'ok', 'ok', 'ok', 'missing-row', 'ok', 'ok', 'bad-value id']);
    expect(await database.rows('select * from t order by id')).toEqual([
      '0|a|b',
      '1|x|new',
      '2|a|NULL',
      '3|a|p',
      '5|m|new',
    ]);
  });

  test('values arrive exactly, and read back the same', async () => {
    const { target, apply, isMysql } = await given(
      'create table t (id bigint primary key, n numeric(40,15), at timestamptz(6), bytes bytea, words text, flag boolean, doc json)',
      'create table t (id bigint primary key, n decimal(40,15), at datetime(6), bytes blob, words text, flag boolean, doc json)',
    );
    const words = '\\N\t\'"; --\\\r\n好🦊 NULL {a,b} $1 ?';
    const row = {
      n: '1234567890123456789012345.000000000000001',
      at: '1969-12-31T23:59:59.000001+08:00',
      bytes: 'AP8nXA==',
      words,
      flag: 'true',
      doc: '{"a": 12345678901234567890}',
    };
    expect(
      await apply(
        't',
        upserts({ id: '9223372036854775807', ...row }, { id: '9223372036854775806', ...row, words: '' }),
      ),
    ).toEqual(['ok', 'ok']);
    const [[first], [second], [missing]] = await target.findCommitted(await target.open('t', { untouched: [] }), {
      by: ['id'],
      values: [['9223372036854775807'], ['9223372036854775806'], ['nope']],
      columns: Object.keys(row),
    });
    expect(first).toEqual(
      Object.values({ ...row, at: `1969-12-31 15:59:59.000001${isMysql ? '' : '+00'}`, flag: isMysql ? '1' : 'true' }),
    );
    expect([second[3], missing]).toEqual(['', undefined]);
  });

  test('many patches at a time store what each would alone', async () => {
    const both = (shape) => `create table together ${shape}; create table alone ${shape}`;
    const { database, apply, open, target, isMysql } = await given(
      both(`(id int primary key, n numeric(60,30), f real, d float8, bits bit(10), bytes bytea, words varchar(9), doc json,
        at timestamp(3), big numeric(20), size text, y int)`),
      both(`(id int primary key, n decimal(60,30), f float, d double, bits bit(10), bytes blob, words varchar(9) character set latin1,
        doc json, at datetime(3), big bigint unsigned, size enum('2', '1'), y year)`),
    );
    const columns = {
      n: [`0.${'0'.repeat(29)}1`, '9'.repeat(30), '-1.5', null],
      f: ['1.1', '3.4028235e38', '1e-30', null],
      d: [`0.${'0'.repeat(40)}1`, '1e300', '12345678901234567890', null],
      bits: ['1000000001', '0000000001', '0000110001', null],
      bytes: ['AP8nXA==', '', 'IA==', null],
      words: ['é ', '', "a'b", null],
      doc: ['{"a": 1}', '"text"', 'null', null],
      at: ['2027-01-01 00:00:00.123', '1000-01-01 00:00:00', '2027-01-01T08:00:00+08:00', null],
      big: ['18446744073709551615', '0', '1', null],
      size: ['1', '2', '1', null],
      y: ['0', '2027', '1999', null],
    };
    const names = Object.keys(columns);
    const ids = ['0', '1', '2', '3'];
    const patches = ids.map((id) =>
      write('patch', { id, ...Object.fromEntries(names.map((name) => [name, columns[name][id]])) }),
    );
    await database.run(
      'insert into together (id, y) values (0, 2000), (1, 2000), (2, 2000), (3, 2000); insert into alone select * from together',
    );
    expect(await apply('together', patches)).toEqual(['ok', 'ok', 'ok', 'ok']);
    for (const one of patches) await apply('alone', [one]);
    const stored = async (name) =>
      target.findCommitted(await open(name), { by: ['id'], values: ids.map((id) => [id]), columns: names });
    expect(await stored('together')).toEqual(await stored('alone'));
    const bad = [
      { id: '0', words: 'fine' },
      { id: '1', words: 'far too long' },
      { id: '2', words: isMysql ? '🦊' : '\0' },
    ];
    expect(
      await apply(
        'together',
        bad.map((row) => write('patch', row)),
      ),
    ).toEqual(['ok', 'too-long words', 'bad-value words']);
  });

  test.each([
    ['int', 'int', ['2147483647', '-1'], ['2147483648', '99999999999999999999']],
    ['numeric(6,2)', 'decimal(6,2)', ['1.001', '9999.99'], ['1.01', '99999']],
    ['varchar(2)', 'varchar(2) character set latin1', ['?', 'é1'], ['🦊', 'é12']],
    ['char(3)', 'char(3) collate utf8mb4_bin', ['a ', 'b'], ['A', 'b  x']],
    ['bytea', 'binary(2)', ['AA==', '//8='], ['AQ==', '//8A']],
    ['date', 'date', ['2027-01-01', '1000-01-01'], ['2027-01-02', '1000-01-02']],
    [
      'timestamp(1)',
      'datetime(1)',
      ['2027-01-01 00:00:00.1', '2027-01-01 00:00:01'],
      ['2027-01-01 00:00:00.2', '2027-01-01 00:00:00'],
    ],
    ['real', 'float', ['1.1', '2'], ['1.2', '3']],
    ['time', 'time', ['01:02:03', '00:00:00'], ['01:02:04', '00:00:01']],
  ])('many keys of %s at a time reach their own rows and no others', async (postgres, mysql, present, absent) => {
    const { database, apply, open, target } = await given(
      ...[postgres, mysql].map((type) => `create table t (id ${type} primary key, n int)`),
    );
    const each = (op, ids, more) =>
      apply(
        't',
        ids.map((id) => write(op, { id, ...more })),
      );
    await each('upsert', present, { n: '1' });
    await each('mark', absent, { n: '3' });
    await each('delete', absent);
    const lookup = { by: ['id'], values: [...absent, ...present].map((id) => [id]), columns: ['n'] };
    expect(await target.findCommitted(await open('t'), lookup)).toEqual([[], [], [['1']], [['1']]]);
    expect(await each('patch', present, { n: '2' })).toEqual(['ok', 'ok']);
    expect(await database.rows('select n from t')).toEqual(['2', '2']);
    await each('delete', present);
    expect(await database.rows('select n from t')).toEqual([]);
  });

  test('a date is not cut from a time, and bytes must be base64', async () => {
    const { apply } = await given(
      'create table t (id int primary key, day date, bytes bytea)',
      'create table t (id int primary key, day date, bytes blob)',
    );
    const rows = [
      { day: '2027-01-02T10:00:00Z' },
      { day: '0000-00-00' },
      { bytes: 'not base64!' },
      { day: '2027-01-02T00:00:00Z' },
    ];
    expect(await apply('t', upserts(...rows.map((row, id) => ({ id: String(id), ...row }))))).toEqual([
      'bad-value day',
      'bad-value day',
      'bad-value bytes',
      'ok',
    ]);
  });

  test('keys are equal when the target calls them equal', async () => {
    const { target } = await given(
      'create table t (n numeric(6,2), u uuid, c char(4), at timestamptz, primary key (n, u, c, at))',
      'create table t (n decimal(6,2), u char(36), c char(4), at datetime, primary key (n, u, c, at))',
    );
    const uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
    const table = await target.open('t', { untouched: [] });
    const [one, same, other, unreadable] = await table.identify([
      ['7', uuid, 'ab', '2027-01-01T08:00:00+08:00'],
      ['7.001', uuid.toUpperCase(), 'ab ', '2027-01-01 00:00:00'],
      ['7.01', uuid, 'ab', '2027-01-01 00:00:00'],
      ['7', uuid, 'ab', 'never'],
    ]);
    expect(same).toBe(one);
    expect(new Set([one, other, unreadable]).size).toBe(3);
  });

  test('a key without an index, odd names and a key-only table', async () => {
    const ddl =
      'create table "订单 Log" ("Order" int, "a""b" varchar(9), kept varchar(9)); insert into "订单 Log" values (1, \'old\', \'mine\'); create table pairs (a int, b int, primary key (a, b))';
    const { database, apply, isMysql } = await given(
      ddl,
      ddl.replaceAll('""', '\0').replaceAll('"', '`').replace('\0', '"'),
    );
    await apply('订单 log', upserts({ Order: '1', 'a"b': 'new' }, { Order: '2', 'a"b': 'two' }), {
      key: ['order'],
      untouched: ['KEPT'],
    });
    expect(await database.rows(`select * from ${isMysql ? '`订单 Log`' : '"订单 Log"'} order by 1`)).toEqual([
      '1|new|mine',
      '2|two|NULL',
    ]);
    expect(await apply('pairs', upserts({ a: '4', b: '56' }, { a: '45', b: '6' }, { a: '4', b: '56' }))).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
    expect(await database.rows('select count(*) from pairs')).toEqual(['2']);
  });

  test.each(['unique', ''])('a batch has the effect of its writes one at a time, with slot int %s', async (index) => {
    const shape = `(id int primary key, code varchar(2), slot int ${index}, qty int check (qty >= 0))`;
    const { database, apply } = await given(`create table together ${shape}; create table alone ${shape}`);
    const digit = fc.constantFrom('1', '2', '3', '4');
    const whole = fc.record({
      id: digit,
      code: fc.constantFrom('a', 'b', 'b', 'long'),
      slot: fc.option(digit),
      qty: fc.constantFrom('1', '2', '3', '-1'),
    });
    const anyWrite = fc.oneof(
      { weight: 4, arbitrary: whole.map((row) => write('upsert', { ...row })) },
      fc.tuple(fc.constantFrom('merge', 'patch'), whole).map(([op, { id, slot }]) => write(op, { id, slot })),
      digit.map((id) => write('delete', { id })),
    );

    const property = fc.asyncProperty(fc.array(anyWrite, { minLength: 1, maxLength: 12 }), async (writes) => {
      // A write that a later one of its key overtakes needs no verdict of its own.
      const isWritten = (verdicts) => new Map(verdicts.map((verdict, at) => [writes[at].row.id, verdict === 'ok']));
      const singly = [];
      for (const one of writes) singly.push(...(await apply('alone', [one])));
      expect(isWritten(await apply('together', writes))).toEqual(isWritten(singly));
      expect(await database.rows('select * from together order by id')).toEqual(
        await database.rows('select * from alone order by id'),
      );
    });
    await fc.assert(property, { seed: 7, numRuns: 25, endOnFailure: true });
  });

  test.each(['upsert', 'merge'])('rows that are foreseen to fail get the verdict of their turn: %s', async (op) => {
    const { database, apply } = await given(`create table t (id int primary key, a int unique, b varchar(3) unique,
      qty int check (qty >= 0) ${op === 'merge' ? ", own varchar(3) not null default 'own'" : ''})`);
    const number = (max) => fc.noBias(fc.nat(max)).map(String);
    const rarely = (rare, usual) =>
      fc.oneof({ weight: 1, arbitrary: fc.constant(rare) }, { weight: 20, arbitrary: usual });
    const row = fc.record({
      id: number(150),
      a: rarely(null, number(400)),
      b: rarely('long', number(999)),
      qty: rarely('-1', number(9)),
    });
    const batches = [2, 60, 60, 8, 8, 60, 3, 3, 60, 60].map(
      (length, seed) =>
        fc.sample(fc.uniqueArray(row, { selector: ({ id }) => id, minLength: length, maxLength: length }), {
          seed,
          numRuns: 1,
        })[0],
    );
    const model = new Map();
    for (const batch of batches) {
      const accepted = batch.map((one) => {
        const clashes = ({ id, a, b }) => id !== one.id && ((a !== null && a === one.a) || b === one.b);
        return one.b !== 'long' && one.qty !== '-1' && ![...model.values()].some(clashes) && !!model.set(one.id, one);
      });
      const verdicts = await apply(
        't',
        batch.map((one) => write(op, { ...one })),
      );
      expect(verdicts.map((verdict) => verdict === 'ok')).toEqual(accepted);
      expect(verdicts.filter((verdict) => !/^(ok|too-long b|check qty|unique [ab])$/.test(verdict))).toEqual([]);
    }
    const stored = await database.rows('select id, b, qty from t');
    expect(stored.sort()).toEqual([...model.values()].map(({ id, b, qty }) => `${id}|${b}|${qty}`).sort());
  });

  test('a large batch where every other row is bad, or every row', async () => {
    const { database, apply } = await given('create table t (id int primary key, qty int check (qty >= 0))');
    for (const [qtyOf, good] of [
      [(id) => (id % 2 ? '-1' : '1'), 1500],
      [() => 'x', 0],
    ]) {
      const verdicts = await apply(
        't',
        upserts(...Array.from({ length: 3000 }, (_, id) => ({ id: String(id), qty: qtyOf(id) }))),
        { phase: 'full' },
      );
      expect(verdicts.filter((verdict) => verdict === 'ok')).toHaveLength(good);
    }
    expect(await database.rows('select count(*) from t')).toEqual(['1500']);
  });

  test('emptying never cascades, and a member removes only its own rows', async () => {
    const { database, target, inTransaction } =
      await given(`create table p (origin varchar(9), id int, primary key (origin, id)); insert into p values ('a', 1), ('b', 1);
      create table c (id int primary key, origin varchar(9), p int, foreign key (origin, p) references p (origin, id) on delete cascade); insert into c values (1, 'b', 1)`);
    const member = (value) => target.open('p', { untouched: [], member: { column: 'origin', value } });
    const empty = (...tables) => inTransaction((transaction) => transaction.empty(tables));
    expect(await empty(await member('a'))).toBe(true);
    await expect(empty(await member('b'))).rejects.toMatchObject({ kind: 'blocked' });
    expect(await database.rows('select origin from p union all select origin from c')).toEqual(['b', 'b']);
    await empty(await target.open('p', { untouched: [] }), await target.open('c', { untouched: [] }));
    expect(await database.rows('select * from p')).toEqual([]);
  });

  test('a foreign key is described at both its ends, a move sets off its action, and an attempt can be undone', async () => {
    const { database, target, inTransaction } =
      await given(`create table p (id int primary key); insert into p values (1);
      create table c (id int primary key, p int, foreign key (p) references p (id) on update cascade); insert into c values (7, 1)`);
    const [p, c] = [await target.open('p', { untouched: [] }), await target.open('c', { untouched: [] })];
    expect(p.description.foreignKeys).toMatchObject([
      {
        child: c.description.name,
        columns: ['p'],
        parent: p.description.name,
        parentColumns: ['id'],
        onDelete: 'refuse',
        onUpdate: 'cascade',
        isPartial: false,
      },
    ]);
    expect(c.description.foreignKeys).toEqual(p.description.foreignKeys);
    const to = (id) => ({ op: 'merge', key: id, columns: ['id'], values: [id] });
    await inTransaction(async (transaction) => {
      expect(await transaction.move(p, ['1'], to('2'))).toBeUndefined();
      expect(await transaction.move(p, ['2'], to('99999999999'))).toMatchObject({ cause: 'out-of-range' });
      expect(await transaction.attempt('deferred', () => transaction.move(p, ['2'], to('3')).then(() => false))).toBe(
        false,
      );
      expect(await transaction.find(c, { by: ['p'], values: [['2'], ['3']], columns: ['id'] })).toEqual([[['7']], []]);
    });
    expect(await database.rows('select * from c')).toEqual(['7|2']);
  });

  test('it adds, renames and widens, and never narrows', async () => {
    const { database, target, follow, apply } = await given('create table made (id int primary key, a varchar(2))');
    const text = (name, length) => ({ name, type: { kind: 'text', length }, nullable: true });
    const changes = [
      { kind: 'add', column: { name: 'b', nullable: true } },
      { kind: 'rename', from: 'a', to: 'c' },
      { kind: 'retype', column: text('c', 5) },
      { kind: 'retype', column: text('c', 1) },
    ];
    for (const change of changes.flatMap((one) => [one, one])) expect(await follow('made', change)).toBe(true);
    expect(await follow('made', { kind: 'retype', column: { name: 'c', type: { kind: 'date' } } })).toBe(false);
    expect(await apply('made', upserts({ id: '1', c: 'fives', b: 'free' }))).toEqual(['ok']);
    expect(await database.rows('select * from made')).toEqual(['1|fives|free']);
    expect(toldOnce(await target.problems(['made', 'absent'], { willCreate: false }))).toEqual([
      expect.stringContaining('"absent"'),
    ]);
    expect(await target.problems(['made', 'absent'], { willCreate: true })).toEqual([]);
  });
}
