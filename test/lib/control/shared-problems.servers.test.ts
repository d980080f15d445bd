import { expect, test } from 'vitest';
import { passagesOf } from '../../../client/remedies.ts';
import { MYSQL_SERVERS, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, range, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const engines = MYSQL_SERVERS.slice(0, 2).map(([name, start]) => [name, databasesOn(start)]);

const tables = (prefix, columns = 'id int primary key') =>
  range(12, (n) => `create table ${prefix}${n} (${columns});`).join('');
const as = (database, user) => ({ ...database, url: database.url.replace(/\/\/\w+@/, `//${user}:pw@`) });

/** Runs the one statement that the problem gives. */
async function mend(database, problem) {
  const statements = passagesOf(problem).filter(({ kind }) => kind === 'statement');
  expect(statements, problem).toHaveLength(1);
  await database.run(statements[0].text);
}

async function doctorOn(task) {
  const { id } = await rig.client.beginCheckup();
  const check = async () => (await rig.client.checkup(id)).checks.find(({ name }) => name === `task ${task.id}`);
  await expect.poll(async () => (await check()).status).not.toBe('pending');
  return check();
}

test('PostgreSQL: a start, a plan, the doctor and the notices give each problem once, with one statement', async () => {
  const ddl = `${tables('t')} ${tables('bag', 'n int')} create table "it's $$ odd" (n int);`;
  const source = await postgres(`create role reader login replication password 'pw'; ${ddl}
    do $$ begin execute format('grant create on database %I to reader', current_database()); end $$`);
  const target = await postgres(
    `create role writer login password 'pw'; grant create on schema public to writer; ${ddl}`,
  );
  const task = await rig.define(as(target, 'writer'), ['public.*'], from(as(source, 'reader')));

  const { problems } = await refusal(task.start());
  expect(problems).toEqual([
    expect.stringMatching(/^The target user lacks privileges on 25 tables/),
    expect.stringMatching(/^The replica identity of 13 tables/),
    expect.stringMatching(/^The source user cannot read 25 tables/),
    expect.stringMatching(/^Only their owner can publish 25 tables.*add them to the "except" of "public\.\*"\.$/),
  ]);
  const plan = await task.plan(task.definition);
  expect([plan.problems, plan.tables.flatMap((table) => table.problems)]).toEqual([problems, []]);
  const found = await rig.client.discover(from(as(source, 'reader')));
  expect(found.tableProblems).toHaveLength(3);
  for (const [at, problem] of problems.entries()) await mend(at === 0 ? target : source, problem);
  await task.start();
  await task.done(task.catchUp());

  await source.run(`revoke select on all tables in schema public from reader; ${tables('late')}`);
  await rig.pass(61);
  const notices = async () => (await task.get()).notices;
  await expect
    .poll(notices)
    .toEqual([
      expect.stringMatching(/^12 tables \(public.late1, .* are new at the source.*GRANT SELECT.*OWNER TO reader/),
      expect.stringMatching(/^The source user cannot read 25 tables/),
    ]);
  expect(await doctorOn(task)).toMatchObject({
    status: 'failed',
    detail: expect.stringMatching(/^The source user cannot read 25 tables.*$/),
  });
  await mend(source, (await notices())[1]);
  expect(await doctorOn(task)).toMatchObject({ status: 'ok' });
  await task.pause();
});

test.each(engines)('%s: tables that a user cannot see, write or create take one GRANT a kind', async (_, mysql) => {
  const source = await mysql(`${tables('t')} ${tables('u')} create table seen (id int primary key);
    create user reader@'127.0.0.1' identified by 'pw'; grant select on seen to reader@'127.0.0.1'`);
  const grants = range(12, (n) => `grant select on t${n} to writer@'127.0.0.1';`).join('');
  const target = await mysql(`${tables('t')} create user writer@'127.0.0.1' identified by 'pw'; ${grants}`);
  const names = ['t', 'u'].flatMap((prefix) => range(12, (n) => prefix + n));
  const task = await rig.define(as(target, 'writer'), names, from(as(source, 'reader'), 'push'));

  const { problems } = await refusal(task.start());
  expect(problems).toEqual([
    expect.stringMatching(/^The target user can neither see nor create 12 tables/),
    expect.stringMatching(/^The target user lacks privileges on 12 tables/),
    expect.stringMatching(/^The source lacks 24 tables/),
  ]);
  expect(await target.rows("show tables like 'u%'")).toEqual([]);
  for (const [at, problem] of problems.entries()) await mend(at < 2 ? target : source, problem);
  // A session keeps the rights on its database that it began with, so these are asked by new ones.
  const anew = (database, user) => ({ ...database, url: `${as(database, user).url}?pool_size=3` });
  const again = await rig.define(anew(target, 'writer'), names, from(anew(source, 'reader'), 'push'));
  expect(await again.plan(again.definition)).toMatchObject({ canStart: true });
});
