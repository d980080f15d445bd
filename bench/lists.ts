// What an operator waits for in a large task that is in trouble.
import assert from 'node:assert/strict';
import { execFile, execSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { allItems } from '../client/index.ts';
import { chunks } from '../lib/general/collections.ts';
import { inPackage } from '../lib/general/package-root.ts';
import { FOR_NODE } from '../scripts/bundles.ts';
import { median, medianOf, type Rig, seconds } from './rig.ts';
import { BATCH, bodyOf, clean, ddl, tooLong } from './rows.ts';
import { ROUNDS, scaled } from './sizes.ts';
import type { Bench, Measures } from './throughput.ts';

const [TABLES, DIRTY_A_TABLE, WAITING] = [scaled(1000), 50, scaled(50_000)];
const DIRTY = TABLES * DIRTY_A_TABLE + WAITING;

type Looks = Record<string, () => Promise<unknown>>;
type BenchTask = Awaited<ReturnType<Rig['task']>>;

/** Half of the dirty rows are spread over all tables. The others are in one, and wait for dirty parents. */
async function troubledTask({ rig, postgres }: Bench): Promise<BenchTask> {
  const names = Array.from({ length: TABLES }, (_, at) => `t${at}`);
  const tables = names.map((name) => ddl(name, name === 't1' ? ', parent bigint references t0' : ''));
  const task = await rig.task(await postgres.database(tables.join('')), {
    tables: names.map((source) => ({ source })),
    retry: { enabled: false },
  });
  const spread = Array.from({ length: DIRTY_A_TABLE }, (_, id) => tooLong(id));
  const waiting = Array.from({ length: WAITING }, (_, at) => ({
    ...clean(DIRTY_A_TABLE + at),
    parent: at % DIRTY_A_TABLE,
  }));
  await task.start();
  for (const some of chunks(names, BATCH / DIRTY_A_TABLE))
    await task.send(some.map((name) => bodyOf(spread, name)).join('\n'));
  for (const some of chunks(waiting, BATCH)) await task.send(bodyOf(some, 't1'));
  await task.until('dirty', DIRTY, 2000);
  // Its quiet retries would share the API's thread here, as they do not on AWS.
  await task.pause();
  await rig.advance(0);
  return task;
}

const listsOf = ({ client }: Rig, task: BenchTask): Looks => ({
  tasks: () => client.tasks(),
  tables: async () => assert.equal((await allItems(task.tables)).length, TABLES),
  causes: () => allItems(task.summary),
  '100 causes with remedies': () => task.summary({ remedies: true }),
  'all causes with remedies': () => allItems((page) => task.summary({ ...page, remedies: true })),
  'dirty rows': () => task.dirty(),
  'dirty rows by key': async () => assert.equal((await task.dirty({ order: 'key' })).total, DIRTY),
  'a search': async () => assert.equal((await task.dirty({ key: '7' })).total, TABLES),
  alerts: () => task.alerts(),
  logs: () => task.logs(),
  operations: () => task.operations(),
});

async function timed(looks: Looks): Promise<string[]> {
  const lines: string[] = [];
  for (const [name, look] of Object.entries(looks))
    lines.push(`${name}: at first ${(await seconds(look)).toFixed(2)} s, then ${(await medianOf(look)).toFixed(2)} s`);
  return lines;
}

/** The command is bundled, as it is installed. */
async function timeStatus({ url, token }: Rig, task: BenchTask): Promise<string[]> {
  const outdir = mkdtempSync(path.join(tmpdir(), 'rowkeeper-bench-'));
  const entryPoints = [inPackage('cli', 'main.ts')];
  const external = [...FOR_NODE.external, '../../local/runtime.ts'];
  await build({ ...FOR_NODE, entryPoints, external, outdir, outExtension: { '.js': '.mjs' } });
  const env = { ...process.env, ROWKEEPER_URL: url, ROWKEEPER_TOKEN: token };
  const status = (...more: string[]) => promisify(execFile)('node', [`${outdir}/main.mjs`, 'status', ...more], { env });
  return timed({ status: () => status(), 'status of the task': () => status(task.id) }).finally(() =>
    rmSync(outdir, { recursive: true }),
  );
}

/** Each from the change of address in an open console, but the first, which loads it. */
async function timeConsole({ url, token }: Rig, task: BenchTask): Promise<string[]> {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync('command -v chromium').toString().trim(),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
  const pages = [
    ['tasks', `#token=${token}`, task.id],
    ['tables', `#/tasks/${task.id}`, '→ t'],
    ['dirty rows', `#/tasks/${task.id}/dirty`, tooLong(0).name.slice(0, 20)],
  ] as const;
  const times = pages.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    // A locator would look only every half second, and looking at each frame needs a script.
    const page = await browser.newPage({ locale: 'en-GB', bypassCSP: true });
    for (const [at, [, address, text]] of pages.entries()) {
      const isShown = `[...document.querySelectorAll('tbody')].some((rows) => rows.textContent.includes('${text}'))`;
      times[at]?.push(await seconds(() => page.goto(`${url}/${address}`).then(() => page.waitForFunction(isShown))));
    }
    await page.close();
  }
  await browser.close();
  return pages.map(([name], at) => `the console's ${name}: ${median(times[at] ?? []).toFixed(2)} s`);
}

export const LISTS: Measures = {
  async 'lists at 1,000 tables and 100,000 dirty rows'(bench) {
    const { rig } = bench;
    const task = await troubledTask(bench);
    // A checkout builds the console when it is first opened.
    await fetch(rig.url);
    const lists = await timed(listsOf(rig, task));
    return ['', ...lists, ...(await timeStatus(rig, task)), ...(await timeConsole(rig, task))].join('\n  ');
  },
};
