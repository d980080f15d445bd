import assert from 'node:assert/strict';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { demandCount, median, medianOver, seconds } from './rig.ts';
import { batchesOf, bodyOf, clean, ddl, tooLong } from './rows.ts';
import { scaled } from './sizes.ts';
import { type Bench, type Measures, product } from './throughput.ts';

async function tenfold(bench: Bench, small: number, time: (size: number) => Promise<number>): Promise<string> {
  const [few, many] = [await medianOver(() => time(scaled(small))), await medianOver(() => time(scaled(10 * small)))];
  return `${(many / few).toFixed(1)} times (${many.toFixed(1)} s); the whole runtime peaked at ${Math.round(bench.rig.peakMegabytes())} MB`;
}

const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] as number;

export const SCALING: Measures = {
  'pushed: ten times the rows, to 1,000,000': (bench) =>
    tenfold(
      bench,
      100_000,
      async (rows) => (await product(bench.rig, await bench.postgres.database(ddl()), clean, { rows })).seconds,
    ),

  'pushed: ten times the dirty rows, to 90,000': (bench) =>
    tenfold(
      bench,
      9000,
      async (rows) =>
        (await product(bench.rig, await bench.postgres.database(ddl()), tooLong, { rows, dirty: rows })).seconds,
    ),

  'pushed: ten times the held changes, to 1,000,000': (bench) =>
    tenfold(
      bench,
      100_000,
      async (rows) =>
        (await product(bench.rig, await bench.postgres.database(ddl()), clean, { rows, writerAlone: true })).seconds,
    ),

  'pushed: ten times the tables, to 1,000': (bench) =>
    tenfold(bench, 100, async (count) => {
      const names = Array.from({ length: count }, (_, at) => `t${at}`);
      const database = await bench.postgres.database(names.map((name) => ddl(name)).join(''));
      const task = await bench.rig.task(database, { tables: names.map((source) => ({ source })) });
      const body = names.map((name) => bodyOf(batchesOf(10, clean)[0] ?? [], name)).join('\n');
      const work = () =>
        task
          .start()
          .then(() => task.send(body))
          .then(() => task.until('written', 10 * count, count));
      return seconds(work).finally(() => demandCount(database, 10, names.at(-1)));
    }),

  async 'export and retry 100,000 dirty rows'({ rig, postgres }) {
    const rows = 100_000;
    const database = await postgres.database(ddl());
    const task = await rig.task(database, { retry: { enabled: false } });
    await task.start();
    for (const batch of batchesOf(rows, tooLong)) await task.send(bodyOf(batch));
    while ((await task.get()).counters.dirty < rows) await rig.advance(0);
    const times: string[] = [];
    for (const format of ['ndjson', 'csv', 'xlsx'] as const) {
      const taken = await seconds(async () =>
        assert.equal((await task.wait(await task.export({ all: true }, format))).result?.rows, rows),
      );
      times.push(`${format} ${taken.toFixed(1)} s`);
    }
    await database.run('alter table t alter name type text');
    times.push(`retry ${(await seconds(async () => task.wait(await task.retry({ all: true })))).toFixed(1)} s`);
    await demandCount(database, rows);
    return `${times.join(', ')}; the whole runtime peaked at ${Math.round(rig.peakMegabytes())} MB`;
  },

  async 'one change a message, through the inbox'({ rig, postgres }) {
    const count = 3000;
    const database = await postgres.database(ddl());
    const task = await rig.task(database);
    await task.start();
    const credentials = { accessKeyId: 'bench', secretAccessKey: 'bench' };
    const sqs = new SQSClient({ endpoint: new URL(rig.inboxUrl).origin, region: 'us-east-1', credentials });
    const taken = await seconds(async () => {
      for (const rows of batchesOf(count, clean, 1, 1))
        await sqs.send(
          new SendMessageCommand({ QueueUrl: rig.inboxUrl, MessageGroupId: task.id, MessageBody: bodyOf(rows) }),
        );
      await task.until('written', count);
    });
    await demandCount(database, count);
    return `${Math.round(count / taken)} changes/s`;
  },

  async 'latency from accept to commit, on a quiet table'({ rig, postgres }) {
    const database = await postgres.database(ddl());
    const task = await rig.task(database);
    await task.start();
    const times: number[] = [];
    for (const [at, rows] of batchesOf(200, clean, 1, 1).entries()) {
      await task.send(bodyOf(rows));
      times.push(
        1000 *
          (await seconds(async () => {
            while ((await database.rows(`select 1 from t where id = ${at + 1}`)).length === 0);
          })),
      );
      await rig.advance(0);
    }
    return `median ${median(times).toFixed(0)} ms, 99th percentile ${percentile(times, 0.99).toFixed(0)} ms`;
  },
};
