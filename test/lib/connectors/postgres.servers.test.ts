import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { postgresAudit } from '../../../lib/connectors/postgres/audit/audit.ts';
import { PostgresPool } from '../../../lib/connectors/postgres/pool.ts';
import { SIDES } from '../../../lib/connectors/sql/audit.ts';
import { receiptsTable } from '../../../lib/model/structure/receipts.ts';
import { startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { connectTarget, targetContract, write } from './contract.ts';

const database = databasesOn(startPostgres);
const rows = (count, codeOf = () => 'a') =>
  Array.from({ length: count }, (_, id) => write('upsert', { id: String(id), code: codeOf(id) }));
const TABLE = 'create table t (id int primary key, code varchar(2))';

describe.each(['postgres', 'gaussdb'].flatMap((type) => ['upsert', 'copy', 'load'].map((mode) => ({ type, mode }))))(
  '$type $mode',
  (settings) => targetContract(database, settings),
);

test.each([
  ['upsert', false],
  ['copy', true],
  ['load', true],
])('mode %s sends COPY: %s', async (mode, copies) => {
  for (const phase of ['full', 'incremental']) {
    const wire = await behindWire(await database(TABLE));
    await (await connectTarget(wire, { mode })).apply('t', rows(50), { phase });
    expect(/copy \S+ .*from stdin/.test(wire.sent)).toBe(copies);
    expect(await wire.rows('select count(*) from t')).toEqual(['50']);
  }
});

test('copy sends at most 5 MB a statement', async () => {
  const wire = await behindWire(await database('create table t (id int primary key, code text)'));
  await (await connectTarget(wire, { mode: 'copy' })).apply(
    't',
    rows(12, () => 'x'.repeat(1e6)),
    { phase: 'full' },
  );
  expect(wire.sent.match(/from stdin/g)).toHaveLength(3);
});

test('quarantine sets the whole batch aside, but not in a full sync or a retry', async () => {
  const { apply } = await connectTarget(await database(TABLE), { mode: 'copy', onBatchFailure: 'quarantine' });
  const batch = rows(3, (id) => (id === 1 ? 'long' : 'a'));
  expect(await apply('t', [...batch, write('delete', { id: '9' })])).toEqual(['batch', 'batch', 'batch', 'batch']);
  for (const phase of ['full', 'retry'])
    expect(await apply('t', batch, { phase })).toEqual(['ok', 'too-long code', 'ok']);
});

test.each(['upsert', 'copy', 'load'])('gaussdb %s sends nothing newer than PostgreSQL 9.2', async (mode) => {
  const wire = await behindWire(await database('create table t (id date primary key, code varchar(2) unique)'));
  const { target, editor, follow, apply, inTransaction } = await connectTarget(wire, { type: 'gaussdb', mode });
  const row = (id, code) => ({ id, code });
  await target.problems(['t', 'absent'], { willCreate: true });
  const { dialect } = await editor.read([]);
  expect(await editor.alter(receiptsTable('made', dialect), dialect)).toEqual({ kind: 'done' });
  await follow('made', { kind: 'add', column: { name: 'doc', type: { kind: 'json' } } });
  await apply('t', [
    write('upsert', row('2027-01-01', 'a')),
    write('upsert', row('never', 'long')),
    write('patch', row('2027-01-02', 'a')),
    write('delete', { id: '2027-01-03' }),
  ]);
  const opened = await target.open('t', { untouched: [] });
  await inTransaction((transaction) => transaction.empty([opened]));
  await wire.run('create table c (id int primary key deferrable, t date references t)');
  const child = await target.open('c', { untouched: [] });
  const [[key], parent] = [child.description.foreignKeys, await target.open('t', { untouched: [] })];
  await inTransaction(
    async (transaction) => {
      const values = [['2027-01-01']];
      await transaction.find(parent, { by: ['id'], values, columns: [], locks: true, referredBy: key });
      await transaction.find(child, { by: ['t'], values, columns: ['id'], locks: true, under: key });
      await transaction.findClashes(child, [{ op: 'upsert', key: '1', columns: ['id'], values: ['1'] }]);
    },
    { asReplica: true },
  );
  const newer =
    /on conflict|key share|conparentid|indnkeyatts|partition_|overriding|lateral|ordinality|jsonb|json_|to_reg|lock_timeout ?=|plan_cache_mode|set (local )?jit|attidentity|attgenerated|collisdeterministic|regcollation|assert_failure|cardinality|array_position|filter \(|column if not exists|schema if not exists|unnest\(\$\d::\w+\[\], /i;
  expect(wire.sent).toContain('insert into');
  expect(wire.sent.match(newer)?.[0]).toBeUndefined();
});

test('identity columns take the source’s value, domains are not cut, and arrays keep their commas and nulls', async () => {
  const db = await database(`create domain tag as varchar(2);
    create table t (id int generated always as identity primary key, tag tag, tags varchar(4)[], twice int generated always as (id * 2) stored)`);
  const { apply } = await connectTarget(db);
  const writes = [
    { id: '7', tags: '["a,b",null,"\\"q\\"","NULL"]' },
    { id: '8', tag: 'long' },
    { id: '9', tags: '["toolong"]' },
    { id: '10', tag: 'a\0' },
  ];
  expect(
    await apply(
      't',
      writes.map((row) => write('upsert', row)),
    ),
  ).toEqual(['ok', 'too-long tag', 'too-long', 'bad-value tag']);
  expect(await db.rows('select id, tags, twice from t')).toEqual(['7|{"a,b",NULL,"\\"q\\"","NULL"}|14']);
});

test('deferred constraints and triggers reject the row, and a read-only server rejects none', async () => {
  const db = await database(`create table t (id int primary key, parent int references t deferrable initially deferred);
    create function refuse() returns trigger language plpgsql as $$ begin if new.id = 3 then raise 'no threes'; end if; return new; end $$;
    create trigger refuse before insert on t for each row execute function refuse()`);
  const batch = [
    ['1', null],
    ['2', '9'],
    ['3', '1'],
    ['4', '1'],
  ].map(([id, parent]) => write('upsert', { id, parent }));
  expect(await (await connectTarget(db)).apply('t', batch)).toEqual(['ok', 'foreign-key parent', 'other', 'ok']);
  const { target } = await connectTarget({ ...db, url: `${db.url}?options=-c%20default_transaction_read_only%3Don` });
  const [table, transaction] = [await target.open('t', { untouched: [] }), await target.begin({ asReplica: false })];
  await expect(
    transaction.apply(table, [{ op: 'upsert', key: '5', columns: ['id'], values: ['5'] }], 'incremental'),
  ).rejects.toMatchObject({ kind: 'unavailable' });
  await transaction.rollback();
});

test('citext and a case-insensitive collation make one key of two spellings', async () => {
  const db =
    await database(`create extension citext; create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    create table t (a citext, b text collate loose, primary key (a, b))`);
  const table = await (await connectTarget(db)).target.open('t', { untouched: [] });
  const [one, same, accented] = await table.identify([
    ['abc', 'def'],
    ['ABC', 'DEF'],
    ['abc', 'déf'],
  ]);
  expect([one === same, one === accented]).toEqual([true, false]);
});

test('foreign keys that are declared on partitions belong to their root', async () => {
  const db = await database(`create table a (id int primary key); create table b (id int primary key);
    create table t (id int primary key, a int, b int) partition by range (id);
    create table t1 partition of t for values from (0) to (9); create table t2 partition of t for values from (9) to (99);
    alter table t1 add foreign key (a) references a, add foreign key (b) references b; alter table t2 add foreign key (a) references a;
    create table u (id int primary key, t int references t)`);
  const described = await (await connectTarget(db)).target.describe(['a', 't', 't1', 'u']);
  const keysOf = (name) =>
    described.get(name).foreignKeys.map(({ child, parent, isPartial }) => `${child} ${parent} ${isPartial}`);
  expect(keysOf('t')).toEqual(['public.t public.a false', 'public.t public.b true', 'public.u public.t false']);
  expect([keysOf('a'), keysOf('u')]).toEqual([['public.t public.a false'], ['public.u public.t false']]);
  expect(described.get('t1').root).toBe('public.t');
});

test('the driver keeps none of the rows that a page of an audit lets go', async () => {
  const { url } = await database(`create table t (id int primary key, v text);
    insert into t select n, repeat('x', 1000000) from generate_series(1, 12) n`);
  const pool = new PostgresPool({ url }, undefined, 'source');
  onTestFinished(() => pool.close());
  const table = await postgresAudit(pool, SIDES.source, { legacy: false }).open('t', {});
  const gathering = vi.spyOn(pg.Result.prototype, 'addRow');
  onTestFinished(() => gathering.mockRestore());
  expect((await table.page(['id', 'v'], ['id'], null)).rows).toHaveLength(4);
  const results = new Set(gathering.mock.contexts.filter(({ fields }) => fields[1]?.name === 'v'));
  expect([...results].map(({ rows }) => rows.length)).toEqual([1]);
});
