// Verifying equal tables.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { inPackage } from '../lib/general/package-root.ts';
import type { ScratchDatabase } from '../scripts/servers.ts';
import { median, medianOf, seconds } from './rig.ts';
import { ddl, MYSQL_DDL, TYPES } from './rows.ts';
import { ROUNDS, scaled } from './sizes.ts';
import type { Bench, Measures } from './throughput.ts';

const ROWS = scaled(1_000_000);
const RELADIFF = process.env.RELADIFF ?? inPackage('.cache', 'venv', 'bin', 'reladiff');

const rowsFrom = (first: number, count: number) => `
  insert into t select n, 'customer' || n || '@example.com', 'Customer ' || n, n / 7.0, n % 100,
    repeat('Leave the parcel with the neighbour if nobody is in. ', 2), '2027-01-02 03:04:05'
  from generate_series(${first}, ${first + count - 1}) n`;

const mariadbRows = (count: number) => `
  insert into t select seq, concat('customer', seq, '@example.com'), concat('Customer ', seq), seq / 7, seq % 100,
    repeat('Leave the parcel with the neighbour if nobody is in. ', 2), '2027-01-02 03:04:05' from seq_1_to_${count}`;

type Engine = ScratchDatabase['type'];

async function copied({ rig, postgres, mariadb }: Bench, rows: number, from: Engine = 'postgres', to = from) {
  const server = async (engine: Engine) => (engine === 'postgres' ? postgres : mariadb());
  const table = { mysql: MYSQL_DDL, postgres: from === 'mysql' ? ddl().replace('timestamptz', 'timestamp') : ddl() };
  const filling = from === 'mysql' ? mariadbRows(rows) : rowsFrom(1, rows);
  const source = await (await server(from)).database(`${table[from]}; ${filling}`);
  const target = await (await server(to)).database(table[to]);
  const { url } = source;
  const task = await rig.task(target, {
    source: from === 'mysql' ? { type: from, url, changes: 'binlog' } : { type: from, url, changes: 'logical' },
  });
  await task.start();
  await task.until('written', rows, 200);
  for (const { type, run } of [source, target]) await run(type === 'mysql' ? 'analyze table t' : 'vacuum analyze');
  async function verify(): Promise<void> {
    const { status, result } = await task.wait(await task.verify({}));
    assert.deepEqual([status, result?.missing, result?.extra, result?.different], ['done', 0, 0, 0]);
    assert.ok((result?.rows ?? 0) >= rows, 'every row was compared');
  }
  return { source, target, task, verify };
}

async function reladiff(source: ScratchDatabase, target: ScratchDatabase, threads: number): Promise<void> {
  const [from, to] = [source, target].map(({ url }) => url.replace('postgres:', 'postgresql:')) as [string, string];
  const columns = Object.keys(TYPES).flatMap((name) => (name === 'id' ? ['-k', name] : ['-c', name]));
  // It sets the time zone of only one of its connections, and would find every instant different.
  const env = { ...process.env, PGTZ: 'UTC' };
  const { stdout } = await promisify(execFile)(RELADIFF, [from, 't', to, 't', ...columns, '-j', String(threads)], {
    env,
  });
  assert.equal(stdout, '', 'reladiff found no difference');
}

/** The peer gets the better of one thread and four. */
const besideReladiff = (from: Engine, to: Engine) => async (bench: Bench) => {
  const { source, target, verify } = await copied(bench, ROWS, from, to);
  const withThreads = (threads: number) => medianOf(() => reladiff(source, target, threads));
  const [peer, own] = [Math.min(await withThreads(1), await withThreads(4)), await medianOf(verify)];
  return `${(peer / own).toFixed(2)} (${own.toFixed(1)} s against ${peer.toFixed(1)} s)`;
};

export const VERIFY: Measures = {
  'verify within PostgreSQL / reladiff': besideReladiff('postgres', 'postgres'),
  'verify within MariaDB / reladiff': besideReladiff('mysql', 'mysql'),
  'verify from MariaDB to PostgreSQL / reladiff': besideReladiff('mysql', 'postgres'),

  async 'verify ten times the rows'(bench) {
    const few = await medianOf((await copied(bench, ROWS / 10)).verify);
    const many = await medianOf((await copied(bench, ROWS)).verify);
    return `${(many / few).toFixed(1)} times (${many.toFixed(1)} s)`;
  },

  async 'the stream during a verify / alone'(bench) {
    const { source, task, verify } = await copied(bench, ROWS);
    const [changes, transaction] = [ROWS / 5, 5000];
    let written = ROWS;
    async function stream(): Promise<void> {
      const goal = written + changes;
      for (; written < goal; written += transaction) await source.run(rowsFrom(written + 1, transaction));
      await task.until('written', written, 100);
    }

    async function streamDuringVerifies(): Promise<number> {
      let isStreaming = true;
      const verifying = (async () => {
        while (isStreaming) await verify();
      })();
      // The verify has caught up by then, so the stream meets its scan.
      while (((await task.operations({ limit: 1 })).items[0]?.status ?? 'done') !== 'running') await sleep(20);
      await sleep(500);
      const taken = await seconds(stream);
      isStreaming = false;
      await verifying;
      return taken;
    }

    const ratios: number[] = [];
    for (let round = 0; round < ROUNDS; round++) ratios.push((await seconds(stream)) / (await streamDuringVerifies()));
    return median(ratios).toFixed(2);
  },
};
