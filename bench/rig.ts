// A fresh runtime and fresh databases, and the ways to time them.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, createClient, type DefinitionInput, type Task } from '../client/index.ts';
import { inPackage } from '../lib/general/package-root.ts';
import type { Usage } from '../local/aws/meter.ts';
import { spawnRuntime } from '../scripts/runtime-process.ts';
import type { ScratchDatabase } from '../scripts/servers.ts';
import { ROUNDS } from './sizes.ts';

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

export async function medianOver(figure: () => Promise<number>): Promise<number> {
  const figures: number[] = [];
  for (let round = 0; round < ROUNDS; round++) figures.push(await figure());
  return median(figures);
}

/** In seconds. */
export const medianOf = (work: () => Promise<unknown>) => medianOver(() => seconds(work));

export async function demandCount(database: ScratchDatabase, expected: number, table = 't'): Promise<void> {
  assert.deepEqual(await database.rows(`select count(*) from ${table}`), [String(expected)], 'rows in the target');
}

export const peakMegabytesOf = (pid: number | undefined) =>
  Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)?.[1]) / 1024;

const { scripts } = JSON.parse(readFileSync(inPackage('package.json'), 'utf8'));
const ENGINE_FLAGS = (scripts.start as string).match(/--\S+/g) ?? [];

export function taskMaker(client: Client) {
  let count = 0;
  return async ({ type, url }: ScratchDatabase, settings: Partial<DefinitionInput> = {}) => {
    const id = `bench-${++count}`;
    const api = client.task(id);
    await api.put({
      target: { type, url } as DefinitionInput['target'],
      tables: [{ source: 't' }],
      dirtyThreshold: 100_000,
      ...settings,
    });
    async function until(counter: keyof Task['counters'], value: number, everyMs = 25): Promise<Task> {
      for (;;) {
        const task = await api.get();
        assert.ok(task.abortedTables === 0 && task.error === null, 'the task failed');
        if (task.counters[counter] === value) return task;
        await sleep(everyMs);
      }
    }
    return { ...api, id, until };
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** PROFILE=folder has the runtime write a CPU profile there. */
export async function startRig({ awsDelayMs = 0 } = {}) {
  const dataDir = mkdtempSync(path.join(tmpdir(), 'rowkeeper-bench-'));
  const profiling = process.env.PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${process.env.PROFILE}`] : [];
  const runtime = await spawnRuntime(dataDir, 0, [
    process.execPath,
    ...ENGINE_FLAGS,
    ...profiling,
    '--import',
    'tsx',
    inPackage('bench', 'runtime.ts'),
    `--aws-delay=${awsDelayMs}`,
  ]);
  const client = createClient(runtime);
  const local = async (route: string, body?: object) =>
    (
      await fetch(`${runtime.url}/_local/${route}`, {
        method: body && 'POST',
        body: JSON.stringify(body),
        headers: { authorization: `Bearer ${runtime.token}` },
      })
    ).json();
  return {
    url: runtime.url,
    token: runtime.token,
    client,
    inboxUrl: runtime.inboxUrl,
    usage: (): Promise<Usage> => local('usage'),
    advance: (advanceSeconds: number) => local('clock', { advanceSeconds }),
    peakMegabytes: () => peakMegabytesOf(runtime.pid),

    /** The runtime stands still meanwhile, so that a backlog can build up at its source. */
    async whileFrozen(work: () => Promise<unknown>): Promise<void> {
      process.kill(runtime.pid as number, 'SIGSTOP');
      await work().finally(() => process.kill(runtime.pid as number, 'SIGCONT'));
    },

    task: taskMaker(client),

    async stop() {
      await runtime.kill('SIGTERM');
      rmSync(dataDir, { recursive: true });
    },
  };
}
