// A large table's first copy, in key ranges.
import { expect, onTestFinished, test, vi } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

let watch;
const rig = embeddedRuntime({ onAwsCall: (caller, call) => watch?.(caller, call) });
const ENGINES = { postgres: databasesOn(startPostgres), mysql: databasesOn(startMariadb) };
const PAIRS = Object.keys(ENGINES).flatMap((one) => Object.keys(ENGINES).map((other) => [one, other]));

/** Rows this wide make pages of about 900, so a few thousand are several ranges. */
const ROWS = 8000;
const PADDING = "repeat('x', 4000)";
const TABLE = 'create table t (id int primary key, v varchar(8), pad text);';
const numbers = (engine) =>
  engine === 'mysql' ? `(select seq as n from seq_1_to_${ROWS}) s` : `generate_series(1, ${ROWS}) n`;
const filled = (engine, v = "'v'") => `${TABLE} insert into t select n, ${v}, ${PADDING} from ${numbers(engine)};`;
const DONE = { status: 'incremental' };

/** The settings for a source whose first page takes 6 seconds, which makes any copy a long one. */
async function slowly(source) {
  const wire = await behindWire(source);
  wire.before(/limit 2000\b/, () => rig.runtime.clock.advance(6));
  return from(wire);
}

function watching(watcher) {
  watch = watcher;
  onTestFinished(() => {
    watch = undefined;
  });
}

const sentBy = ({ action, input }) => (action === 'SendMessage' ? JSON.parse(input.MessageBody) : {});

/** Each loan that the lane sends from now on, with its group. */
function loans() {
  const sent = [];
  watching((_, call) => void (sentBy(call).loan && sent.push({ ...sentBy(call), group: call.input.MessageGroupId })));
  return sent;
}

async function expectSame(source, target, sql = 'select id, v from t') {
  const rowsOf = async (database) => (await database.rows(sql)).sort();
  const expected = await rowsOf(source);
  await expect.poll(() => rowsOf(target)).toEqual(expected);
}

const KEYS = {
  'integers with gaps': () => ['id bigint primary key', '1.0 * n * n * n - 1000000', 'id'],
  uuids: (engine) => ['id uuid primary key', engine === 'mysql' ? 'uuid()' : 'md5(n::text)::uuid', 'id'],
  'texts and numbers': () => [
    'region varchar(9), id int, primary key (region, id)',
    "case n % 4 when 0 then 'a''b' when 1 then 'B' when 2 then 'é' else '' end, n",
    'region, id',
  ],
};

test.each(PAIRS.flatMap((pair) => Object.keys(KEYS).map((key) => [...pair, key])))(
  'from %s to %s, a table keyed by %s is copied in ranges, each row once',
  async (sourceEngine, targetEngine, key) => {
    const [declared, values, columns] = KEYS[key](sourceEngine);
    const source = await ENGINES[sourceEngine](`create table t (pad text, ${declared});
      insert into t select ${PADDING}, ${values} from ${numbers(sourceEngine)};
      analyze ${sourceEngine === 'mysql' ? 'table' : ''} t`);
    const [target, sent] = [await ENGINES[targetEngine](), loans()];
    const task = await rig.start(target, ['t'], { ...(await slowly(source)), copyConnections: 3 });
    await task.reaches('t', { ...DONE, read: ROWS, written: ROWS, dirty: 0 });
    await expectSame(source, target, `select ${columns}, length(pad) from t`);
    expect(new Set(sent.map(({ group }) => group)).size).toBe(3);
    expect(rig.logged.filter((line) => line.includes('goes back'))).toEqual([]);
  },
);

test.each([1, 1e9])('a table that is taken for %d rows is copied whole', async (estimate) => {
  const source = await ENGINES.postgres(`${filled('postgres')} alter table t set (autovacuum_enabled = off); analyze t;
    update pg_class set reltuples = ${estimate} where oid = 't'::regclass`);
  const target = await ENGINES.postgres();
  await (await rig.start(target, ['t'], await slowly(source))).reaches('t', { ...DONE, written: ROWS });
  await expectSame(source, target);
});

test.each(PAIRS)('from %s to %s, bad rows in any range become dirty', async (sourceEngine, targetEngine) => {
  const source = await ENGINES[sourceEngine](filled(sourceEngine, "case n % 2500 when 0 then 'too long' else 'v' end"));
  const target = await ENGINES[targetEngine](TABLE.replace('(8)', '(2)'));
  const task = await rig.start(target, ['t'], await slowly(source));
  await task.reaches('t', { ...DONE, read: ROWS, written: ROWS - 3, dirty: 3 });
  expect(await task.causes()).toEqual({ 2500: 'too-long', 5000: 'too-long', 7500: 'too-long' });
  await expectSame(source, target, "select id from t where v = 'v'");
});

test('ranges are filtered and masked, and their bounds are stored sealed', async () => {
  const source = await ENGINES.postgres(`create table t (id text primary key, n int, pad text);
    insert into t select 'secret ' || n, n % 2, ${PADDING} from ${numbers('postgres')}`);
  const [target, stored] = [await ENGINES.postgres(), []];
  watching((_, { input }) => void stored.push(JSON.stringify(input)));
  const task = await rig.start(target, [{ source: 't', mask: { id: 'hash' }, where: { n: 1 } }], await slowly(source));
  await task.reaches('t', { ...DONE, written: ROWS / 2 });
  expect(await target.rows("select count(*) from t where n = 1 and id ~ '^[0-9a-f]{64}$'")).toEqual([`${ROWS / 2}`]);
  expect(stored.filter((text) => text.includes('range-copied')).length).toBeGreaterThan(1);
  expect(stored.filter((text) => /secret \d/.test(text))).toEqual([]);
});

test.each(PAIRS)('from %s to %s, a short copy needs no copier, and its bad rows become dirty', async (one, other) => {
  const source = await ENGINES[one](filled(one, "case n % 5000 when 1 then 'too long' else 'v' end"));
  const [target, sent] = [await ENGINES[other](TABLE.replace('(8)', '(2)')), loans()];
  // The clock would otherwise make the copy long on a busy machine.
  const stopped = vi.spyOn(rig.runtime.clock, 'now').mockReturnValue(rig.runtime.clock.now());
  onTestFinished(() => stopped.mockRestore());
  const task = await rig.start(target, ['t'], from(source));
  await expect.poll(() => target.rows('select count(*) from t')).toEqual([`${ROWS - 2}`]);
  stopped.mockRestore();
  await task.reaches('t', { ...DONE, read: ROWS, written: ROWS - 2, dirty: 2 });
  expect([await task.causes(), sent]).toEqual([{ 1: 'too-long', 5001: 'too-long' }, []]);
});

test.each([
  ['binary', 'text'],
  ['text', 'varchar'],
])('%s pages share statements, and a bad row amid them is set aside alone', async (_, type) => {
  const source = await ENGINES.postgres(`${TABLE}
    insert into t select n, case when n in (4000, 4001, 15000) then 'bad' end, ${PADDING} from generate_series(1, 24000) n`);
  const target = await ENGINES.postgres(
    `create table t (id int primary key, v varchar(8) check (v <> 'bad'), pad ${type})`,
  );
  const stopped = vi.spyOn(rig.runtime.clock, 'now').mockReturnValue(rig.runtime.clock.now());
  onTestFinished(() => stopped.mockRestore());
  const task = await rig.start(target, ['t'], from(source));
  await expect.poll(() => target.rows('select count(*) from t')).toEqual(['23997']);
  stopped.mockRestore();
  await task.reaches('t', { ...DONE, read: 24_000, written: 23_997, dirty: 3 });
  await expectSame(source, target, 'select id, md5(pad) from t where v is null');
  // Each statement has a savepoint, and so a transaction id, of its own.
  const [largest] = await target.rows('select count(*) from t group by xmin::text order by 1 desc limit 1');
  expect(Number(largest)).toBeGreaterThan(3000);
});

test("a target's own trigger fires once a row, since its table stays with the lane", async () => {
  const source = await ENGINES.postgres(filled('postgres'));
  const target = await ENGINES.postgres(`${TABLE} create table seen (id int);
    create function note() returns trigger language plpgsql as $$ begin insert into seen values (new.id); return new; end $$;
    create trigger note after insert or update on t for each row execute function note()`);
  const sent = loans();
  await (await rig.start(target, ['t'], await slowly(source))).reaches('t', { ...DONE, written: ROWS });
  expect([await target.rows('select count(*) from seen'), sent]).toEqual([[`${ROWS}`], []]);
});

test.each(Object.keys(ENGINES))(
  'a copier into %s that dies before its report leaves only its range to do',
  async (engine) => {
    const [source, target] = [await ENGINES.postgres(filled('postgres')), await ENGINES[engine](TABLE)];
    let [isDown, victim] = [true, undefined];
    watching((caller, call) => {
      const { loan } = (caller === 'copier' && sentBy(call).command) || {};
      victim ??= loan;
      if (isDown && loan && loan === victim) throw new Error('The copier has died');
    });
    const task = await rig.start(target, ['t'], await slowly(source));
    await expectSame(source, target);
    await expect.poll(async () => (await task.table('t').get()).fullSync.done).toBeGreaterThan(ROWS / 2);
    expect(await task.table('t').get()).toMatchObject({ status: 'full-sync' });
    await target.run("update t set v = 'earlier'");
    isDown = false;
    await rig.pass(61);
    await task.reaches('t', { ...DONE, read: ROWS, written: ROWS });
    const [again] = await target.rows("select count(*) from t where v = 'v'");
    expect(Number(again)).toBeGreaterThan(0);
    expect(Number(again)).toBeLessThan(ROWS / 2);
  },
);

/** Starts a copy whose first copier stands still before it sends `pattern` to the target, until `goOn` is called. */
async function stalledAt(engine, pattern, settings) {
  const [source, target] = [await ENGINES.postgres(`${filled('postgres')} analyze t`), await ENGINES[engine](TABLE)];
  const wire = await behindWire(target);
  let goOn;
  const released = new Promise((resolve) => (goOn = resolve));
  onTestFinished(goOn);
  let isArmed = false;
  const stalled = new Promise((resolve) =>
    watching((_, call) => {
      if (isArmed || !sentBy(call).loan) return;
      isArmed = true;
      wire.before(pattern, () => {
        resolve();
        return released;
      });
    }),
  );
  const task = await rig.start(wire, ['t'], { ...(await slowly(source)), copyConnections: 32, ...settings });
  await stalled;
  return { source, target, task, goOn };
}

const LOCK_WAITS = {
  postgres: `select 1 from pg_locks where locktype = 'advisory' and not granted
    and database = (select oid from pg_database where datname = current_database())`,
  mysql: "select 1 from information_schema.processlist where state = 'User lock' and db = database()",
};
const waitsForLock = (target) => expect.poll(() => target.rows(LOCK_WAITS[target.type])).not.toEqual([]);

test.each(Object.keys(ENGINES))(
  'a resync of %s waits for a copier that stands still before its commit',
  async (engine) => {
    const { source, target, task, goOn } = await stalledAt(engine, /[^_a-z]commit\0?$/);
    await task.pause();
    await source.run('delete from t where id > 10');
    await task.resync({ tables: ['t'], confirm: true });
    await task.start();
    await waitsForLock(target);
    goOn();
    await task.reaches('t', { ...DONE, written: 10 });
    await expectSame(source, target);
  },
);

test.each(Object.keys(ENGINES))('a copier that reaches %s only after a resync commits nothing', async (engine) => {
  const slotLock = /pg_advisory_xact_lock|get_lock/;
  const { source, target, task, goOn } = await stalledAt(engine, slotLock);
  await task.pause();
  await source.run('delete from t where id > 10');
  await task.resync({ tables: ['t'], confirm: true });
  await task.start();
  await task.reaches('t', { ...DONE, written: 10 });
  goOn();
  await rig.runtime.settle();
  await expectSame(source, target);
});

test('a copy shows the time that it has left, and goes on by range after a pause', async () => {
  const { source, target, task, goOn } = await stalledAt('postgres', /[^_a-z]commit\0?$/, { resumeFullSync: true });
  const progress = async () => (await task.table('t').get()).fullSync;
  await expect.poll(async () => (await progress()).done).toBeGreaterThan(ROWS / 2);
  expect(await progress()).toMatchObject({ total: ROWS, secondsLeft: expect.any(Number) });
  await task.pause();
  expect(await progress()).toMatchObject({ secondsLeft: null });
  await target.run("insert into t (id, v) values (-1, 'marker')");
  goOn();
  await task.start();
  await task.reaches('t', { ...DONE, read: ROWS });
  await expectSame(source, target, 'select id from t where id > 0');
  expect(await target.rows('select v from t where id = -1')).toEqual(['marker']);
});
