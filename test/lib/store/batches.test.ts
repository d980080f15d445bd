import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packBatch, unpackBatch } from '../../../lib/store/batches.ts';

const text = fc.string({ unit: fc.constantFrom('a', '\n', '"', '\\', '\0', '好', '\ud83d', '\ude00') });
const image = fc
  .array(fc.option(text), { maxLength: 3 })
  .map((values) => ({ shape: { columns: values.map((_, at) => `c${at}`) }, values }));
const transaction = fc.option(fc.record({ id: text, committedAt: fc.nat() }, { requiredKeys: ['id'] }), {
  nil: undefined,
});
const rowChange = fc
  .tuple(
    image,
    fc.record(
      {
        op: fc.constantFrom('insert', 'update', 'delete'),
        transaction,
        before: image,
        skipsActions: fc.constant(true),
        logPlace: text.filter(Boolean),
      },
      { requiredKeys: ['op'] },
    ),
  )
  .map(([row, rest]) => ({ ...row, ...rest }));
const change = fc.oneof(rowChange, fc.record({ op: fc.constant('watermark'), id: text, transaction }));

test('a batch comes back from its bytes as it was, also with halves of characters side by side', () => {
  const property = fc.property(fc.array(fc.tuple(change, text), { minLength: 1 }), (pairs) => {
    const batch = { changes: pairs.map(([one]) => one), positions: pairs.map(([, position]) => position) };
    expect(unpackBatch(Buffer.from(packBatch(batch)).toString())).toEqual(batch);
  });
  fc.assert(property, { seed: 1 });
});

test("format 1's batch opens with its old values and positions", () => {
  const shapes = [{ columns: ['id', 'v'] }, { columns: ['id'] }];
  const changes = [['update', 0, ['2', null], 1, ['1']], { op: 'truncate' }];
  expect(unpackBatch(JSON.stringify({ format: 1, document: { shapes, changes, positions: ['a', 'bc'] } }))).toEqual({
    changes: [
      { op: 'update', shape: shapes[0], values: ['2', null], before: { shape: shapes[1], values: ['1'] } },
      { op: 'truncate' },
    ],
    positions: ['a', 'bc'],
  });
});
