// Where the same bytes or digits could mean another value.
import { expect, test } from 'vitest';
import { encoderFor, readsSameText } from '../../../lib/connectors/postgres/encode.ts';
import { postgresType } from '../../../lib/connectors/postgres/types.ts';
import { areSameBytes } from '../../../lib/model/values/column.ts';
import { interpreterFor } from '../../../lib/model/values/interpret.ts';

const type = (name) => postgresType(name, -1, name);

test('a page is piped only between types that are known to read it alike', () => {
  const names = ['int8', 'numeric', 'interval', 'regclass', 'oid', '_int4'];
  expect(names.filter((name) => areSameBytes(type(name), type(name)))).toEqual(['int8', 'numeric']);
  expect(readsSameText(type('_date'), type('_timestamp'))).toBe(false);
  expect(readsSameText(type('name'), type('xml'))).toBe(false);
});

test('empty text is refused where it would become NULL', () => {
  const oracle = { ...type('text'), emptyIsNull: true };
  expect(() => encoderFor(oracle)('')).toThrow('as NULL');
  expect([encoderFor(oracle)('a'), readsSameText(oracle, type('text'))]).toEqual(['a', false]);
});

test("without a schema, Debezium's numbers are read by the source's column", () => {
  const decimal = (scale) => ({ kind: 'decimal', precision: 12, scale });
  expect(interpreterFor('debezium-text', decimal(4), {}, decimal(2))('+wU=')).toBe('-12.75');
  const seconds = { kind: 'timestamp', precision: 0 };
  const read = (timestamps) => interpreterFor('debezium-number', seconds, { timestamps }, seconds)('1798859045000');
  expect(read('millis')).toMatch(/^2027-01-02/);
  expect(() => read('micros')).toThrow("finer than the source's column");
});
