// Catching up on a backlog from MySQL to MySQL, against the server's own replica with one applier thread.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ScratchDatabase, type Server, startMysql } from '../scripts/servers.ts';
import { median, type Rig, seconds } from './rig.ts';
import { MYSQL_DDL } from './rows.ts';
import { ROUNDS, scaled } from './sizes.ts';
import type { Measures } from './throughput.ts';

// A flush for each commit would measure the disk, and slow the replica far more than Rowkeeper.
const SETTINGS = ['gtid-mode=ON', 'enforce-gtid-consistency=ON', 'sync-binlog=0', 'innodb-flush-log-at-trx-commit=2'];
const TABLES = `${MYSQL_DDL}; create table done (id int primary key)`;
const DIGEST = "select count(*), sum(crc32(concat_ws('|', id, email, name, amount, qty, note, at))) from t";

/** Each transaction inserts `size` rows, updates as many older ones, and deletes a tenth as many on average. */
const WORKLOAD = `create procedure work(transactions int, size int) begin
  declare first int default 0;
  while first < transactions * size do
    start transaction;
    insert into t with recursive ids (id) as (select first union all select id + 1 from ids where id + 1 < first + size)
      select id, concat('customer', id, '@example.com'), concat('Customer ', id), id / 7, id % 100, repeat('Leave it next door. ', 5), now() from ids;
    update t set qty = qty + 1 where id between first div 2 and first div 2 + size - 1;
    if first div size % 10 = 9 then delete from t where id between first div 4 and first div 4 + size - 1; end if;
    commit;
    set first = first + size;
  end while;
  insert into done values (1);
end`;

async function caughtUp(copy: ScratchDatabase): Promise<void> {
  while ((await copy.rows('select 1 from done')).length === 0) await sleep(20);
}

async function round(rig: Rig, primary: Server, standby: Server, transactions: number, size: number) {
  const source = await primary.database(`${TABLES}; ${WORKLOAD}`);
  const name = new URL(source.url).pathname.slice(1);
  const [replica, target] = [await standby.database(TABLES), await standby.database(TABLES)];
  const [executed] = await source.rows('select @@gtid_executed');
  await replica.run(`stop replica; reset replica all; reset binary logs and gtids; set global gtid_purged = '${executed}';
    change replication filter replicate_rewrite_db = ((${name}, ${new URL(replica.url).pathname.slice(1)}));
    change replication source to source_host = '127.0.0.1', source_port = ${primary.port}, source_user = 'root', source_auto_position = 1`);
  const task = await rig.task(target, {
    source: { type: 'mysql', url: source.url, changes: 'binlog' },
    tables: [{ source: 't' }, { source: 'done' }],
    consistency: 'task',
  });
  await task.start();
  await task.wait(await task.catchUp());

  await rig.whileFrozen(() => source.run(`call work(${transactions}, ${size})`));
  const own = await seconds(() => caughtUp(target));
  const native = await seconds(() => replica.run('start replica').then(() => caughtUp(replica)));
  await replica.run('stop replica');
  for (const copy of [target, replica]) assert.deepEqual(await copy.rows(DIGEST), await source.rows(DIGEST));
  await task.pause();
  await task.delete({ confirm: true });
  return { own, native };
}

const against =
  (transactions: number, size: number): Measures[string] =>
  async ({ rig }) => {
    const [primary, standby] = await Promise.all([
      startMysql('8.4', SETTINGS),
      startMysql('8.4', [...SETTINGS, 'server-id=2', 'replica-parallel-workers=0']),
    ]);
    const rounds = [];
    for (let count = 0; count < ROUNDS; count++) rounds.push(await round(rig, primary, standby, transactions, size));
    await Promise.all([primary.stop(), standby.stop()]);
    const rate = (times: number[]) => Math.round((2.1 * transactions * size) / median(times) / 1000);
    const [own, native] = [rate(rounds.map((one) => one.own)), rate(rounds.map((one) => one.native))];
    return `${median(rounds.map((one) => one.native / one.own)).toFixed(2)} (${own}k against ${native}k changes/s)`;
  };

export const REPLICA: Measures = {
  'MySQL to MySQL, small mixed transactions / a replica': against(scaled(40_000), 1),
  'MySQL to MySQL, large mixed transactions / a replica': against(scaled(400), 500),
};
