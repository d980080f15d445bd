import { expect, test } from 'vitest';
import { canonical } from '../../../lib/model/expressions/canonical.ts';
import { translate } from '../../../lib/model/expressions/translate.ts';

test.each([
  [
    'postgres',
    "((s)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[]))",
    "s in ('b', 'a')",
  ],
  ['postgres', "(s <> ALL (ARRAY['a'::text, 'b'::text]))", "not s in ('a', 'b')"],
  ['postgres', '((a >= 1) AND (a <= (9)::numeric))', '"a" between 1 and 9'],
  ['postgres', 'now()', 'CURRENT_TIMESTAMP(3)'],
  ['postgres', "text_date('now'::text)", 'CURRENT_DATE'],
  ['postgres', "'-1.50'::numeric", '-1.5'],
  ['postgres', 'NULL::character varying', ''],
  ['postgres', "FOR VALUES FROM ('1') TO ('9')", 'FOR VALUES FROM (1) TO (9)'],
  ['mysql', "(`s` <> _utf8mb4'')", "!(`S` = '')"],
  ['mysql', "'5'", '5.00'],
])('in %s, %s means %s', (engine, one, other) => expect(canonical(one, engine)).toBe(canonical(other, engine)));

test.each([
  ['a - (b - c)', 'a - b - c'],
  ['(a or b) and c', 'a or b and c'],
  ['a < b', 'b < a'],
  ['(made)::date', 'made'],
  ['(a)::numeric / 2', 'a / 2'],
  ['a / 2.0', 'a / 2'],
  ['(n)::integer > 0', 'n > 0'],
  ["'007'::text", "'7'::text"],
  ["'NULL'::text", 'NULL'],
  ["'a'", 'a'],
  ['9007199254740993', '9007199254740992'],
  ['(s COLLATE "C")', 's'],
])('%s is not %s', (one, other) => expect(canonical(one, 'postgres')).not.toBe(canonical(other, 'postgres')));

const MYSQL = { engine: 'mysql', version: 804 };
const POSTGRES = { engine: 'postgres', version: 1600 };
const GAUSSDB = { engine: 'postgres', variant: 'gaussdb', version: 902 };

test.each([
  ['2', { kind: 'integer' }, { kind: 'boolean' }, POSTGRES],
  ["'0000-00-00'", { kind: 'date' }, { kind: 'date' }, POSTGRES],
  ["'a\\0'", { kind: 'text' }, { kind: 'text' }, POSTGRES],
  ['rand()', { kind: 'float' }, { kind: 'float' }, POSTGRES],
  ['uuid()', { kind: 'text' }, { kind: 'text' }, GAUSSDB],
  ["''", { kind: 'text' }, { kind: 'text', emptyIsNull: true }, GAUSSDB],
])('the default %s has no counterpart', (sql, from, to, target) =>
  expect(translate(sql, MYSQL, target, { columns: [], result: { from, to } })).toBeUndefined(),
);

test('an expression of any depth is compared, and left out', () => {
  for (const sql of [`${'('.repeat(5000)}1${')'.repeat(5000)}`, `1${' + 1'.repeat(5000)}`]) {
    expect(canonical(sql, 'mysql')).not.toBe('');
    expect(translate(sql, MYSQL, POSTGRES, { columns: [] })).toBeUndefined();
  }
});
