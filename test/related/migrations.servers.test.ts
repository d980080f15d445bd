// Random migrations between random writes, with no operator. The source is the judge.
import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { chunks } from '../../lib/general/collections.ts';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { seeded } from '../simulation/random.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';
import { migrator, randomWrite, structureOf, tablesOf } from './random-migrations.ts';

// SEEDS=12 replays one source's statements, and SEEDS=3,10-199 runs several.
const SEEDS = (process.env.SEEDS ?? '0-7').split(',').flatMap((span) => {
  const [first, last = first] = span.split('-').map(Number);
  return range(last - first + 1, (number) => first + number - 1);
});
const AT_ONCE = 8;
const DEPLOYS = 3;
const MIGRATIONS = 8;
/** By the runtime's clock, for a deploy to be followed. */
const MINUTES = 10;

const rig = embeddedRuntime();
const servers = { postgres: databasesOn(startPostgres), mysql: databasesOn(startMariadb) };

const KINDS = ['mirror', 'apply'].flatMap((policy) =>
  ['postgres', 'mysql'].flatMap((source) => ['postgres', 'mysql'].map((target) => ({ policy, source, target }))),
);

const bare = (name) => name.split('.').at(-1);
const lacking = (lines, others) => {
  const left = [...others];
  return lines.filter((line) => !left.includes(line) || !left.splice(left.indexOf(line), 1));
};
const differing = (what, source, target) => [
  ...lacking(source, target).map((line) => `${what}: only the source has ${line}`),
  ...lacking(target, source).map((line) => `${what}: only the target has ${line}`),
];

async function setUp(seed) {
  const [random, kind] = [seeded(seed), KINDS[seed % KINDS.length]];
  const [source, target] = [await servers[kind.source](''), await servers[kind.target]('')];
  const { createTable, migration } = migrator(random, source, kind.source);
  const story = [];
  let tables = [];

  const run = (sql) =>
    source.run(sql).then(
      () => story.push(sql),
      () => 0,
    );

  async function migrate(statements) {
    // Where the rows could not be made to fit, MariaDB would turn NULL into a zero that breaks its own foreign key.
    for (const sql of statements) if (!(await run(sql))) return false;
    tables = await tablesOf(source, kind.source);
    return statements.length > 0;
  }

  async function write(count, options) {
    for (let left = count; left > 0; left--) await run(randomWrite(random, tables, options));
  }

  while (tables.length < 3) await migrate(createTable(tables));
  await write(80, { insertOdds: 1 });
  const task = await rig.start(target, ['*'], { ...from(source), schemaChanges: kind.policy });
  story.push('-- started');

  async function deploy() {
    for (let made = 0; made < MIGRATIONS; ) {
      if (!(await migrate(await migration(tables)))) continue;
      made++;
      await write(random.pick([0, 3, 12]));
      if (random.chance(0.3)) await sleep(random.below(1200));
    }
  }

  async function faults() {
    const followed = await allItems(task.tables);
    const found = differing(
      'tables',
      tables.map(({ name }) => name),
      followed.map((one) => bare(one.source)),
    );
    for (const { source, status, lagSeconds, drift, error } of followed)
      if (status !== 'incremental' || lagSeconds !== 0 || drift || error)
        found.push(`unsettled: ${JSON.stringify({ source, status, lagSeconds, drift, error })}`);
    for (const { table, op, row, message } of await allItems(task.dirty))
      found.push(`dirty: ${JSON.stringify({ table, op, row, message })}`);
    for (const { name, columns } of tables) {
      // With `apply`, a dropped table's target stays, and may have the name that a renamed one wants.
      const kept = kind.policy === 'apply' && followed.find((one) => bare(one.source) === name)?.target;
      const select = `select ${['id', ...columns.map((one) => one.name)]} from`;
      const copy = await target.rows(`${select} ${kept || name}`).catch((error) => error);
      if (copy instanceof Error) found.push(`${name}: ${copy.message}`);
      else found.push(...differing(`${select} ${name}`, await source.rows(`${select} ${name}`), copy).slice(0, 40));
    }
    if (kind.policy === 'mirror' && kind.source === kind.target) {
      // PostgreSQL cannot describe an index that is being dropped just then.
      const copy = await structureOf(target, kind.target).catch(({ message }) => [message]);
      found.push(...differing('structure', await structureOf(source, kind.source), copy));
    }
    return found;
  }

  async function report(found) {
    const log = (await allItems(task.logs)).reverse().map(({ table, message }) => `-- ${table ?? ''} ${message}`);
    await task.pause().catch(() => {});
    for (const { source, target, counters } of await allItems(task.tables))
      log.push(`-- ${source} to ${target} ${JSON.stringify(counters)}`);
    const title = `SEEDS=${seed} ${JSON.stringify(kind)}`;
    console.log([`==== ${title}`, ...story, ...log, ...found].join('\n'));
    expect.soft(found.slice(0, 5), title).toEqual([]);
  }

  return { deploy, faults, report, story };
}

/** Answers the runs that came to equal their sources. */
async function settled(runs) {
  let open = runs.map((run) => ({ run }));
  for (let minute = 0; minute < MINUTES && open.length > 0; minute++) {
    await rig.pass(60);
    await sleep(1000);
    await rig.runtime.settle();
    for (const one of open) one.found = await one.run.faults();
    open = open.filter(({ found }) => found.length > 0);
  }
  for (const { run, found } of open) await run.report(found);
  for (const { story } of runs) story.push('-- equal');
  return runs.filter((run) => !open.some((one) => one.run === run));
}

const groups = chunks(SEEDS, AT_ONCE).map((seeds) => [seeds]);

test.each(groups)('seeds %j: the target follows each deploy', { timeout: 400_000 }, async (seeds) => {
  let runs = [];
  for (const seed of seeds) runs.push(await setUp(seed));
  for (let deploy = 0; deploy < DEPLOYS; deploy++) {
    // A look at the catalogs falls somewhere within the deploy.
    const looking = sleep(seeded(seeds[0] + deploy).below(2000)).then(() => rig.pass(60));
    await Promise.all([looking, ...runs.map((run) => run.deploy())]);
    runs = await settled(runs);
  }
});

async function following(ddl, engine) {
  const [source, target] = [await servers.postgres(ddl), await servers[engine]('')];
  const task = await rig.start(target, ['*'], { ...from(source), schemaChanges: 'apply' });
  await task.reaches('public.t', { status: 'incremental' });
  return { source, target, task };
}

/** Opens a transaction that has read `t`, and answers how to end it. */
async function longReader({ type, url }) {
  const client = type === 'mysql' ? await mysql.createConnection(url) : new pg.Client(url);
  if (type === 'postgres') await client.connect();
  onTestFinished(() => client.end());
  for (const sql of ['begin', 'select * from t']) await client.query(sql);
  return () => client.query('commit');
}

test.each(['postgres', 'mysql'])('a lock at a %s target holds one table, and no reader for long', async (engine) => {
  const { source, target, task } = await following(
    'create table t (id int primary key); create table other (id int primary key); insert into t values (1)',
    engine,
  );
  const release = await longReader(target);
  await source.run('alter table t add v int; insert into t values (2, 2); insert into other values (1)');

  let longestMs = 0;
  async function errorAfterReading() {
    const began = performance.now();
    expect(await target.rows('select id from t')).toEqual(['1']);
    longestMs = Math.max(longestMs, performance.now() - began);
    return (await task.table('public.t').get()).error ?? '';
  }
  await expect.poll(errorAfterReading).toMatch(/A lock at the target keeps back alter table .*t\W* add .*\bv\b/is);
  expect(longestMs).toBeLessThan(6000);
  await source.run('insert into other values (2); delete from t where id = 1');
  await expect.poll(() => target.rows('select id from other order by id')).toEqual(['1', '2']);
  await task.reaches('public.t', { held: 2, dirty: 0 });

  await release();
  await rig.pass(130);
  await expect.poll(() => target.rows('select * from t')).toEqual(['2|2']);
  await task.reaches('public.t', { status: 'incremental', held: 0, dirty: 0, error: null });
});

test("a statement that outlasts the writer's turn loses none of the changes that called for it", async () => {
  const { source, target } = await following(
    "create type state as enum ('a'); create table t (id int primary key, state state); insert into t values (1, 'a')",
    'postgres',
  );
  await target.run(`create function slow() returns event_trigger language plpgsql as 'begin perform pg_sleep(5.2); end';
    create event trigger slow on ddl_command_end when tag in ('ALTER TYPE') execute function slow()`);
  await source.run("alter type state rename value 'a' to 'b'; delete from t; insert into t values (2, 'b')");
  await expect.poll(() => target.rows('select * from t')).toEqual(['2|b']);
});
