import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { postgresPrograms, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { expectEqual, from, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const run = promisify(execFile);
const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const replicating = replicator(rig, database);
const TABLE = "create table t (id int primary key, v text); insert into t values (1, 'a');";
const OURS = `select slot_name from pg_replication_slots where database = current_database() union select pubname from pg_publication`;
const expectNothingLeft = (source) => expect.poll(() => source.rows(OURS)).toEqual([]);

test('a delete that overtakes a start leaves no slot', async () => {
  const [source, other] = [await database(TABLE), await database()];
  const task = await rig.define(await database(), [T], from(source));
  // A slot is not made until the transactions that are running have ended.
  await other.run('begin; select txid_current()');
  const starting = refusal(task.start());
  await expect.poll(() => source.rows(OURS)).not.toEqual([]);
  await task.delete({ confirm: true });
  await other.run('commit');
  expect((await starting).status).toBe(409);
  await expectNothingLeft(source);
});

test('a delete that cannot drop the slot gives the SQL, and with confirm keeps trying', async () => {
  const source = await database(TABLE);
  const wire = await behindWire(source);
  const task = await rig.start(await database(), [T], from(wire));
  await task.pause();
  wire.cut();
  expect(await refusal(task.delete())).toMatchObject({
    needsConfirm: true,
    message: expect.stringContaining(`pg_drop_replication_slot('${(await source.rows(OURS)).sort()[0]}')`),
  });
  await task.delete({ confirm: true });
  await rig.pass(1);
  wire.isCut = false;
  await rig.pass(61);
  await expectNothingLeft(source);
});

test('another address of the same database keeps the slot, and another database drops it', async () => {
  const { source, target, task } = await replicating(TABLE);
  await task.pause();
  await task.put({ ...task.definition, ...from(await behindWire(source)) });
  await task.start();
  await source.run("insert into t values (2, 'b')");
  await expectEqual(source, target);

  await task.pause();
  const nowhere = await behindWire(source);
  nowhere.cut();
  expect((await refusal(task.put({ ...task.definition, ...from(nowhere) }))).needsConfirm).toBe(true);
  const next = await database(TABLE);
  for (const settings of [from(next), from(source, 'push')])
    expect(await refusal(task.put({ ...task.definition, ...settings }))).toMatchObject({
      needsConfirm: true,
      message: expect.stringMatching(/its place (there|in the log)/),
    });
  expect(await source.rows(OURS)).not.toEqual([]);
  await task.put({ ...task.definition, ...from(next) }, { confirm: true });
  expect(await source.rows(OURS)).toEqual([]);
  expect((await refusal(task.start())).message).toContain('Resync');
  await task.resync({ confirm: true });
  await task.start();
  await next.run("insert into t values (3, 'c')");
  await expectEqual(next, target);
});

test('a slot whose publication was dropped goes too', async () => {
  const { source, task } = await replicating(TABLE);
  await source.run(`drop publication ${(await source.rows(`${OURS} order by 1`))[0]}`);
  await task.becomes('aborted');
  await rig.pass(361);
  await expectNothingLeft(source);
});

/** A primary on PostgreSQL 18, and a standby that can keep its slots. */
async function withStandby() {
  const [primary, standby] = [await startPostgres([], '18'), await startPostgres([], '18')];
  onTestFinished(() => Promise.all([primary.stop(), standby.stop()]));
  const [source, spare] = [await primary.database(TABLE), await standby.database()];
  await standby.crash();
  const data = `${standby.directory}/data`;
  rmSync(data, { recursive: true });
  const copying = ['-d', source.url, '-D', data, '-R', '-C', '-S', 'standby', '--checkpoint=fast', '--no-sync'];
  await run(`${await postgresPrograms('18')}/pg_basebackup`, copying);
  await run('chown', ['-R', `--reference=${standby.directory}`, data]);
  await standby.restart(['hot_standby_feedback=on', 'sync_replication_slots=on']);
  return { primary, standby, source, spare };
}

test.each([
  ['has every change that was read goes on', true],
  ['lacks changes that were read counts as a lost slot', false],
])('a failover to a standby that %s', async (_, isComplete) => {
  const { primary, standby, source, spare } = await withStandby();
  const target = await database();
  const task = await rig.start(target, [T], from(source));
  await task.reaches(T, { status: 'incremental' });
  const isSynced = async () => {
    await source.run('select txid_current(), pg_log_standby_snapshot(), pg_switch_wal()');
    return spare.rows('select synced and not temporary from pg_replication_slots');
  };
  await expect.poll(isSynced, { timeout: 60_000, interval: 500 }).toEqual(['t']);
  await expectEqual(source, spare);
  if (!isComplete) {
    await standby.restart(['primary_conninfo=']);
    await source.run("insert into t values (2, 'never reached the standby')");
  }
  await expectEqual(source, target);
  await task.pause();
  await primary.crash();
  await spare.run('select pg_promote()');
  await spare.run("insert into t values (3, 'after')");
  await task.put({ ...task.definition, ...from(spare) }, { confirm: true });
  await task.start().catch(() => {});
  if (!isComplete) {
    await expect.poll(task.get).toMatchObject({ error: expect.stringContaining('failed over') });
    await task.resync({ confirm: true });
    await task.start();
  }
  await expectEqual(spare, target);
});
