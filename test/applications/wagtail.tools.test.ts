import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { startMysql, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { SEARCH_TABLE, tablesOf, wagtailOn } from '../support/wagtail/site.ts';

const rig = embeddedRuntime();
const mysql = databasesOn(() => startMysql('8.4', ['sync-binlog=0', 'innodb-flush-log-at-trx-commit=0']));
const postgres = databasesOn(() => startPostgres(['fsync=off']));

/** What a database has, by PostgreSQL's own catalog, and without the names of constraints and indexes. */
const STRUCTURE = `select what from (
    select table_name::text, concat_ws(' ', table_name || '.' || column_name, udt_name, character_maximum_length,
      case is_nullable when 'NO' then 'not null' end, identity_generation, column_default)
    from information_schema.columns where table_schema = 'public'
    union select conrelid::regclass::text, conrelid::regclass || ' ' || replace(pg_get_constraintdef(oid), ' DEFERRABLE INITIALLY DEFERRED', '')
    from pg_constraint where connamespace = 'public'::regnamespace and contype in ('p', 'f', 'c')
    union select tablename::text, tablename || regexp_replace(indexdef, '^CREATE( UNIQUE)? .* USING', '\\1')
    from pg_indexes where schemaname = 'public'
  ) found (name, what) where name <> '${SEARCH_TABLE}' order by 1`;

/** Whatever the migrations make in both engines is in the created tables, which have nothing else. */
async function expectAlike(createdIn, migratedIn) {
  const [created, own] = [await createdIn.rows(STRUCTURE), await migratedIn.rows(STRUCTURE)];
  const unsigned = /\b(action_flag|depth|numchild|file_size|focal_point_(x|y|width|height))\b/;
  // MySQL needs no index for a foreign key whose column leads another.
  const leadsAnother = (index) =>
    created.some((one) => one.replace(' UNIQUE', '').startsWith(index.replace(/\)$/, ', ')));
  const isPostgresOnly = (one) => /_pattern_ops| WHERE /.test(one) || (/ btree /.test(one) && leadsAnother(one));
  // An unsigned integer gets the next wider type.
  const alike = (found) =>
    found
      .map((one) => (unsigned.test(one) ? one.replace(/ (int\d|numeric)\b/, '').replace('(0)::numeric', '0') : one))
      .sort();
  expect(created.length).toBeGreaterThan(600);
  expect(alike(created)).toEqual(alike(own.filter((one) => created.includes(one) || !isPostgresOnly(one))));
}

/** An editor publishes, rewrites and deletes pages until `work` is done. */
async function whileEditing(site, work) {
  let isDone = false;
  const editing = async () => {
    for (let count = 1; !isDone || count <= 3; count++) {
      await site.addPage(`page-${count}`, `Seite ${count} 😀`);
      await site.editPage('about', `About us, take ${count}`);
      if (count % 2 === 0) await site.deletePage(`page-${count - 1}`);
      await sleep(1500);
    }
  };
  await Promise.all([editing(), work().finally(() => (isDone = true))]);
}

const blockingFor = async (task) => (await allItems(task.schema)).filter(({ blocking }) => blocking);

async function cutOver(task) {
  expect((await task.done(task.cutover())).result).toMatchObject({ ready: true, problems: [] });
  expect(await blockingFor(task)).toEqual([]);
  await task.pause();
}

async function expectToWork(site) {
  await site.manage('migrate', '--check');
  await site.manage('check', '--database', 'default');
  await site.manage('update_index');
  await site.logIn('ann');
  expect([await site.addUser('bob'), await site.addUser('ann')]).toEqual(['added', 'refused']);
  await site.addPage('moved', 'We have moved');
  await site.editPage('about', 'About the new us');
  await site.deletePage('page-2');
  expect(await site.get('/moved/')).toMatchObject({ status: 200, text: expect.stringContaining('We have moved') });
  expect((await site.get('/about/')).text).toContain('About the new us');
  expect((await site.get('/search/?query=moved')).text).toContain('We have moved');
  expect((await site.get('/page-2/')).status).toBe(404);
  for (const path of ['/admin/', '/admin/pages/3/', '/admin/reports/site-history/', '/admin/users/'])
    expect([path, (await site.get(path)).status]).toEqual([path, 200]);
}

test('Wagtail moves from MySQL under writes, into created tables and into those of its migrations', {
  timeout: 400_000,
}, async () => {
  const [source, empty, migrated] = await Promise.all([mysql(), postgres(), postgres()]);
  const [old, onCreated, onMigrated] = await Promise.all([source, empty, migrated].map(wagtailOn));
  await Promise.all([old.manage('migrate'), onMigrated.manage('migrate')]);
  await old.addUser('ann');
  await old.logIn('ann');
  await old.addPage('about', 'About us');

  const creating = await rig.define(empty, await tablesOf(source, { areCreated: true }), from(source));
  const filling = await rig.define(migrated, await tablesOf(source, { areCreated: false }), from(source));
  await whileEditing(old, async () => {
    await creating.start();
    await filling.start({ confirm: true });
    for (const task of [creating, filling]) expect((await task.done(task.catchUp())).status).toBe('done');
  });
  // Django leaves a JSON column's default behind in MySQL, and drops it in PostgreSQL.
  const blocking = await blockingFor(filling);
  expect(blocking).toMatchObject([{ kind: 'default', name: 'dismissibles' }]);
  await migrated.run(blocking[0].sql);
  await Promise.all([creating, filling].map(cutOver));

  const rows = await old.rows();
  expect(rows.wagtailcore_revision.length).toBeGreaterThan(5);
  expect(await onCreated.rows()).toEqual(rows);
  expect(await onMigrated.rows()).toEqual(rows);

  await expectAlike(empty, migrated);

  await onCreated.manage('migrate', 'wagtailsearch', 'zero', '--fake');
  await onCreated.manage('migrate', 'wagtailsearch');
  await Promise.all([onCreated, onMigrated].map(expectToWork));
});
