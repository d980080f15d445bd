import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hoursIn } from '../../client/hours.ts';
import { passagesOf } from '../../client/remedies.ts';

test('a length of time is read as people type it, and nothing else is guessed at', () => {
  const read = { 24: 24, '24h': 24, '90m': 1.5, '2d': 48, '.5': 0.5, '1.5H': 1.5, '1h30m': 1.5, ' 2 days ': 48 };
  for (const [typed, hours] of Object.entries(read)) expect(hoursIn(typed), typed).toBe(hours);
  const refused = [
    '',
    '0',
    '0m',
    '-1',
    'h',
    '1mo',
    '1w',
    '1h30',
    '1,5h',
    '1.2.3',
    '1e3',
    'soon',
    '2d!',
    '9'.repeat(400),
  ];
  expect(refused.filter((typed) => hoursIn(typed) !== undefined)).toEqual([]);
});

const shown = (problem) => passagesOf(problem).map(({ kind, text }) => (kind === 'statement' ? [text] : text));

test.each([
  ['t has 1 dirty row. Retry or ignore them.'],
  ['t: It lacks a default. Run:', ['alter table t alter v set default 1;'], ['select 1;']],
  ['It lacks a right. Run:', ['GRANT SELECT ON t TO app']],
  ['It may not. Run:', ['ALTER ROLE app REPLICATION;'], '(on RDS: GRANT rds_replication TO app;)'],
  ['Rows are hidden. Run:', ['ALTER ROLE app BYPASSRLS;'], 'or else:', ['CREATE POLICY p ON t USING (true);']],
  ['Run:', ['CREATE FUNCTION f() RETURNS int AS $f$ select 1; $f$;'], 'and go on.'],
  ['Run:', [String.raw`SELECT E'it\'s;', 'a\', ';';`], ['SELECT 2;']],
  ['A long one. Run: CREATE VIEW v AS SELECT a, b…'],
  ["A long one. Run: ALTER TABLE t ALTER v SET DEFAULT 'a; b…"],
])('whole statements are told from words: %s', (...passages) => {
  expect(shown(passages.flat().join(' '))).toEqual(passages);
});

test('no name or text cuts a statement in two', () => {
  const text = fc.string({
    unit: fc.constantFrom(';', ' ', '"', "'", '`', '\\', '$$', '\n', '…', 'E', 'Run: ', 'DROP '),
  });
  const quoted = (quote, name) => quote + name.replaceAll(quote, quote + quote) + quote;
  fc.assert(
    fc.property(fc.constantFrom('"', '`'), text, text, (quote, name, value) => {
      const sql = `ALTER TABLE ${quoted(quote, name)} ALTER v SET DEFAULT ${quoted("'", value)};`;
      expect(shown(`It differs. Run: ${sql} ${sql}`)).toEqual(['It differs. Run:', [sql], [sql]]);
    }),
  );
});
