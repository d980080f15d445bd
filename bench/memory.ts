// Each function's peak memory at the stated limits, and the connections that a target sees.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DefinitionInput, Task } from '../client/index.ts';
import { MAX_TABLES } from '../lib/model/definition/definition.ts';
import { FUNCTIONS, type FunctionName } from '../lib/model/topology.ts';
import type { ScratchDatabase, Server } from '../scripts/servers.ts';
import { type Environments, startEnvironments } from './environments.ts';
import type { Bench, Measures } from './throughput.ts';

const MIB = 2 ** 20;
const TABLE = 'create table t (id int primary key, v text)';
const NARROW = 'create table t (id int primary key, v varchar(1))';

const line = (id: number, v = '', table = 't') => JSON.stringify({ table, op: 'insert', row: { id, v } });
const lines = (count: number, first: number, v?: string) =>
  Array.from({ length: count }, (_, at) => line(first + at, v)).join('\n');
/** So many of the smallest rows fill a body of this size. */
const rowsIn = (bytes: number) => Math.floor(bytes / (line(1e6).length + 1));

async function define({ client }: Environments, { url }: ScratchDatabase, settings: Partial<DefinitionInput> = {}) {
  const task = client.task('bench');
  await task.put({
    target: { type: 'postgres', url },
    tables: [{ source: 't' }],
    dirtyThreshold: 100_000,
    ...settings,
  });
  async function until(counter: keyof Task['counters'], value: number): Promise<void> {
    for (let now = await task.get(); now.counters[counter] !== value; now = await sleep(500).then(task.get))
      assert.ok(now.abortedTables === 0 && now.error === null, 'the task failed');
  }
  return { ...task, until };
}

const peaks =
  (names: FunctionName[], work: (environments: Environments, postgres: Server) => Promise<unknown>) =>
  async ({ postgres }: Bench) => {
    const environments = await startEnvironments();
    const remark = await work(environments, postgres);
    const figures = names.map((name) => `${name} ${environments.peakOf(name)} of ${FUNCTIONS[name].memoryMb} MB`);
    await environments.stop();
    return [...figures, ...(remark ? [remark] : [])].join(', ');
  };

export const MEMORY: Measures = {
  'memory: ten requests of 4 MiB of the smallest rows': peaks(['api', 'writer'], async (environments, postgres) => {
    const task = await define(environments, await postgres.database(TABLE));
    const count = rowsIn(4 * MIB);
    await task.start();
    for (let at = 0; at < 10; at++) await task.send(lines(count, at * count));
    await task.until('written', 10 * count);
  }),

  'memory: ten inbox messages of 1 MiB': peaks(['ingest', 'writer'], async (environments, postgres) => {
    const task = await define(environments, await postgres.database(TABLE));
    const count = rowsIn(MIB);
    await task.start();
    for (let at = 0; at < 11; at++)
      await environments.runtime.aws.queues.inbox.send({
        MessageGroupId: 'bench',
        MessageBody: lines(count, at * count),
      });
    await task.until('written', 11 * count);
  }),

  'memory: 40 dirty rows of 4 MiB and 20,000 small ones, listed, exported and retried': peaks(
    ['api', 'writer', 'exporter'],
    async (environments, postgres) => {
      const database = await postgres.database(NARROW);
      const task = await define(environments, database);
      await task.start();
      for (let id = 0; id < 40; id++) await task.send(line(id, 'x'.repeat(4 * MIB - 100)));
      await task.send(lines(20_000, 40, 'long'));
      await task.until('dirty', 20_040);
      await task.dirty({ limit: 1000 });
      for (const format of ['ndjson', 'csv', 'xlsx'] as const)
        assert.equal((await task.wait(await task.export({ all: true }, format))).result?.rows, 20_040);
      await database.run('alter table t alter v type text');
      await task.retry({ all: true });
      await task.until('written', 20_040);
    },
  ),

  'memory: 200 rows of 1 MB and values of 50 MB, copied, followed and verified': peaks(
    ['writer', 'reader', 'verifier'],
    async (environments, postgres) => {
      const source =
        await postgres.database(`${TABLE}; insert into t select n, repeat('x', 1000000) from generate_series(1, 200) n;
        insert into t values (0, repeat('x', 50000000))`);
      const target = await postgres.database(TABLE);
      const task = await define(environments, target, {
        source: { type: 'postgres', url: source.url, changes: 'logical' },
        tables: [{ source: 'public.t' }],
      });
      await task.start();
      await task.until('written', 201);
      for (const id of [-1, -2, -3]) await source.run(`insert into t values (${id}, repeat('y', 50000000))`);
      await task.until('written', 204);
      await target.run("update t set v = v || 'z' where id < 20");
      const { result } = await task.wait(await task.verify({ repair: true, confirm: true }));
      assert.equal(result?.repaired, 23);
    },
  ),

  'memory and connections: 1,000 tables, each with a dirty row': peaks(
    ['api', 'writer', 'retrier', 'notifier'],
    async (environments, postgres) => {
      const names = Array.from({ length: MAX_TABLES }, (_, at) => `t${at}`);
      const database = await postgres.database(names.map((name) => NARROW.replace(' t ', ` ${name} `)).join(';'));
      const task = await define(environments, database, { tables: names.map((source) => ({ source })) });
      const others = 'select count(*) - 1 from pg_stat_activity where datname = current_database()';
      let most = 0;
      const watch = setInterval(async () => (most = Math.max(most, Number(await database.rows(others)))), 100);
      await task.start();
      await task.send(names.flatMap((name) => [line(1, 'a', name), line(2, 'long', name)]).join('\n'));
      await task.until('dirty', MAX_TABLES);
      clearInterval(watch);
      await environments.runtime.advance(60);
      await environments.runtime.settle(60_000);
      return `at most ${most} connections, with ${environments.countOf('writer')} writers`;
    },
  ),
};
