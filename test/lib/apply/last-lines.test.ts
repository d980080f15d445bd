import fc from 'fast-check';
import { expect, test } from 'vitest';
import { markedAt, unseenPart } from '../../../lib/apply/lane/feeds.ts';
import { lastLines } from '../../../lib/apply/rows/last-lines.ts';
import { positionOf, RUN, RUN_WIDTH } from '../../../lib/model/changes/bulk.ts';
import { formatCopy, parseCopy } from '../../../lib/model/values/copy-text.ts';
import { unpackBatch } from '../../../lib/store/batches.ts';
import { headOfBulk } from '../../../lib/store/bulk-batches.ts';

const COLUMNS = ['a', 'id', 'b'];

function bulkOf(changes) {
  const runs = new Uint32Array(changes.length * RUN_WIDTH);
  const forms = changes.map(({ op, row, from }, at) => {
    for (const [name, value] of Object.entries({ form: at, count: 1, index: at, place: at }))
      runs[at * RUN_WIDTH + RUN[name]] = value;
    const unchanged = COLUMNS.filter((name) => op === 'update' && !(name in row));
    const before = from === undefined ? undefined : { shape: { columns: ['id'] } };
    return { op, before, row: { shape: { columns: Object.keys(row), ...(unchanged.length > 0 && { unchanged }) } } };
  });
  return {
    forms,
    runs,
    lines: Buffer.concat(
      changes.map(({ row, from }) => formatCopy([...(from === undefined ? [] : [[from]]), Object.values(row)])),
    ),
  };
}

/** As strict as a target: an insert needs its row to be new, and an update needs it to be there. */
function apply(table, { op, row }) {
  if (op === 'delete') return void table.delete(row.id);
  expect(table.has(row.id)).toBe(op === 'update');
  table.set(row.id, { ...table.get(row.id), ...row });
}

test('the sets, stage by stage, leave what the changes would, one by one', () => {
  const keys = ['', '1', 'é', 'a\tb', '\\N'];
  const value = fc.constantFrom(null, 'x', 'y\n', '\\');
  const step = fc.record({
    id: fc.constantFrom(...keys),
    a: value,
    b: value,
    to: fc.option(fc.constantFrom(...keys), { freq: 2 }),
    left: fc.subarray(['a', 'b']),
    deletes: fc.nat(3).map((number) => number === 0),
  });
  const property = fc.property(fc.subarray(keys), fc.array(step, { minLength: 1 }), fc.nat(), (present, steps, cut) => {
    const start = () => new Map(present.map((id) => [id, { a: 'old', id, b: 'old' }]));
    const [expected, actual] = [start(), start()];
    const changes = steps.map(({ id, a, b, left, deletes, to }) => {
      if (to !== null && !expected.has(to) && expected.delete(id)) {
        expected.set(to, { a, id: to, b });
        return { op: 'update', row: expected.get(to), from: id };
      }
      const op = expected.has(id) ? (deletes ? 'delete' : 'update') : 'insert';
      const lacking = { insert: [], update: left, delete: ['a', 'b'] }[op];
      const row = Object.fromEntries(Object.entries({ a, id, b }).filter(([name]) => !lacking.includes(name)));
      apply(expected, { op, row });
      return { op, row };
    });
    const messages = [changes.slice(0, cut % changes.length), changes.slice(cut % changes.length)];
    const { sets } = lastLines(
      messages.map(bulkOf),
      ({ shape }) => [shape.columns.indexOf('id')],
      () => true,
    );
    const written = new Set();
    for (const { op, layout, stage, lines, count } of sets.toSorted((one, other) => one.stage - other.stage)) {
      expect(parseCopy(lines)).toHaveLength(count);
      for (const values of parseCopy(lines)) {
        const row = Object.fromEntries(layout.shape.columns.map((name, at) => [name, values[at]]));
        expect(written).not.toContain(`${stage} ${row.id}`);
        written.add(`${stage} ${row.id}`);
        apply(actual, { op, row });
      }
    }
    expect(actual).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a change overtakes one in another large message', () => {
  const large = 'x'.repeat(1_500_000);
  const messages = [
    ['1', '2'].map((id) => ({ op: 'update', row: { a: 'old', id, b: large } })),
    ['3', '1'].map((id) => ({ op: 'update', row: { a: 'new', id, b: large } })),
  ];
  const { sets } = lastLines(
    messages.map(bulkOf),
    () => [1],
    () => true,
  );
  const rows = sets.flatMap(({ lines }) => parseCopy(lines).map(([a, id, b]) => [id, a, b === large]));
  expect(rows.sort()).toEqual([
    ['1', 'new', true],
    ['2', 'old', true],
    ['3', 'new', true],
  ]);
});

test('of changes in bulk that are sent again, only those past the mark are taken', async () => {
  const bulk = bulkOf(['1', '2', '3'].map((id) => ({ op: 'insert', row: { id } })));
  const body = Buffer.concat([headOfBulk(bulk), bulk.lines]);
  const position = (at) => positionOf(bulk.runs, at * RUN_WIDTH, 0);
  const span = (last) => ({ name: 'log', first: position(0), last: position(last) });
  const input = { text: async () => body.toString(), bulk: async () => body };
  const unseen = await unseenPart(markedAt({}, span(1)), span(2), input);
  expect(unseen).toMatchObject({ count: 1, bulk: undefined });
  expect(unpackBatch(await unseen.text()).changes).toMatchObject([{ op: 'insert', values: ['3'] }]);
});
