// Stories of related tables under the second release, judged by their source. upgrading.ts says how they run.
import { expect } from 'vitest';
import { comparing } from '../support/binlog.ts';
import { from } from '../support/replication.ts';
import { insert, range, update } from '../support/runtime.ts';
import { COMMIT, untilRead } from './stories.ts';

const BOTH = 'on delete cascade on update cascade';
/** A target's names are narrower than its source's, so that rows can be dirty. */
const schema = (width, key = (column, parent) => `, foreign key (${column}) references ${parent} (id) ${BOTH}`) => `
  create table org (id int primary key, code varchar(9) not null unique, name varchar(${width}));
  create table team (id int primary key, org int, name varchar(${width}) ${key('org', 'org')});
  create table player (id int primary key, team int ${key('team', 'team')})`;
const SOURCE = `${schema(20)};
  insert into org values (1, 'a', 'a'), (2, 'b', 'b'), (3, 'c', 'c');
  insert into team values (10, 1, 'a'), (20, 2, 'b'), (30, 3, 'c');
  insert into player values (100, 10), (200, 20), (300, 30)`;
const TARGET = schema(2);
const WITHOUT_KEYS = schema(2, () => '');
const TABLES = ['org', 'team', 'player'];
const WIDEN = 'alter table org alter name type text; alter table team alter name type text';

/** Starts a task on the source's log. Its tables go by their bare names. */
async function follow({ start }, source, target, tables, settings) {
  const named = (name) => (source.type === 'postgres' ? `public.${name}` : name);
  const task = comparing(await start(target, tables.map(named), { ...from(source), ...settings }), source, target);
  return {
    ...task,
    table: (name) => task.table(named(name)),
    reaches: (name, expected) => task.reaches(named(name), expected),
    counts: (counters) => expect.poll(task.get).toMatchObject({ counters }),
    isCalm: () => expect.poll(task.states).toEqual([]),
    async isExact() {
      await task.done(task.catchUp());
      await expect.poll(task.states).toEqual([]);
      await task.equals(tables);
    },
  };
}

async function copied(world, source, target, tables = TABLES, settings = {}) {
  const task = await follow(world, source, target, tables, settings);
  await task.isCalm();
  return task;
}

/** Written twice, the transaction would move the new org 1 too, and double the keyless row. */
export const loggedIntent = (engine, isDelivered) =>
  async function* (world) {
    const visits = 'create table visit (org int, n int, foreign key (org) references org (id) on update cascade)';
    const source = await world[engine](`${SOURCE}; ${visits}`);
    if (engine === 'postgres') await source.run('alter table visit replica identity full');
    const target = await world.wire(await world[engine](`${TARGET}; ${visits}`));
    const task = await copied(world, source, target, [...TABLES, 'visit']);
    yield 'stall';
    const stalled = target.stallAt(COMMIT, { isDelivered });
    await source.run(`begin; update org set id = 9 where id = 1; insert into org values (1, 'n', 'n');
      insert into team values (11, 1, 'n'), (12, 2, 'too long'); insert into visit values (1, 1);
      delete from org where id = 3; commit`);
    await stalled;
    await expect.poll(() => target.rows('select count(*) from visit')).toEqual([isDelivered ? '1' : '0']);
    yield 'queue';
    await source.run('update org set id = 8 where id = 1');
    yield 'new';
    await task.done(task.catchUp());
    expect(await task.causes()).toEqual({ 12: 'too-long' });
    await source.run("update team set name = 'ok' where id = 12");
    await task.isExact();
  };

export async function* repairInProgress(world) {
  const source = await world.postgres(SOURCE);
  const target = await world.wire(await world.postgres(TARGET));
  const task = await copied(world, source, target);
  await target.run(`delete from player where id = 100; insert into player values (400, 30);
    update org set name = 'x' where id = 2`);
  yield 'stall';
  const stalled = target.stallAt(/\bdelete from\b/i);
  const repairing = await task.verify({ repair: true, confirm: true });
  await stalled;
  yield 'new';
  expect(await task.wait(repairing)).toMatchObject({
    status: 'done',
    result: { missing: 1, extra: 1, different: 1, repaired: 3 },
  });
  await task.isExact();
}

export async function* pendingCatchUp(world) {
  const [source, target] = [await world.postgres(SOURCE), await world.postgres(TARGET)];
  const task = await copied(world, source, target);
  await task.table('org').pause();
  await task.reaches('org', { status: 'paused' });
  await source.run('update org set id = 9 where id = 1');
  const held = await task.catchUp();
  await task.reaches('team', { held: 1 });
  yield 'queue';
  await source.run('delete from org where id = 2');
  const queued = await task.catchUp();
  await untilRead(source);
  yield 'down';
  await source.run("insert into org values (1, 'n', 'n')");
  yield 'new';
  await task.reaches('org', { held: 3 });
  for (const { id } of [held, queued]) expect(await task.operation(id)).toMatchObject({ status: 'running' });
  await task.table('org').start();
  for (const operation of [held, queued]) expect(await task.wait(operation)).toMatchObject({ status: 'done' });
  expect(await target.rows('select * from team order by id')).toEqual(['10|9|a', '30|3|c']);
  await task.isExact();
}

const rootsOf = async (task) => (await task.dirtyRows()).filter(({ cause }) => cause === 'too-long');
const retryRoots = async (task) => task.done(task.retry({ ids: (await rootsOf(task)).map(({ id }) => id) }));

export async function* waitingRows(world) {
  const [source, target] = [await world.postgres(SOURCE), await world.postgres(TARGET)];
  const task = await copied(world, source, target);
  await source.run(`insert into org values (4, 'd', 'too long'); insert into team values (40, 4, 'd');
    insert into player values (400, 40); update player set team = 40 where id = 100`);
  await task.counts({ dirty: 4 });
  const causes = await task.causes();
  yield 'new';
  await task.done(task.catchUp());
  expect(await task.causes()).toEqual(causes);
  await target.run(WIDEN);
  await retryRoots(task);
  await task.isExact();
}

/** That release left the row under its old key, where it holds the unique code that the new one needs. */
export const dirtyKeyChange = (engine, fate) =>
  async function* (world) {
    const [source, target] = [await world[engine](SOURCE), await world.postgres(TARGET)];
    const task = await copied(world, source, target);
    await source.run(`update org set id = 9, name = 'too long' where id = 1;
      insert into team values (90, 9, 'n'); insert into player values (900, 90)`);
    await expect.poll(task.causes).toMatchObject({ 9: 'too-long', 90: 'foreign-key', 900: 'foreign-key' });
    expect(await target.rows('select id from org order by id')).toEqual(['1', '2', '3']);
    yield 'new';
    await task.done(task.catchUp());
    expect(await task.causes()).toMatchObject({ 9: 'too-long' });
    expect(await target.rows('select id from player where id = 100')).toEqual(['100']);
    if (fate === 'superseded') await source.run("update org set name = 'ok' where id = 9");
    else await target.run(WIDEN).then(() => retryRoots(task));
    await task.isExact();
  };

/** That release asked the source at each retry. Written as they stand, one row would be extra and one have a stale parent. */
export async function* cascadedDirtyRows(world) {
  const [source, target] = [await world.mysql(SOURCE), await world.postgres(WITHOUT_KEYS)];
  const task = await copied(world, source, target);
  await source.run("insert into team values (11, 1, 'too long'), (21, 2, 'too long')");
  await task.counts({ dirty: 2 });
  await source.run('delete from org where id = 1; update org set id = 9 where id = 2');
  await task.done(task.catchUp());
  yield 'new';
  await target.run(WIDEN);
  await task.done(task.retry({ all: true }));
  await task.isExact();
}

const NODES = `create table node (id int primary key, up int, label varchar(20),
  foreign key (up) references node (id) on delete cascade)`;
const LABELS = { 1: 'first-page', 8000: 'later-page' };
/** Each odd row refers to the row after it. */
const NODE_ROWS = range(9000, (id) => `(${id}, ${id % 2 ? id + 1 : null}, '${LABELS[id] ?? ''}')`).reverse();

/** Matches the last of these texts, once the others have been sent in their order. */
const inTurn = (texts) => ({
  test(sent) {
    if (sent.includes(texts[0])) texts.shift();
    return texts.length === 0;
  },
});

/** That release wrote such a table twice: its `seed` without the references, and then its `copy`. */
export const cutOffSync = (engine, stage) =>
  async function* (world) {
    const source = await world[engine](`${NODES}; insert into node values ${NODE_ROWS}`);
    const target = await world.wire(await world.postgres(NODES));
    yield 'stall';
    const pass = Object.values(LABELS);
    const stalled = target.stallAt(inTurn(stage === 'seed' ? pass : [...pass, ...pass]));
    const task = await follow(world, source, target, ['node']);
    await stalled;
    const seeded = stage === 'seed' ? 5 : 8999;
    expect(await target.rows(`select up from node where id = ${seeded}`)).toEqual(['NULL']);
    await task.reaches('node', { status: 'full-sync', written: stage === 'seed' ? 0 : 2000 });
    const seededKeys = () => world.objects().filter((text) => text.startsWith('{"format":2,"document":{"keys":'));
    if (engine === 'mysql') expect(seededKeys()).not.toEqual([]);
    yield 'queue';
    await source.run(`delete from node where id in (2, ${seeded + 1}); update node set up = 4 where id = 7`);
    yield 'new';
    await task.isExact();
    if (stage === 'copy') expect(seededKeys()).toEqual([]);
  };

/** Each held cascade would reach a team that the source made only after it. */
export async function* heldBehindCopy(world) {
  const [source, target] = [await world.mysql(SOURCE), await world.postgres(WITHOUT_KEYS)];
  const task = await copied(world, source, target);
  await task.table('org').pause();
  await task.reaches('org', { status: 'paused' });
  await source.run(`update org set id = 9 where id = 1; delete from org where id = 2;
    insert into org values (1, 'm', 'm'), (2, 'n', 'n');
    insert into team values (11, 1, 'm'), (21, 2, 'n'); insert into player values (110, 11), (210, 21)`);
  await task.reaches('player', { held: 2 });
  await task.done(task.resync({ tables: ['team', 'player'], confirm: true }));
  await task.reaches('team', { status: 'incremental', held: 0 });
  expect(await target.rows('select id, org from team order by id')).toEqual(['10|9', '11|1', '21|2', '30|3']);
  yield 'new';
  await task.table('org').start();
  await task.isExact();
}

/** That release kept these tables apart and made no cascades, so their held and queued changes now meet in one lane. */
export async function* pushedCascades(world) {
  const [source, target] = [await world.mysql(SOURCE), await world.postgres(WITHOUT_KEYS)];
  const task = await copied(world, source, target, TABLES, from(source, 'push'));
  await task.table('org').pause();
  await task.reaches('org', { status: 'paused' });
  await source.run("update org set id = 9 where id = 1; insert into team values (21, 2, 'n')");
  await task.send([update('org', { id: 9, code: 'a', name: 'a' }, { id: 1 })]);
  await task.send([insert('team', { id: 21, org: 2, name: 'n' })]);
  await task.reaches('team', { written: 4 });
  yield 'queue';
  await source.run('insert into player values (210, 21); delete from org where id = 2');
  await task.send([insert('player', { id: 210, team: 21 })]);
  await task.send([{ table: 'org', op: 'delete', row: { id: 2 } }]);
  yield 'new';
  await task.table('org').start();
  await task.isExact();
}

export async function* ownTrigger(world) {
  const source = await world.postgres(SOURCE);
  const target = await world.postgres(`${TARGET}; create table seen (org int);
    create function note() returns trigger language plpgsql as $$ begin insert into seen values (new.id); return new; end $$;
    create trigger audit after insert on org for each row execute function note()`);
  const task = await copied(world, source, target);
  yield 'queue';
  await source.run("insert into org values (4, 'd', 'd')");
  yield 'new';
  await task.reaches('org', { held: 1, error: expect.stringContaining('ENABLE ALWAYS TRIGGER') });
  await target.run('alter table org enable always trigger audit');
  await task.table('org').start();
  await task.isExact();
  expect(await target.rows('select org from seen order by org')).toEqual(['1', '2', '3', '4']);
}

/** `goesOnBy` is an operator's `start`, or the next timed `attempt`. */
export const withoutTheRight = (goesOnBy) =>
  async function* (world) {
    const role = `writer_${goesOnBy}`;
    const source = await world.postgres(SOURCE);
    const owned = await world.postgres(`create role ${role} login password 'secret'; ${TARGET};
      grant all on all tables in schema public to ${role}`);
    const target = { ...owned, url: owned.url.replace('postgres@', `${role}:secret@`) };
    const retry = { enabled: goesOnBy === 'attempt', intervalMinutes: 10 };
    const task = await copied(world, source, target, TABLES, { retry });
    yield 'queue';
    await source.run("update org set id = 9 where id = 1; insert into org values (1, 'n', 'n')");
    await untilRead(source);
    yield 'new';
    await source.run('delete from org where id = 2');
    const grant = `GRANT SET ON PARAMETER session_replication_role TO "?${role}"?;`;
    const status = goesOnBy === 'attempt' ? 'retrying' : 'aborted';
    await task.reaches('org', { status, error: expect.stringMatching(grant) });
    await task.counts({ held: 6, dirty: 0 });
    expect(await target.rows('select id from org order by id')).toEqual(['1', '2', '3']);
    const { error } = await task.table('org').get();
    await target.run(error.match(grant)[0]);
    await (goesOnBy === 'attempt' ? world.pass(601) : task.start());
    await task.isExact();
  };
