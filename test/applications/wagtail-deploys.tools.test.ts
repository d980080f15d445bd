import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';
import { startMysql, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { wagtailOn } from '../support/wagtail/site.ts';

const rig = embeddedRuntime();
const mysql = databasesOn(() => startMysql('8.4', ['sync-binlog=0', 'innodb-flush-log-at-trx-commit=0']));
const postgres = databasesOn(() => startPostgres(['fsync=off']));

/** Without the names of constraints and indexes, or the order of columns. PostgreSQL moves the casts of a condition that it has printed and read again. */
const STRUCTURE = `select concat_ws(' ', table_name || '.' || column_name, udt_name, character_maximum_length, collation_name,
      case is_nullable when 'NO' then 'not null' end, identity_generation, column_default)
    from information_schema.columns where table_schema = 'public'
  union all select conrelid::regclass || ' ' || pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace
  union all select tablename || regexp_replace(indexdef, '^CREATE( UNIQUE)? .* USING|::text(\\[\\])?|[()]', '\\1', 'g') from pg_indexes where schemaname = 'public'`;

/** Has PostgreSQL spell a value of one of MySQL's types as MySQL does. */
const AS_MYSQL = {
  tinyint: (column) => `${column}::int`,
  datetime: (column) => `to_char(${column}, 'YYYY-MM-DD HH24:MI:SS.US')`,
};

/** Answers a reader of the source's tables and columns, in either database. */
async function rowReader(source) {
  const schema = source.type === 'mysql' ? 'database()' : "'public'";
  const found = await source.rows(
    `select table_name, column_name, data_type from information_schema.columns where table_schema = ${schema}`,
  );
  const tables = groupBy(found, (one) => one.split('|')[0]);
  return async (database) => {
    const spelt = ([, name, type]) => {
      if (database.type === 'mysql') return `\`${name}\``;
      return AS_MYSQL[type]?.(`"${name}"`) ?? `"${name}"`;
    };
    const rows = [];
    for (const [table, columns] of tables) {
      const sql = `select ${columns.map((one) => spelt(one.split('|')))} from ${table}`;
      rows.push(...(await database.rows(sql).catch((error) => [error.message])).map((row) => `${table} ${row}`));
    }
    return rows;
  };
}

/** What only one side has, counting repeats. */
function differences(ofSource, ofTarget) {
  const counts = new Map();
  for (const one of ofSource) counts.set(one, (counts.get(one) ?? 0) + 1);
  for (const one of ofTarget) counts.set(one, (counts.get(one) ?? 0) - 1);
  return [...counts].flatMap(([one, count]) => (count ? `${count > 0 ? 'source' : 'target'} only: ${one}` : []));
}

const troublesOf = async (task) =>
  (await allItems(task.tables))
    .filter(({ status, counters, drift, error }) => status !== 'incremental' || counters.dirty || drift || error)
    .map(({ source, status, counters, drift, error }) =>
      JSON.stringify([source, status, counters.dirty, drift, error]),
    );

/**
 * The clock is moved meanwhile, since the source is looked at once a minute. Following the deploy takes 20 seconds of the
 * test's own thread, and ten times that where other suites have the cores.
 */
const expectNone = (read) =>
  expect.poll(() => rig.pass(21).then(read), { timeout: 480_000, interval: 1000 }).toEqual([]);

async function during(work, ...chores) {
  let isDone = false;
  const repeating = async (chore) => {
    for (let count = 1; !isDone; count++) await chore(count);
  };
  await Promise.all([work().finally(() => (isDone = true)), ...chores.map(repeating)]);
}

/** Runs the remaining migrations, and then uses the site. */
async function deploy(site) {
  let count = 0;
  while (await site.migrateNext()) count++;
  expect(count).toBeGreaterThan(100);
  await site.manage('migrate');
  await site.addUser('ann');
  await site.logIn('ann');
  await site.addPage('about', 'About us');
  await site.editPage('about', 'About the new us');
}

async function explain(task, error) {
  const lines = (await allItems(task.logs)).filter(
    ({ level, message }) => level !== 'INFO' && !message.endsWith('(applied)'),
  );
  console.error(lines.map(({ at, table, message }) => `${at} ${table ?? ''} ${message}`).join('\n'));
  console.error((await task.dirtyRows()).slice(0, 10));
  throw error;
}

async function expectToFollow(source, schemaChanges, structureIn = async (_database) => []) {
  const [target, site] = await Promise.all([postgres(), wagtailOn(source)]);
  await site.migrateNext();
  const task = await rig.start(target, ['*'], { ...from(source), schemaChanges });

  async function write(count) {
    await source.run(`update wagtailcore_page set seo_title = 'Take ${count}' where id = 1`);
    await sleep(100);
  }
  async function passTime() {
    await sleep(2000);
    await rig.pass(21);
    expect(await task.get()).toMatchObject({ status: 'running', error: null });
  }
  async function follow() {
    await expectNone(() => troublesOf(task));
    await during(() => deploy(site), write, passTime);

    const rowsIn = await rowReader(source);
    const [rows, structure] = [await rowsIn(source), await structureIn(source)];
    expect(rows.filter((row) => row.startsWith('wagtailcore_revision ')).length).toBeGreaterThan(50);
    await expectNone(async () => [
      ...(await troublesOf(task)),
      ...differences(structure, await structureIn(target)),
      ...differences(rows, await rowsIn(target)),
    ]);
    // An abort that has come and gone would have called an operator too. Lag comes from moving the clock.
    await rig.pass(180);
    expect((await allItems(task.alerts)).filter(({ kind }) => !['schema-changed', 'lagging'].includes(kind))).toEqual(
      [],
    );
  }
  await follow().catch((error) => explain(task, error));
}

test("mirror follows Wagtail's migrations in PostgreSQL to the same rows and structure", {
  timeout: 900_000,
}, async () => {
  await expectToFollow(await postgres(), 'mirror', (database) => database.rows(STRUCTURE));
});

test("apply follows Wagtail's migrations from MySQL to the same rows", { timeout: 900_000 }, async () => {
  await expectToFollow(await mysql(), 'apply');
});
