import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeBody, UnreadableInput } from '../../../lib/capture/decode.ts';
import { decodeDdl } from '../../../lib/capture/formats/ddl.ts';
import { parseExactly, toJson } from '../../../lib/general/json.ts';
import { areHalves } from '../../../lib/model/changes/change.ts';
import { decimalFromBytes, timestampFromEpoch } from '../../../lib/model/values/encodings.ts';
import { interpreterFor } from '../../../lib/model/values/interpret.ts';
import { BadValue } from '../../../lib/model/values/values.ts';
import { packBatch, unpackBatch } from '../../../lib/store/batches.ts';

const SEEDED = { seed: 3, numRuns: 300 };
const RECORDS = {
  native: (row) => ({ table: 'shop.t', op: 'insert', row }),
  debezium: (after) => ({ op: 'c', after, source: { schema: 'shop', table: 't' } }),
  canal: (row) => ({ type: 'INSERT', database: 'shop', table: 't', data: [row] }),
  maxwell: (data) => ({ type: 'insert', database: 'shop', table: 't', data }),
  dms: (data) => ({
    data,
    metadata: { 'record-type': 'data', operation: 'insert', 'schema-name': 'shop', 'table-name': 't' },
  }),
};
const decode = (format, text, options, sources = ['shop.t']) =>
  decodeBody({ format, formatOptions: {}, tables: sources.map((source) => ({ source })) }, text, options);
const changesOf = ({ changes }, table) => changes.filter(({ source }) => source === table).map(({ change }) => change);
const rowsOf = (body) =>
  changesOf(body, 'shop.t').map(({ shape, values }) =>
    Object.fromEntries(shape.columns.map((name, at) => [name, values[at]])),
  );

describe.each(Object.keys(RECORDS))('%s', (format) => {
  const rows = [
    { id: '1', note: 'a}\n"{' },
    { id: '2', note: null },
  ];
  const records = rows.map(RECORDS[format]);
  const lines = records.map((record) => JSON.stringify(record));

  test.each([
    ['lines', lines.join('\n')],
    ['CRLF, a byte-order mark and blank lines', `\uFEFF\r\n${lines.join('\r\n\r\n')}\r\n`],
    ['CR', lines.join('\r')],
    ['an array', JSON.stringify(records)],
    ['a pretty array', JSON.stringify(records, null, '\t')],
    ['pretty objects', records.map((record) => JSON.stringify(record, null, 2)).join('\n')],
  ])('reads the same from %s', (_, text) => expect(rowsOf(decode(format, text))).toEqual(rows));

  test('any row of text comes out as it went in, also after packing', () => {
    const row = fc.dictionary(fc.string({ unit: 'binary' }), fc.option(fc.string({ unit: 'binary' })));
    fc.assert(
      fc.property(fc.array(row, { minLength: 1, maxLength: 3 }), (given) => {
        const changes = changesOf(decode(format, JSON.stringify(given.map(RECORDS[format]))), 'shop.t');
        expect(
          JSON.stringify(
            rowsOf({
              changes: unpackBatch(packBatch({ changes })).changes.map((change) => ({ source: 'shop.t', change })),
            }),
          ),
        ).toBe(JSON.stringify(given));
      }),
      SEEDED,
    );
  });

  test('a record with any field replaced is read or refused, and never crashes', () => {
    const field = fc.constantFrom(
      ...Object.keys(records[0]),
      'before',
      'old',
      'schema',
      'payload',
      'mysqlType',
      'ddl',
      'sql',
      'isDdl',
    );
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 3 }),
      fc.constantFrom('u', 'd', 'update', 'DELETE', 'table-alter', 'alter table t add'),
    );
    fc.assert(
      fc.property(fc.array(fc.tuple(field, value), { maxLength: 3 }), fc.nat(400), (replaced, cut) => {
        const text = JSON.stringify({ ...records[0], ...Object.fromEntries(replaced) });
        for (const body of [text, text.slice(0, cut)]) {
          const hasMalformed = decode(format, body, { keepUnreadable: true })
            .changes.map(({ change }) => change)
            .some(({ op }) => op === 'malformed');
          if (hasMalformed) expect(() => decode(format, body)).toThrow(UnreadableInput);
          else expect(decode(format, body).accepted).toBeGreaterThanOrEqual(0);
        }
      }),
      SEEDED,
    );
  });

  test('a refusal names the line and quotes no value', () => {
    for (const text of [
      `${lines[0]}\n\n{"secret-value": \n${lines[1]}`,
      `[\n${lines[0]},\n{"x": "secret-value"}\n]`,
      `${lines[0]}\r\n\r\nsecret-value`,
    ]) {
      expect(() => decode(format, text)).toThrow(/^Cannot read line 3 (?!.*secret-value)/);
    }
  });
});

test('from a queue, only the broken line is malformed', () => {
  const good = JSON.stringify(RECORDS.native({ id: 1 }));
  const body = decode('native', `${good}\n{"table":\n${good}\n{"table":"shop.t","op":"upsert"}`, {
    keepUnreadable: true,
  });
  expect(changesOf(body, 'shop.t').map(({ op }) => op)).toEqual(['insert', 'insert', 'malformed']);
  expect(changesOf(body, '')).toEqual([
    { op: 'malformed', raw: '{"table":', message: expect.stringContaining('line 2') },
  ]);
});

test('a bare name matches any schema, and other tables are counted as skipped', () => {
  const text = ['t', 'T', 'other', 'other']
    .map((table) => JSON.stringify({ ...RECORDS.maxwell({ id: 1 }), table }))
    .join('\n');
  expect(decode('maxwell', text, {}, ['t'])).toMatchObject({ accepted: 2, skipped: new Map([['shop.other', 2]]) });
});

describe("Debezium's place in the log", () => {
  const event = (op, place) => ({
    op,
    before: { id: 1 },
    after: { id: 2 },
    source: { schema: 'shop', table: 't', ...place },
  });
  const changesIn = (...events) => changesOf(decode('debezium', JSON.stringify(events)), 'shop.t');
  const MYSQL = { file: 'bin.000001', pos: 4, row: 0 };

  test.each([
    [{ lsn: 24023128 }, { lsn: 24023129 }],
    [{ change_lsn: '27:758:3' }, { change_lsn: '27:758:4' }],
    [MYSQL, { ...MYSQL, row: 1 }],
    [MYSQL, { ...MYSQL, pos: 5 }],
    [MYSQL, { ...MYSQL, file: 'bin.000002' }],
  ])('joins a delete to a create from %j, and not to one from %j', (place, other) => {
    expect(areHalves(...changesIn(event('d', place), event('c', place)))).toBe(true);
    expect(areHalves(...changesIn(event('d', place), event('c', other)))).toBe(false);
  });

  test('joins nothing where it is missing, nor a delete to an update or a snapshot’s row', () => {
    for (const place of [{}, { lsn: null }, { file: 'bin.000001', pos: null }])
      expect(areHalves(...changesIn(event('d', place), event('c', place)))).toBe(false);
    for (const op of ['u', 'r']) expect(areHalves(...changesIn(event('d', MYSQL), event(op, MYSQL)))).toBe(false);
  });

  test('keeps all its digits, also after packing', () => {
    const text = JSON.stringify(['d', 'c', 'u'].map((op) => event(op, { lsn: 0 }))).replaceAll(
      '"lsn":0',
      '"lsn":9007199254740993',
    );
    const { changes } = unpackBatch(packBatch({ changes: changesOf(decode('debezium', text), 'shop.t') }));
    expect(changes.map(({ logPlace }) => logPlace)).toEqual(['9007199254740993', '9007199254740993', undefined]);
  });
});

test('numbers keep their digits, at any depth', () => {
  const number = fc.stringMatching(/^-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,3})?$/);
  fc.assert(
    fc.property(
      number,
      (digits) => toJson(parseExactly(`{"a":[${digits},"${digits}"]}`)) === `{"a":[${digits},"${digits}"]}`,
    ),
    SEEDED,
  );
  expect(() => parseExactly(`${'['.repeat(101)}${']'.repeat(101)}`)).toThrow('100 levels');
});

test('decimals and times decode to what they encode', () => {
  fc.assert(
    fc.property(fc.bigInt(-(2n ** 62n), 2n ** 62n), fc.integer({ min: -6e13, max: 2e14 }), (unscaled, milliseconds) => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigInt64BE(unscaled);
      expect(BigInt(decimalFromBytes(bytes.toString('base64'), 4).replace('.', ''))).toBe(unscaled);
      expect(Date.parse(`${timestampFromEpoch(`${milliseconds}000`, 'micros')}Z`)).toBe(milliseconds);
    }),
    SEEDED,
  );
});

test('a hinted value is decoded or a bad value, whatever it holds', () => {
  const hint = fc.constantFrom(
    'debezium-number',
    'debezium-text',
    'debezium-json',
    'geometry',
    'bits',
    'bit-number',
    'enum-position',
    'set-mask',
    'set-members',
    'mysql-geometry',
    'postgres-point',
    'local-instant',
    'float',
  );
  const kind = fc.constantFrom('integer', 'decimal', 'date', 'time', 'timestamp', 'bit', 'text', 'array', 'other');
  fc.assert(
    fc.property(hint, kind, fc.oneof(fc.json(), fc.base64String(), fc.bigInt().map(String)), (name, type, text) => {
      try {
        expect(
          interpreterFor(
            name,
            { kind: type, scale: 2, element: { kind: 'date' }, labels: ['a'] },
            { timestamps: 'millis' },
          )?.(text) ?? text,
        ).toBeTypeOf('string');
      } catch (error) {
        expect(error).toBeInstanceOf(BadValue);
      }
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('DDL is read for what it does to columns', () => {
  const sql =
    "/* gh-ost */ ALTER TABLE `s`.`t` ADD COLUMN `a,b` decimal(9,2) DEFAULT '1,', ADD INDEX i (x), DROP c, CHANGE d e int unsigned, MODIFY f varchar(9), RENAME COLUMN g TO h;";
  const readDdl = (text) => decodeDdl(text, { table: 't' }, 'to').changes;
  expect(readDdl(sql)[0].notice.changes).toMatchObject([
    { kind: 'add', column: { name: 'a,b', type: { kind: 'decimal', precision: 9, scale: 2 } } },
    { kind: 'drop', name: 'c' },
    { kind: 'rename', from: 'd', to: 'e', type: { unsigned: true } },
    { kind: 'retype', column: { name: 'f', type: { length: 9 } } },
    { kind: 'rename', from: 'g', to: 'h' },
  ]);
  expect(['ALTER TABLE t AUTO_INCREMENT = 5', 'DROP INDEX i ON t'].flatMap(readDdl)).toEqual([
    { op: 'schema', notice: { kind: 'altered' } },
  ]);
});
