import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { allItems, createClient } from '../../client/index.ts';
import { startRuntime } from '../../local/runtime.ts';
import { deniedAmong, permissionFor } from './permissions.ts';

export function scratchFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), 'rowkeeper-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const insert = (table, row) => ({ table, op: 'insert', row });
export const update = (table, row, before) => ({ table, op: 'update', row, before });
export const range = (count, make) => Array.from({ length: count }, (_, at) => make(at + 1));
export const refusal = (promise) =>
  promise.then(
    () => expect.unreachable('It should have been refused'),
    (error) => error,
  );

export function withHelpers(api, id) {
  const state = async (name) => {
    const table = await api.table(name).get();
    return { ...table, ...table.counters };
  };
  return {
    ...api,
    id,
    reaches: (name, expected, timeout) =>
      expect.poll(() => state(name), timeout && { timeout }).toMatchObject(expected),
    becomes: (status) => expect.poll(async () => (await api.get()).status).toBe(status),
    done: async (started) => api.wait(await started),
    dirtyRows: () => allItems(api.dirty),
    causes: async () =>
      Object.fromEntries((await allItems(api.dirty)).map(({ key, cause }) => [Object.values(key ?? {}).join(), cause])),
    alertsOf: async (kind) => (await allItems(api.alerts)).filter((alert) => alert.kind === kind),
  };
}

export const removeAfterTest = (api) =>
  onTestFinished(async () => {
    await api.pause().catch(() => {});
    await api.delete({ confirm: true }).catch(() => {});
  });

/** One embedded runtime for a test file. At the end, every AWS call that it made must be allowed by the stack's roles. */
export function embeddedRuntime(options = {}) {
  const used = new Set();
  const dataDir = mkdtempSync(path.join(tmpdir(), 'rowkeeper-test-'));
  let count = 0;
  const rig = {
    logged: [],
    dataDir,

    async define(database, tables, settings = {}) {
      const id = `task-${++count}`;
      const definition = {
        target: { type: database.type, url: database.url },
        tables: tables.map((one) => (one.source ? one : { source: one })),
        ...settings,
      };
      const api = rig.client.task(id);
      await api.put(definition);
      removeAfterTest(api);
      return { ...withHelpers(api, id), definition };
    },

    async start(database, tables, settings) {
      const task = await rig.define(database, tables, settings);
      await task.start();
      return task;
    },

    /** Moves the clock, and lets what falls due run. */
    async pass(seconds) {
      await rig.runtime.advance(seconds);
      await sleep(30);
      await rig.runtime.settle();
    },

    async call(method, route, body, headers = {}) {
      const response = await fetch(rig.runtime.url + route, {
        method,
        body,
        headers: { authorization: `Bearer ${rig.runtime.token}`, ...headers },
      });
      const [type, text] = [response.headers.get('content-type'), await response.text()];
      return { status: response.status, type, text, json: type.includes('json') ? JSON.parse(text) : undefined };
    },
  };

  beforeAll(async () => {
    const log = { write: (level, message) => rig.logged.push(`${level} ${message}`) };
    rig.runtime = await startRuntime({
      dataDir,
      port: 0,
      ...options,
      log,
      onAwsCall(caller, call) {
        used.add(permissionFor(caller, call));
        options.onAwsCall?.(caller, call);
      },
    });
    rig.client = createClient(rig.runtime);
  });

  afterAll(async () => {
    await rig.runtime.stop();
    rmSync(dataDir, { recursive: true });
    used.delete(undefined);
    expect(deniedAmong(used)).toEqual([]);
    expect(rig.logged.filter((line) => line.includes('Unexpected'))).toEqual([]);
  });
  return rig;
}
