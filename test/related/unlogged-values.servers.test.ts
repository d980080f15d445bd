// Values that a change does not carry: the target's own, excluded ones, and large ones that did not change.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, update } from '../support/runtime.ts';
import { defined, dirtyAtLast, expectNoAlert, started } from './following.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('a key change in %s', (_, database) => {
  const ddl = (own = '') => `create table people (id int primary key, name varchar(9), ssn varchar(20) ${own});
    create table pets (id int primary key, owner int, foreign key (owner) references people (id) on update cascade)`;
  const KEPT = 'select name, note, ssn from people order by name';
  const AS_SET = ['ann|of ann|CANARY ann', 'bob|of bob|CANARY bob'];

  async function annotated() {
    const source = await database(`${ddl()}; insert into people values (1, 'ann', 'CANARY'), (2, 'bob', 'CANARY');
      insert into pets values (1, 1), (2, 2)`);
    const target = await database(ddl(", note varchar(20) default 'new'"));
    const task = await started(rig, source, target, [{ source: 'people', excludeColumns: ['ssn'] }, 'pets']);
    await target.run("update people set note = concat('of ', name), ssn = concat('CANARY ', name)");
    async function arrives() {
      await task.equals(['people'], { columns: 'id, name' });
      await task.equals(['pets']);
    }
    return { source, target, task, arrives };
  }

  test('keeps the columns that only the target has, and the excluded ones', async () => {
    const { source, target, arrives } = await annotated();
    await source.run(`update people set id = 9 where id = 1;
      begin; update people set id = 0 where id = 2; update people set id = 2 where id = 9; update people set id = 9 where id = 0; commit`);
    await arrives();
    expect(await target.rows(KEPT)).toEqual(AS_SET);
    await source.run(
      "begin; update people set id = 3 where id = 2; insert into people values (2, 'cy', 'CANARY'); commit",
    );
    await arrives();
    expect(await target.rows(KEPT)).toEqual([...AS_SET, 'cy|new|NULL']);
  });

  test('that is dirty holds no excluded value, and keeps the target’s own for its retry', async () => {
    const { source, target, task, arrives } = await annotated();
    await target.run('alter table people add constraint small check (id < 50)');
    await source.run('update people set id = 99 where id = 1');
    expect(await dirtyAtLast(task)).toEqual({
      'people 99': 'check',
      'people 1': 'foreign-key',
      'pets 1': 'foreign-key',
    });
    const { result } = await task.done(task.export({ all: true }, 'csv'));
    const shown = JSON.stringify([await task.dirtyRows(), await (await fetch(result.url)).text(), await task.logs()]);
    expect(shown).toContain('ann');
    expect(shown).not.toContain('CANARY');
    await target.run('alter table people drop constraint small');
    await task.done(task.retry({ all: true }));
    await arrives();
    expect(await target.rows('select note from people order by name')).toEqual(['of ann', 'of bob']);
  });
});

describe('a large value that did not change', () => {
  const DOCS = `create table docs (id int primary key, state text, body text); alter table docs alter body set storage external`;
  const docs = (count) =>
    `insert into docs select n, 'draft', repeat(md5(n::text), 100) from generate_series(1, ${count}) n`;

  test('arrives with a row that enters the filter', async () => {
    const [source, target] = [await postgres(`${DOCS}; ${docs(3)}`), await postgres(DOCS)];
    const task = await started(rig, source, target, [{ source: 'docs', where: { state: 'public' } }]);
    const all = 'select id, state, md5(body) from docs';
    for (const sql of [
      "update docs set state = 'public' where id = 1",
      "update docs set state = 'public', id = 9 where id = 2",
      "update docs set state = 'draft' where id = 1; update docs set body = reverse(body) where id = 1; update docs set state = 'public' where id = 1",
    ]) {
      await source.run(sql);
      expect(await dirtyAtLast(task), sql).toEqual({});
      expect(await target.rows(`${all} order by id`), sql).toEqual(
        await source.rows(`${all} where state = 'public' order by id`),
      );
    }
    expect(await task.states()).toEqual([]);
    await expectNoAlert(rig, task);
  });

  test('stays with its row when keys change during a copy', async () => {
    const WAITING = `create function waiting() returns trigger language plpgsql as $$
        begin perform pg_advisory_xact_lock_shared(1); return new; end $$;
      create trigger waiting before insert on docs for each row execute function waiting()`;
    const [source, target] = [await postgres(`${DOCS}; ${docs(8000)}`), await postgres(`${DOCS}; ${WAITING}`)];
    const task = await defined(rig, source, target, ['docs']);
    await target.run('select pg_advisory_lock(1)');
    await task.start();
    await expect
      .poll(() => target.rows("select count(*) from pg_locks where locktype = 'advisory' and not granted"))
      .toEqual(['1']);
    // The first page has been read and the last has not. One row is then copied under neither key, one under both, and two under each other's.
    await source.run(`update docs set id = 0 where id = 8000; update docs set id = 9000 where id = 1;
      update docs set id = -1 where id = 2; update docs set id = 2 where id = 7999; update docs set id = 7999 where id = -1`);
    await target.run('select pg_advisory_unlock(1)');
    await task.reaches('docs', { status: 'incremental' });
    expect(await dirtyAtLast(task)).toEqual({});
    await task.equals(['docs'], { columns: 'id, state, md5(body)' });
    await expectNoAlert(rig, task);
  });

  test.each([
    ['a dirty row', 1, 'refused'],
    ['more rows than a watch can tell apart', 150, 'moved'],
  ])('is mended in %s, though a later change leaves it out again', async (_, count, state) => {
    const source = await postgres(`${DOCS}; ${docs(count)}`);
    const target = await postgres(`${DOCS}; alter table docs add check (state <> 'refused')`);
    const pushed = { source: { type: 'postgres', url: source.url, changes: 'push' } };
    const task = await started(rig, source, target, ['docs'], pushed);
    const ids = Array.from({ length: count }, (_, at) => at + 1);
    const hasRead = (least) => expect.poll(async () => (await task.get()).counters.read).toBeGreaterThanOrEqual(least);
    // As if the copy had found other rows under the old keys.
    await target.run("update docs set body = 'of another row'");
    await source.run(`update docs set id = -id, state = '${state}'`);
    await task.send(ids.map((id) => update('public.docs', { id: -id, state }, { id })));
    await hasRead(3 * count);
    await rig.pass(1);
    await source.run("update docs set state = 'public'");
    await task.send(ids.map((id) => update('public.docs', { id: -id, state: 'public' })));
    await hasRead(4 * count);
    const all = 'select id, state, md5(body) from docs order by id';
    await expect.poll(() => rig.pass(11).then(() => target.rows(all))).toEqual(await source.rows(all));
  });
});
