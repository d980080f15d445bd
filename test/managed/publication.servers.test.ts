import { describe, expect, test } from 'vitest';
import { POSTGRES_SERVERS } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { expectEqual, from, T } from '../support/replication.ts';
import { embeddedRuntime, refusal } from '../support/runtime.ts';

const rig = embeddedRuntime();

const DDL = `create table t (id int primary key, v int); insert into t values (1, 1); create table other (id int primary key);
  create table parts (id int primary key) partition by range (id); create table low partition of parts default;`;
const NAME = `Their "own" 'one'`;
const THEIRS = `"${NAME.replaceAll('"', '""')}"`;

describe.each(POSTGRES_SERVERS)('%s', (version, start) => {
  const postgres = databasesOn(start);
  let count = 0;

  /** Its login can only read. */
  async function reading(publishing, tables, ddl = DDL) {
    const user = `reader${++count}`;
    const source = await postgres(`${ddl} ${publishing}; create role ${user} login replication password 'p';
      grant select on all tables in schema public to ${user}; alter default privileges grant select on tables to ${user}`);
    const url = Object.assign(new URL(source.url), { username: user, password: 'p' }).href;
    const target = await postgres();
    const settings = { source: { ...from({ url }).source, publication: NAME } };
    return { source, target, task: await rig.define(target, tables, settings) };
  }

  test('a publication of all tables is followed, with later tables, and outlives the task', async () => {
    const { source, target, task } = await reading(
      `create publication ${THEIRS} for all tables with (publish_via_partition_root)`,
      [{ source: 'public.*', except: ['other'] }],
    );
    await task.start();
    await source.run(
      'update t set v = 2; insert into parts values (1); insert into other values (1); create table later (id int primary key); insert into later values (1)',
    );
    expect((await task.done(task.cutover({ finish: true }))).result).toMatchObject({ problems: [], finished: true });
    for (const table of ['t', 'parts', 'later']) await expectEqual(source, target, table);
    expect(await source.rows('select pubname from pg_publication')).toEqual([NAME]);
    expect(await source.rows('select 1 from pg_replication_slots where database = current_database()')).toEqual([]);
  });

  test.each([
    ['for table other', T, /lacks public\.t/],
    ['for table t where (id > 0)', T, /only some rows/],
    ['for table t (id)', T, /only some columns/],
    ["for table t with (publish = 'insert')", T, /kinds of change/],
    ['for table parts', 'public.parts', /as its partitions'/],
  ])('one that is made %s is refused, with the statement that mends it', async (publishing, table, problem) => {
    const { source, task } = await reading(`create publication ${THEIRS} ${publishing}`, [table]);
    const { problems } = await refusal(task.start());
    expect(problems).toEqual([expect.stringMatching(problem)]);
    await source.run(problems[0].split('Run: ')[1]);
    expect((await task.start()).status).toBe('running');
  });

  test.each([
    ['gets a filter', 'set table t where (id > 5)', { status: 'aborted' }],
    ['is taken out', 'drop table t', { status: 'aborted' }],
    ['is taken out and put back', `drop table t; alter publication ${THEIRS} add table t`, { status: 'aborted' }],
    [
      'loses its deletes for a moment',
      `set (publish = 'insert'); commit; delete from t; commit; alter publication ${THEIRS} set (publish = 'insert, update, delete, truncate')`,
      { health: 'attention' },
    ],
  ])('a table that %s is not left green', async (_, altering, expected) => {
    const { source, task } = await reading(`create publication ${THEIRS} for table t`, [T]);
    await task.start();
    await task.done(task.catchUp());
    await source.run(`alter publication ${THEIRS} ${altering}`);
    await expect.poll(() => rig.pass(61).then(task.table(T).get)).toMatchObject(expected);
  });

  test('another publication needs a new slot, and so a confirmation', async () => {
    const { task } = await reading(`create publication ${THEIRS} for table t; create publication second for table t`, [
      T,
    ]);
    await task.start();
    await task.pause();
    const changed = { ...task.definition, source: { ...task.definition.source, publication: 'second' } };
    expect((await refusal(task.put(changed))).message).toMatch(/new replication slot/);
    await task.put(changed, { confirm: true });
    expect((await refusal(task.start())).message).toMatch(/Resync/);
  });

  if (version.includes('18'))
    test('one that leaves out generated columns is refused', async () => {
      const ddl = 'create table t (id int primary key, twice int generated always as (id * 2) stored);';
      const { task } = await reading(`create publication ${THEIRS} for table t`, [T], ddl);
      expect((await refusal(task.start())).message).toMatch(/publish_generated_columns = stored/);
    });
});
