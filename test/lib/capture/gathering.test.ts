import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Gathering, WHOLE_TRANSACTION } from '../../../lib/capture/gathering.ts';
import { Framing, OVERSIZED } from '../../../lib/connectors/postgres/source/framing.ts';

const TABLES = Array.from({ length: 6 }, (_, at) => ({ schema: 'public', name: `t${at}` }));
const changesOf = (count, table = TABLES[0], size = 50) =>
  Array.from({ length: count }, () => ({ table, size, change: { op: 'insert' } }));
const committed = (changes) => ({ changes, boundary: { token: 'end', after: changes.length } });

/** Answers when each batch goes, and with how many changes. */
function batchesOf(arrivals) {
  const gathering = new Gathering();
  const batches = [];
  let now = 0;
  for (const [at, page] of [...arrivals, [Number.MAX_VALUE, { changes: [] }]]) {
    if (gathering.dueAt <= at)
      batches.push({ at: Math.max(now, gathering.dueAt), count: gathering.take().changes.length });
    now = at;
    gathering.add(page, now);
  }
  return batches;
}

const trickle = Array.from({ length: 150 }, (_, tick) => [
  tick * 200,
  committed(TABLES.slice(0, 5).flatMap((table) => changesOf(1, table))),
]);

test('changes two seconds apart each go at once', () => {
  const times = [0, 2000, 4000];
  expect(batchesOf(times.map((at) => [at, committed(changesOf(1))]))).toEqual(times.map((at) => ({ at, count: 1 })));
});

test('a steady trickle goes every two to three seconds', () => {
  expect(batchesOf(trickle).length).toBeLessThanOrEqual(14);
});

test('a quiet table does not wait for the trickle of others', () => {
  const arrivals = [...trickle, [20_010, committed(changesOf(1, TABLES[5]))]].sort(([a], [b]) => a - b);
  expect(batchesOf(arrivals).map(({ at }) => at)).toContain(20_010);
});

test('a backlog of many quiet tables goes as one batch', () => {
  const arrivals = TABLES.map((table, at) => [at, { ...committed(changesOf(1, table)), hasMore: table !== TABLES[5] }]);
  expect(batchesOf(arrivals)).toEqual([{ at: 5, count: 6 }]);
});

test('a burst within a trickle does not wait for it', () => {
  const arrivals = [...trickle, [20_010, committed(changesOf(2000))]].sort(([a], [b]) => a - b);
  expect(batchesOf(arrivals).find(({ count }) => count >= 2000).at).toBeLessThan(20_050);
});

test('a transaction stays whole up to its limits, and is cut past either', () => {
  const pieces = (count, size) => [
    ...Array.from({ length: 10 }, (_, at) => [at, { changes: changesOf(count / 10, TABLES[0], size) }]),
    [10, committed(changesOf(0))],
  ];
  const counts = (arrivals) =>
    batchesOf(arrivals)
      .map(({ count }) => count)
      .filter(Boolean);
  expect(counts(pieces(WHOLE_TRANSACTION.changes, 50))).toEqual([WHOLE_TRANSACTION.changes]);
  expect(counts(pieces(100_000, 50))).toEqual([60_000, 40_000]);
  expect(counts(pieces(20, 2 ** 20))).toEqual([18, 2]);
});

test('messages come out whole wherever the socket cuts them, and one past the limit keeps only its start', () => {
  const messageOf = (length, fill) => {
    const message = Buffer.alloc(5 + length, fill);
    message.write('d');
    message.writeUInt32BE(4 + length, 1);
    return message;
  };
  const lengths = fc.array(fc.integer({ min: 0, max: 300 }), { minLength: 1 });
  const property = fc.property(lengths, fc.integer({ min: 1, max: 150 }), (sizes, chunkSize) => {
    const messages = sizes.map(messageOf);
    const all = Buffer.concat(messages);
    const framing = new Framing(200);
    const seen = [];
    for (let at = 0; at < all.length; at += chunkSize) seen.push(...framing.cut(all.subarray(at, at + chunkSize)));
    const kept = (message) =>
      message.length > 200 ? Buffer.concat([Buffer.from([OVERSIZED, 0, 0, 0, 63]), message.subarray(5, 64)]) : message;
    expect(Buffer.concat(seen)).toEqual(Buffer.concat(messages.map(kept)));
  });
  fc.assert(property, { seed: 1 });
});
