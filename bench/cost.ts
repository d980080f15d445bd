import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { createClient } from '../client/index.ts';
import { sum } from '../lib/general/collections.ts';
import { inPackage } from '../lib/general/package-root.ts';
import { FUNCTION_NAMES, FUNCTIONS } from '../lib/model/topology.ts';
import type { Usage } from '../local/aws/meter.ts';
import { startRuntime } from '../local/runtime.ts';
import { buildBundles } from '../scripts/bundles.ts';
import { following, over, pollUntil, rowkeeper } from './following.ts';
import { seconds, taskMaker } from './rig.ts';
import { clean, ddl, tooLong } from './rows.ts';
import { type Bench, type Measures, product, ROWS } from './throughput.ts';

/** Dollars in US East. docs/performance.md says where each comes from. */
const PRICES = {
  readUnit: 0.125e-6,
  writeUnit: 0.625e-6,
  sqsRequest: 0.5e-6,
  s3Request: 5e-6,
  invocation: 0.2e-6,
  gigabyteSecond: 13.3334e-6,
};

/** `readerSeconds` is how long a reader ran for it. */
function priced(before: Usage, after: Usage, scale: number, readerSeconds = 0): string {
  const [readUnits, writeUnits, sqs, s3, invocations, compute, reader] = [
    after.dynamodb.readUnits - before.dynamodb.readUnits,
    after.dynamodb.writeUnits - before.dynamodb.writeUnits,
    after.sqs.requests - before.sqs.requests,
    after.s3.requests - before.s3.requests,
    after.lambda.requests - before.lambda.requests,
    after.lambda.gigabyteSeconds - before.lambda.gigabyteSeconds,
    (readerSeconds * FUNCTIONS.reader.memoryMb) / 1024,
  ].map((used) => Math.round(used * scale)) as [number, number, number, number, number, number, number];
  const dollars = {
    requests:
      readUnits * PRICES.readUnit + writeUnits * PRICES.writeUnit + sqs * PRICES.sqsRequest + s3 * PRICES.s3Request,
    functions: invocations * PRICES.invocation + compute * PRICES.gigabyteSecond,
    reader: reader * PRICES.gigabyteSecond,
  };
  const shares = Object.entries(dollars).map(([name, amount]) => `${name} $${amount.toFixed(4)}`);
  return `${shares.join(', ')}: ${readUnits} read and ${writeUnits} write units, ${sqs} SQS and ${s3} S3 requests, ${compute} GB-s`;
}

const TRICKLE = { tables: ['a', 'b', 'c', 'd', 'e'], everyMs: 200, rounds: 300 };

const MONTH_SECONDS = 30 * 24 * 3600;
const QUIET = { awsDelayMs: 10, runs: 12 };

/** A run lasts from its first AWS call to the one that sends the next run. Runs are short here, so that it soon rests. */
async function restingMonth(bench: Bench): Promise<string> {
  const dataDir = mkdtempSync(path.join(tmpdir(), 'rowkeeper-bench-'));
  const runs: { from: number; to?: number }[] = [];
  const runtime = await startRuntime({
    dataDir,
    port: 0,
    timeoutSeconds: { reader: 4 },
    async onAwsCall(caller, { input }) {
      if (caller === 'reader' && (runs.length === 0 || runs.at(-1)?.to)) runs.push({ from: performance.now() });
      await sleep(QUIET.awsDelayMs);
      if (caller === 'reader' && String(input.QueueUrl).endsWith('/reads'))
        Object.assign(runs.at(-1) ?? {}, { to: performance.now() });
    },
  });
  const link = { delayMs: 1 };
  const follower = over({ source: link, target: link }, rowkeeper({ task: taskMaker(createClient(runtime)) }));
  const figures = await following(bench, follower, { tables: ['t'], ddl: ddl() }, async () => {
    const hasEnded = (run: number) => pollUntil(async () => runs[run]?.to !== undefined);
    await hasEnded(2);
    const before = structuredClone(runtime.usage);
    const taken = await seconds(() => hasEnded(2 + QUIET.runs));
    const ran = sum(runs.slice(3).map(({ from, to = from }) => to - from)) / 1000;
    const prices = priced(before, runtime.usage, MONTH_SECONDS / taken, ran);
    return `${prices}; a run takes ${Math.round((1000 * ran) / QUIET.runs)} ms`;
  });
  await runtime.stop();
  rmSync(dataDir, { recursive: true });
  return figures;
}

export const COST: Measures = {
  async 'DynamoDB units for 1,000 clean rows, with 90,000 dirty rows standing'({ rig, postgres }) {
    const { before, after } = await product(rig, await postgres.database(ddl()), clean, { standing: 90_000 });
    const units = ({ dynamodb }: Usage) => dynamodb.readUnits + dynamodb.writeUnits;
    return ((units(after) - units(before)) / (ROWS / 1000)).toFixed(1);
  },

  async 'cost of a million clean changes'({ rig, postgres }) {
    const { before, after } = await product(rig, await postgres.database(ddl()), clean);
    return priced(before, after, 1e6 / ROWS);
  },

  'cost of a million changes from a log, 25 a second over five tables'(bench) {
    const { tables, everyMs, rounds } = TRICKLE;
    const schema = { tables, ddl: tables.map((table) => `create table ${table} (id int primary key);`).join('') };
    return following(bench, rowkeeper(bench.rig), schema, async ({ source }) => {
      const before = await bench.rig.usage();
      const taken = await seconds(async () => {
        for (let id = 0; id < rounds; id++)
          await Promise.all([
            sleep(everyMs),
            source.run(tables.map((table) => `insert into ${table} values (${id});`).join('')),
          ]);
        await sleep(5 * everyMs);
      });
      return priced(before, await bench.rig.usage(), 1e6 / (rounds * tables.length), taken);
    });
  },

  async 'cost of a million dirty changes'({ rig, postgres }) {
    const rows = 50_000;
    const { before, after } = await product(rig, await postgres.database(ddl()), tooLong, {
      rows,
      dirty: rows,
    });
    return priced(before, after, 1e6 / rows);
  },

  async 'cost of an idle month, with one task of pushed changes'({ rig, postgres }) {
    const minutes = 30;
    await product(rig, await postgres.database(ddl()), clean, { rows: 10 });
    const before = await rig.usage();
    for (let minute = 0; minute < minutes; minute++) await rig.advance(60);
    await rig.advance(0);
    return priced(before, await rig.usage(), MONTH_SECONDS / 60 / minutes);
  },

  'cost of an idle month, with one task that follows a log': restingMonth,

  async 'bundles: size and import time'() {
    await buildBundles();
    const describe = (name: string) => {
      const folder = inPackage('dist', 'bundles', name);
      const bytes = sum(readdirSync(folder, { recursive: true }).map((file) => statSync(`${folder}/${file}`).size));
      const script = `const start = performance.now(); await import('${pathToFileURL(`${folder}/index.mjs`)}'); console.log(Math.round(performance.now() - start))`;
      return `${name} ${(bytes / 1e6).toFixed(1)} MB, ${execFileSync(process.execPath, ['--input-type=module', '-e', script]).toString().trim()} ms`;
    };
    return FUNCTION_NAMES.map(describe).join('; ');
  },
};
