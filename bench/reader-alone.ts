// The reader by itself: its memory, and how far each of its runs gets. Nothing writes what it queues.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServices } from '../lib/connectors/create-services.ts';
import { powertoolsLog } from '../lib/connectors/environment.ts';
import { MOST_CHANGE_BYTES } from '../lib/connectors/postgres/source/stream.ts';
import { defineTask } from '../lib/control/tasks/define.ts';
import { startTask } from '../lib/control/tasks/start.ts';
import { sum } from '../lib/general/collections.ts';
import { inPackage } from '../lib/general/package-root.ts';
import { definitionSchema } from '../lib/model/definition/definition.ts';
import type { WriteMessage } from '../lib/model/state/messages.ts';
import { identityOf } from '../lib/model/stored/keys.ts';
import { FUNCTIONS } from '../lib/model/topology.ts';
import { readLease } from '../lib/store/lease.ts';
import { emptyUsage, meter } from '../local/aws/meter.ts';
import { startAws } from '../local/aws/services.ts';
import { MovableClock } from '../local/clock.ts';
import { openDataFolder } from '../local/data-folder.ts';
import type { ScratchDatabase, Server } from '../scripts/servers.ts';
import { peakMegabytesOf } from './rig.ts';
import type { Measures } from './throughput.ts';

const { memoryMb } = FUNCTIONS.reader;
const TABLE = 'create table t (id int primary key, v text)';

interface Reader {
  /** A started task follows its table `t`. */
  source: ScratchDatabase;
  /** Kills the run once it has queued this many changes. */
  run(changes: number): Promise<{ firstAfterSeconds: number; peakMegabytes: number }>;
  /** Of the transaction that the last run was in, as far as it had stored that. */
  queuedRows(): Promise<number>;
}

async function withReader<Result>(postgres: Server, reading: (reader: Reader) => Promise<Result>): Promise<Result> {
  const directory = mkdtempSync(path.join(tmpdir(), 'rowkeeper-bench-'));
  const folder = await openDataFolder(directory);
  const clock = await MovableClock.open(folder.shelf('clock'));
  const aws = await startAws(folder, clock);
  const config = { ...aws.resources, consoleUrl: 'http://127.0.0.1/', webhookHosts: [] };
  const host = { clock, log: powertoolsLog('ERROR'), metric() {}, allowLoopback: true, settings: aws.settings };
  const services = createServices(config, { ...host, adopt: meter(emptyUsage(), aws.pass) });
  const [source, target] = [await postgres.database(TABLE), await postgres.database(TABLE)];
  const definition = definitionSchema.parse({
    source: { type: 'postgres', url: source.url, changes: 'logical' },
    target: { type: 'postgres', url: target.url },
    tables: [{ source: 'public.t' }],
  });
  const asked = { confirm: false, by: 'bench' };
  const { task } = await defineTask(services, 'alone', { ...asked, definition: { ...definition, name: 'alone' } });
  await startTask(services, task, asked);

  async function takeQueued(): Promise<number> {
    const messages = await aws.queues.writes.receive(10);
    await aws.queues.writes.finish(messages);
    const commands = messages.map(({ body }) => (JSON.parse(body) as WriteMessage).command);
    return sum(
      commands.flatMap((command) => (command.type === 'batch' ? command.parts.map(({ count }) => count) : [])),
    );
  }

  async function run(changes: number) {
    const given = {
      config,
      dynamodb: aws.settings('dynamodb'),
      others: aws.settings('sqs'),
      pass: aws.pass,
      task: identityOf(task),
    };
    const program = ['--import', 'tsx', inPackage('bench', 'reader-process.ts'), JSON.stringify(given)];
    const child = spawn(process.execPath, [`--max-old-space-size=${Math.floor(memoryMb * 0.9)}`, ...program], {
      stdio: 'inherit',
    });
    const [exited, began] = [once(child, 'exit'), performance.now()];
    let [queued, firstAfterSeconds] = [0, 0];
    try {
      for (; queued < changes; await sleep(20)) {
        assert.ok(child.exitCode === null && child.signalCode === null, 'the reader ended early');
        if (queued === 0) firstAfterSeconds = (performance.now() - began) / 1000;
        queued += await takeQueued();
      }
      return { firstAfterSeconds, peakMegabytes: Math.round(peakMegabytesOf(child.pid)) };
    } finally {
      child.kill('SIGKILL');
      await exited;
      for (let left = 1; left > 0; ) left = await takeQueued();
    }
  }

  // A change's place in its transaction is twice its number, plus one.
  const queuedRows = async () =>
    Math.ceil(Number((await readLease(services, task))?.reached?.position.split('.')[1] ?? 0) / 2);

  try {
    return await reading({ source, run, queuedRows });
  } finally {
    await services.close();
    await aws.close();
    await folder.close();
    rmSync(directory, { recursive: true });
  }
}

/** While it queues three rows of this size, whose text is beyond Latin-1 and needs escapes in JSON. */
export const readerPeak = (postgres: Server, bytes: number) =>
  withReader(postgres, async ({ source, run }) => {
    const value = `'好' || repeat('{"a":"bc"}', ${Math.floor(bytes / 10)})`;
    for (const id of [1, 2, 3]) await source.run(`insert into t values (${id}, ${value})`);
    return (await run(3)).peakMegabytes;
  });

/** The source sends a transaction from its start to each run, so the time to get to its unread part sets the limit. */
const longTransaction = (postgres: Server, rows: number) =>
  withReader(postgres, async ({ source, run, queuedRows }) => {
    await source.run(`insert into t select n, repeat('x', 100) from generate_series(1, ${rows}) n`);
    await run(0.9 * rows);
    const passed = await queuedRows();
    const { firstAfterSeconds } = await run(rows - passed);
    return `a new run got past ${passed} of ${rows} rows of 100 bytes in ${firstAfterSeconds.toFixed(1)} s`;
  });

export const READER: Measures = {
  'reader alone, peak with the largest changes': async ({ postgres }) =>
    `${await readerPeak(postgres, MOST_CHANGE_BYTES - 1000)} MB of ${memoryMb}`,
  'reader alone, resuming a long transaction': ({ postgres }) => longTransaction(postgres, 2_000_000),
};
