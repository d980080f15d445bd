import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchPatterns } from '../../../lib/model/definition/table-patterns.ts';
import { matchesTable } from '../../../lib/model/definition/wildcards.ts';
import { keptColumns, shapeNotice } from '../../../lib/model/shaping/column-rules.ts';
import { afterAlter, afterSeeing } from '../../../lib/model/shaping/known-columns.ts';
import { testFor } from '../../../lib/model/shaping/row-filter.ts';
import { RowShaper } from '../../../lib/model/shaping/row-shaper.ts';
import { keyRuleProblems, ruleProblems, unmetRuleProblems } from '../../../lib/model/shaping/rule-problems.ts';
import { ChangeShaper } from '../../../lib/model/shaping/shape-change.ts';

const SETTINGS = { hashSecret: 'secret', formatOptions: { timestamps: 'micros' } };
const LOG = { isLogged: true, sendsWholeRows: true };
const PUSHED = { isLogged: false, sendsWholeRows: false };
const image = (row, more = {}) => ({ shape: { columns: Object.keys(row), ...more }, values: Object.values(row) });
const rowOf = ({ shape, values }) => Object.fromEntries(shape.columns.map((name, at) => [name, values[at]]));
const named = (...names) => names.map((name) => ({ name }));
const targetNames = (table, names) => keptColumns(table, names).map((kept) => kept?.name);

test.each([
  [{ kind: 'decimal' }, '12.50', '1.25e1'],
  [{ kind: 'boolean' }, 'true', '1'],
  [{ kind: 'timestamptz' }, '2027-01-01 10:00:00.50+00', '2027-01-01T18:00:00.5+08:00'],
  [{ kind: 'float', bytes: 4 }, '1.1', '1.100000023841858'],
  [{ kind: 'uuid' }, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  [{ kind: 'json' }, '{"b": 1, "a": [2]}', '{"a":[2],"b":1}'],
  [{ kind: 'text', variant: 'padded' }, 'ab  ', 'ab'],
  [{ kind: 'timestamp' }, '1970-01-01 00:00:01', '1000000', 'debezium-number'],
])('a hash of %j does not depend on the spelling', (type, one, other, hint) => {
  const shaper = new RowShaper({ mask: { v: 'hash' }, knownColumns: [{ names: ['v'], type }] }, SETTINGS);
  const [hash] = shaper.shape(image({ v: one })).values;
  expect(hash).toMatch(/^[0-9a-f]{64}$/);
  expect(shaper.shape(image({ v: other }, { hints: [hint] })).values).toEqual([hash]);
  expect(shaper.shape(image({ v: '2' })).values).not.toEqual([hash]);
});

test.each([
  [{ gt: '9007199254740992' }, 'integer', ['9007199254740993'], ['9007199254740992', '10', null]],
  [{ gte: 1.5, lt: 10 }, 'decimal', ['1.50', '9.99'], ['1.49', '10.0', '-2']],
  [{ notIn: ['us'] }, 'text', ['eu', 'US'], ['us', null]],
  [true, 'integer', ['1', 'true'], ['0', null]],
  [
    { lt: '2027-01-01' },
    'timestamptz',
    ['2027-01-01T07:59:59+08:00', '-infinity'],
    ['2027-01-01 00:00:00', 'infinity'],
  ],
  [{ isNull: false }, 'text', [''], [null]],
  [null, 'text', [null], ['']],
])('the condition %j on %s', (condition, kind, kept, left) => {
  expect([...kept, ...left].filter(testFor(condition, { kind }))).toEqual(kept);
});

test('rules follow their columns, by id, by place or by statement', () => {
  const rules = { columns: ['id', 'name', 'ssn'], excludeColumns: ['ssn'], rename: { name: 'full_name' } };
  const [before, after] = [named('id', 'name', 'ssn'), named('id', 'label', 'tax_id', 'name')];
  const withIds = (columns) => columns.map((column, id) => ({ ...column, id }));
  const statements = [
    { kind: 'rename', from: 'name', to: 'label' },
    { kind: 'rename', from: 'ssn', to: 'tax_id' },
    { kind: 'add', column: { name: 'name' } },
  ];
  const byId = afterSeeing(afterSeeing([], withIds(before)), withIds(after));
  const byPlace = [before, named('id', 'label', 'ssn'), after.slice(0, 3), after].reduce(afterSeeing, []);
  for (const knownColumns of [byId, byPlace, afterAlter(afterSeeing([], before), statements)]) {
    const table = { ...rules, knownColumns };
    expect(targetNames(table, ['id', 'label', 'tax_id', 'name'])).toEqual(['id', 'full_name', undefined, undefined]);
    expect(targetNames(table, ['id', 'name', 'ssn'])).toEqual(['id', 'full_name', undefined]);
    expect(shapeNotice(table, { kind: 'alter', changes: statements.slice(0, 2) }).changes).toEqual([]);
  }
});

test('a column that comes after a withheld one was dropped is copied', () => {
  const knownColumns = [named('id', 'ssn'), named('id'), named('id', 'nick')].reduce(afterSeeing, []);
  expect(targetNames({ excludeColumns: ['ssn'], knownColumns }, ['id', 'nick'])).toEqual(['id', 'nick']);
});

test('without ids, a column that comes as a withheld one goes is withheld until a rule names it', () => {
  const seen = [named('id', 'name', 'ssn'), named('id', 'tax_id', 'label')].reduce(afterSeeing, []);
  const altered = afterAlter(afterSeeing([], named('id', 'ssn')), [
    { kind: 'add', column: { name: 'tax_id' } },
    { kind: 'drop', name: 'ssn' },
  ]);
  for (const knownColumns of [seen, altered]) {
    expect(targetNames({ mask: { ssn: 'hash' }, knownColumns }, ['id', 'tax_id'])).toEqual(['id', undefined]);
    expect(targetNames({ mask: { ssn: 'hash', tax_id: 'keep' }, knownColumns }, ['tax_id'])).toEqual(['tax_id']);
  }
});

test('after a swap of names, keep does not pass to the masked column', () => {
  const ids = (...names) => names.map((name, id) => ({ name, id }));
  const knownColumns = [ids('secret', 'open'), ids('open', 'secret')].reduce(afterSeeing, []);
  expect(keptColumns({ mask: { secret: 'hash', open: 'keep' }, knownColumns }, ['open'])[0].mask).toBe('hash');
});

test('a start is told of rules that cannot mean what they say', () => {
  const columns = [{ name: 'id', type: { kind: 'integer' } }, ...named('a', 'b')];
  const rules = { source: 't', mask: { id: 'redact', snn: 'null' }, rename: { a: 'b' }, where: { id: 'seven' } };
  const table = { ...rules, knownColumns: afterSeeing([], columns) };
  expect([
    ...unmetRuleProblems(rules, [table]),
    ...ruleProblems(table, columns),
    ...keyRuleProblems(table, ['id']),
  ]).toEqual([
    expect.stringContaining('names "snn", which the source table lacks'),
    expect.stringContaining('compares the integer column "id" with "seven"'),
    expect.stringContaining('the name "b", which another has'),
    expect.stringContaining('can only be hashed'),
  ]);
});

test('whatever happens to rows, the target has those that the filter keeps, and sees nothing of the others', () => {
  const table = { rowKey: ['id'], where: { region: 'eu' } };
  const step = fc.record({
    id: fc.constantFrom('1', '2', '3'),
    to: fc.constantFrom('1', '2', '3', undefined),
    region: fc.constantFrom('eu', 'us', null),
  });
  const property = fc.property(
    fc.array(step),
    fc.constantFrom(LOG, PUSHED),
    fc.boolean(),
    (steps, feed, logsOldRows) => {
      const [source, target, shaper] = [new Map(), new Map(), new ChangeShaper(table, SETTINGS, feed)];
      for (const { id, to, region } of steps) {
        const old = source.get(id);
        const row = { id: old && to && !source.has(to) ? to : id, region, note: region === 'eu' ? 'open' : 'withheld' };
        const before = old && image(logsOldRows ? old : { id });
        const change =
          old && !to ? { op: 'delete', ...before } : { op: old ? 'update' : 'insert', ...image(row), before };
        source.delete(id);
        if (change.op !== 'delete') source.set(row.id, row);

        const shaped = shaper.shape(change);
        expect(JSON.stringify(shaped ?? '')).not.toContain('withheld');
        if (shaped) target.delete(rowOf(shaped.before ?? shaped).id);
        if (shaped && shaped.op !== 'delete') target.set(rowOf(shaped).id, rowOf(shaped));
      }
      expect(target).toEqual(new Map([...source].filter(([, { region }]) => region === 'eu')));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a logged row that lacks the filter’s column is set aside, not passed over', () => {
  const shaper = new ChangeShaper({ rowKey: ['id'], where: { region: 'eu' } }, SETTINGS, LOG);
  const shaped = shaper.shape({ op: 'insert', ...image({ id: '1', note: 'withheld' }) });
  expect(shaped).toMatchObject({ op: 'malformed', message: expect.stringContaining('"where"') });
  expect(shaped.raw).not.toContain('withheld');
});

test('patterns take roots, yield to named tables, and leave Rowkeeper’s own', () => {
  const listing = ['public.a', 'public.tmp_a', 'public.users', 'auth.users', 'public.rowkeeper_receipts', 'old.p1']
    .map((name) => name.split('.'))
    .map(([schema, table]) => ({
      schema,
      table,
      visible: schema === 'public',
      root: table === 'p1' ? 'log.events' : undefined,
    }));
  const { taken, excepted } = matchPatterns([{ source: '*.*', except: ['TMP_*'] }, { source: 'users' }], listing);
  expect([[...taken.keys()], excepted]).toEqual([['public.a', 'auth.users', 'log.events'], ['public.tmp_a']]);
  expect(['s.aba', 's.abba', 's.a.b', 't.abba'].filter((name) => matchesTable('s.ab*ba', name))).toEqual(['s.abba']);
});
