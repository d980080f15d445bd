// Takes stories through an upgrade. Each runs under the old release until its last `yield`, and then under this one.
// A `yield` waits for the next stage:
//   'stall'  every story has stored what it needs, so writers may be caught in mid-step
//   'queue'  all four writers are caught, so whatever is sent stays in the queue
//   'down'   the old release has been killed
//   'new'    this one has started on its data
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { allItems, createClient } from '../../client/index.ts';
import { spawnRuntime, TOKEN } from '../../scripts/runtime-process.ts';
import { freePort, startMariadb, startPostgres } from '../../scripts/servers.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { withHelpers } from '../support/runtime.ts';
import { checkOut } from './release.ts';

const STEP_MS = 120_000;

/** Answers the stage that the story waits for next. */
async function goOn({ name, steps, awaited }) {
  const late = sleep(STEP_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('It never ended')));
  try {
    return (await Promise.race([steps.next(), late])).value;
  } catch (cause) {
    throw new Error(`"${name}" failed at the stage "${awaited}"`, { cause });
  }
}

/** Makes a test of each story. Exactly four of them must catch a writer. */
export async function upgradeFrom(commit, given) {
  const dataDir = mkdtempSync(`${tmpdir()}/rowkeeper-upgrade-`);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const client = createClient({ url, token: TOKEN });
  const [wires, endings] = [[], []];
  let [runtime, tasks] = [undefined, 0];

  const world = {
    client,
    postgres: databasesOn(startPostgres),
    mysql: databasesOn(startMariadb),
    objects: () =>
      readdirSync(`${dataDir}/objects`).map((name) => readFileSync(`${dataDir}/objects/${name}`, 'latin1')),
    as: (token) => createClient({ url, token }),
    async wire(database) {
      wires.push(await behindWire(database, (end) => endings.push(end)));
      return wires.at(-1);
    },
    async start({ type, url }, tables, settings) {
      const task = withHelpers(client.task(`task-${++tasks}`));
      await task.put({ target: { type, url }, tables: tables.map((source) => ({ source })), ...settings });
      await task.start();
      return task;
    },
    pass: (advanceSeconds) =>
      fetch(`${url}/_local/clock`, {
        method: 'POST',
        headers: { authorization: `Bearer ${TOKEN}` },
        body: JSON.stringify({ advanceSeconds }),
      }),
  };

  const stories = Object.entries(given).map(([name, story]) => ({ name, steps: story(world), awaited: 'old' }));

  async function enter(stage) {
    for (const story of stories.filter(({ awaited }) => awaited === stage)) story.awaited = await goOn(story);
  }

  async function upgrade() {
    const release = await checkOut(commit);
    runtime = await spawnRuntime(dataDir, port, [process.execPath, '--import', 'tsx', `${release}/cli/main.ts`]);
    for (const stage of ['old', 'stall', 'queue']) await enter(stage);
    await runtime.kill();
    for (const wire of wires) wire.dropConnections();
    await enter('down');
    runtime = await spawnRuntime(dataDir, port);
  }

  let upgrading;

  /** The first test that runs takes all stories through the upgrade. */
  const afterUpgrade = (name, check) =>
    test(name, { timeout: 600_000 }, async () => {
      upgrading ??= upgrade();
      await upgrading;
      await check();
    });

  afterAll(async () => {
    await runtime?.kill();
    for (const end of endings) end();
    rmSync(dataDir, { recursive: true });
  });

  for (const story of stories)
    afterUpgrade(`the data goes on: ${story.name}`, async () => expect(await goOn(story)).toBeUndefined());

  afterUpgrade('every task can be read, sent back as it is shown, paused, started and deleted', async () => {
    const all = await allItems(client.tasks);
    expect(all).toHaveLength(tasks);
    for (const { id, definition, revision } of all) {
      const task = client.task(id);
      await Promise.all([
        task.tables(),
        task.summary({ remedies: true }),
        task.operations(),
        task.logs(),
        task.history(),
      ]);
      await task.put(definition, { revision });
      await task.pause();
      expect((await task.start()).status).toBe('running');
      await task.pause();
      await task.delete({ confirm: true });
    }
    const anyDatabase = await world.postgres();
    await expect.poll(() => anyDatabase.rows('select slot_name from pg_replication_slots')).toEqual([]);
  });
}
