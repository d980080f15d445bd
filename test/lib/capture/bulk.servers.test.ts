import { expect, test } from 'vitest';
import { markedAt, unseenPart } from '../../../lib/apply/lane/feeds.ts';
import { positionIn } from '../../../lib/model/changes/bulk.ts';
import { formatCopy } from '../../../lib/model/values/copy-text.ts';
import { unpackBatch } from '../../../lib/store/batches.ts';
import { packBulk } from '../../../lib/store/bulk-batches.ts';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const replicating = replicator(rig, databasesOn(startPostgres));

const PLAIN = 'create table t (id int primary key, v text)';
const rows = (first, last, value = "'v'") =>
  `insert into t select n, ${value} from generate_series(${first}, ${last}) n`;
const AWKWARD = String.raw`(array[null, '', '\N', '\.', E'a\tb\nc\rd\\', '漢字😀', repeat('x', 700000 * (n = 97)::int)])[1 + n % 7]`;

test.each([
  ['text', AWKWARD],
  ['boolean', 'nullif(n % 3, 2) = 1'],
  ['money', '(n * -1234.5)::money'],
  ['bytea', 'int4send(n)'],
  ['text[]', String.raw`array[n::text, E'\t"\\', null]`],
  ['timestamptz', "now() + n * interval '1.000001 s'"],
])('a bulk insert of %s arrives as it is', async (type, value) => {
  const { source, target, task } = await replicating(`create table t (id int primary key, v ${type})`);
  await source.run(rows(1, 3000, value));
  await task.reaches(T, { written: 3000, dirty: 0 });
  await expectEqual(source, target);
});

test('a bad row in a bulk insert is set aside alone', async () => {
  const { source, task } = await replicating(PLAIN, {}, `${PLAIN}; alter table t add check (v <> 'bad')`);
  await source.run(rows(1, 3000, "case n when 2000 then 'bad' end"));
  await task.reaches(T, { written: 2999, dirty: 1 });
  expect(await task.causes()).toEqual({ 2000: 'check' });
});

test('a bulk insert overwrites the rows that the target has, and keeps its place among other changes', async () => {
  const { source, target, task } = await replicating(PLAIN, { schemaChanges: 'apply' });
  await target.run(rows(500, 510, "'stale'"));
  await source.run(rows(1, 1000));
  await task.reaches(T, { written: 1000 });
  await source.run(`${rows(1001, 2000)}; delete from t where id % 2 = 0 and id > 1000; ${rows(2001, 3000)};
    update t set v = 'new' where id = 3000; alter table t add w int; ${rows(3001, 4000)}`);
  await task.reaches(T, { written: 4501 });
  await expectEqual(source, target);
});

test("the target's trigger fires once for each row of a bulk insert", async () => {
  const counting = `${PLAIN}; create table fired (id int);
    create function note() returns trigger language plpgsql as $$ begin insert into fired values (new.id); return null; end $$;
    create trigger note after insert on t for each row execute function note(); alter table t enable always trigger note`;
  const { source, target, task } = await replicating(PLAIN, {}, counting);
  await source.run(rows(1, 3000));
  await task.reaches(T, { written: 3000 });
  expect(await target.rows('select count(*) from fired')).toEqual(['3000']);
});

test('a bulk insert that is held is written when its table goes on', async () => {
  const { source, target, task } = await replicating(PLAIN);
  await task.table(T).pause();
  await task.reaches(T, { status: 'paused' });
  await source.run(rows(1, 3000, AWKWARD));
  await task.reaches(T, { held: 3000 });
  await task.table(T).start();
  await expectEqual(source, target);
});

test('of a bulk insert that is sent again, only the rows past the mark are taken', async () => {
  const [layout, first] = [{ shape: { columns: ['id'] }, types: [] }, 'a.000000000001'];
  const body = packBulk([{ op: 'bulk', layout, position: first, count: 3, lines: formatCopy([['1'], ['2'], ['3']]) }]);
  const span = (last) => ({ name: 'log', first, last: positionIn(first, last) });
  const input = { text: async () => body.toString(), bulk: async () => body };
  const unseen = await unseenPart(markedAt({}, span(1)), span(2), input);
  expect(unseen).toMatchObject({ count: 1, bulk: undefined });
  expect(unpackBatch(await unseen.text()).changes).toMatchObject([{ op: 'insert', values: ['3'] }]);
});

test.each([
  ['whose last page is full', 'id int primary key, v numeric(9,2)', 'n, n / 7.0', 22_000],
  [
    'with a key of text and time',
    'v int, k text, at timestamptz, primary key (k, at)',
    "n, '''\\' || n % 7, now() + n * interval '1 us'",
    45_000,
  ],
])('a full sync in binary pages copies a table %s', async (_, columns, values, count) => {
  const ddl = `create table t (${columns}); insert into t select ${values} from generate_series(1, ${count}) n`;
  const { source, target, task } = await replicating(ddl);
  await task.reaches(T, { read: count, written: count });
  await expectEqual(source, target);
});

test('a bad row in a later page of a full sync is set aside alone', async () => {
  const ddl = `${PLAIN}; ${rows(1, 50_000, "case n when 10000 then 'bad' end")}`;
  const { target, task } = await replicating(ddl, {}, `${PLAIN}; alter table t add check (v <> 'bad')`);
  await task.reaches(T, { written: 49_999, dirty: 1 });
  expect(await target.rows('select count(*) from t')).toEqual(['49999']);
});
