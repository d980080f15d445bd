// Shapes that the second release stores only for a moment, so that no story can count on meeting them.
import { expect, test } from 'vitest';
import { migrated } from '../../lib/model/migrations/migrations.ts';
import { UNASKED } from '../../lib/model/state/doubts.ts';
import { sortable } from '../../lib/model/stored/keys.ts';
import { unpackBatch } from '../../lib/store/batches.ts';

const SEEDING = { number: 1, stage: 'seed', hasEmptied: true, cursor: '["2000"]', copied: 0 };

test("a lane's journal gives the same records as their items", () => {
  const record = { pk: 'tables#a', sk: 't', sync: SEEDING, readAt: '0-1-7', isDoubted: true };
  const sync = { number: 1, stage: 'copy', hasEmptied: true, ranges: [{ cursor: null, isOpen: true }], copied: 0 };
  const expected = { pk: 'tables#a', sk: 't', sync, needsVerify: true, aheadUntil: UNASKED };
  expect(migrated('item', 2, record)).toEqual(expected);
  expect(migrated('journal', 2, [record])).toEqual([expected]);
});

test('a queued note says that a verify has been asked for', () => {
  const drifted = { type: 'drifted', message: 'Why' };
  const noting = (deltas) => ({ task: { id: 'a' }, lane: 't', command: { type: 'note', table: 't', deltas } });
  expect(migrated('message', 2, noting([{ type: 'doubted', isDoubted: false }, drifted]))).toEqual(
    noting([{ type: 'verify-due', isDue: false }, drifted]),
  );
});

test("an intent's progress loses only its mark of the source", () => {
  const passed = { type: 'passed', table: 't', watermark: '1' };
  const intent = (progress) => ({ verdicts: [], taken: { t: { length: 1, count: 1 } }, progress });
  expect(migrated('intent', 2, intent([{ type: 'read-source', table: 't', mark: '0-1-7' }, passed]))).toEqual(
    intent([passed]),
  );
});

test("a source's key stays in doubt until a watermark from after its time", () => {
  const kept = { lanes: ['lane-000001'], fingerprint: 'abc' };
  const sourceKeys = [{ name: 'new', doubtedUntil: 1_800_000_000_000 }, { name: 'old' }];
  const byTable = { t: { ...kept, sourceKeys, outsideColumns: [], skipsTriggers: true, mayUncheck: true } };
  const { relations } = migrated('plan', 2, {
    definition: { notify: { on: [] } },
    tables: [],
    relations: { laneCount: 1, byTable },
  });
  expect(relations).toEqual({
    laneCount: 1,
    byTable: {
      t: {
        ...kept,
        sourceKeys: [{ name: 'new', doubtedUntil: expect.any(String) }, { name: 'old' }],
        asReplica: true,
      },
    },
  });
  const [{ doubtedUntil }] = relations.byTable.t.sourceKeys;
  const watermarks = [sortable(1_799_999_999_999), sortable(1_800_000_000_001), `n${sortable(1)}`];
  expect(watermarks.map((id) => doubtedUntil > `${id}-x`)).toEqual([true, false, false]);
});

test.each([
  [['task-retrying'], ['task-retrying', 'task-recovered']],
  [['table-aborted'], ['table-aborted']],
])('a task that alerted %j alerts %j', (on, expected) => {
  expect(migrated('plan', 2, { definition: { notify: { on } }, tables: [] }).definition.notify.on).toEqual(expected);
});

test('a queued bulk insert keeps its rows, positions and transactions', () => {
  const transaction = { id: '77@4294967312', committedAt: 1_800_000_000_123 };
  const stretches = [{ position: '0000000100000010.000000000005', count: 2, transaction }];
  const shape = { columns: ['id', 'v'] };
  const text = `${JSON.stringify({ format: 2, document: { layout: { shape, types: [] }, stretches } })}\n1\té\n2\t\\N\n`;
  expect(unpackBatch(text)).toMatchObject({
    changes: [
      { op: 'insert', shape, values: ['1', 'é'], transaction },
      { op: 'insert', shape, values: ['2', null], transaction },
    ],
    positions: ['0000000100000010.000000000005', '0000000100000010.000000000007'],
  });
  const size = Buffer.byteLength(text);
  const batch = (line) => ({ task: { id: 'a' }, command: { type: 'batch', parts: [{ line, size }] } });
  expect(migrated('message', 2, batch('all'))).toEqual(batch([0, size]));
});
