// Random schemas of related tables, each followed by a task, while the runtime is killed. The source is the judge.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { allItems, createClient } from '../../client/index.ts';
import { spawnRuntime } from '../../scripts/runtime-process.ts';
import { freePort, startMariadb, startPostgres } from '../../scripts/servers.ts';
import { seeded } from '../simulation/random.ts';
import { databasesOn } from '../support/databases.ts';
import { range, scratchFolder } from '../support/runtime.ts';
import { plainUserOf } from './plain-user.ts';
import { countingTrigger, randomSchema, randomTransaction } from './random-schema.ts';

// SEEDS=12 replays one schema and its transactions, and SEEDS=0-199 runs a range.
const [first, last = first] = (process.env.SEEDS ?? '0-13').split('-').map(Number);
const AT_ONCE = 7;
const CHECKPOINTS = 3;

const servers = {
  postgres: databasesOn(startPostgres),
  mysql: databasesOn(startMariadb),
};

const KINDS = [
  { from: 'postgres', to: 'postgres' },
  { from: 'postgres', to: 'postgres', hasTrigger: true },
  { from: 'postgres', to: 'postgres', isUnprivileged: true },
  { from: 'postgres', to: 'mysql' },
  { from: 'mysql', to: 'mysql' },
  { from: 'mysql', to: 'postgres' },
  { from: 'mysql', to: 'postgres', lacksKeys: true },
];

async function setUp(client, seed) {
  const random = seeded(seed);
  const { from, to, hasTrigger, isUnprivileged, lacksKeys } = KINDS[seed % KINDS.length];
  const schema = randomSchema(random, { canDefer: from === 'postgres' && to === 'postgres' });
  const ddl = [schema.tablesSql, schema.keysSql, ...(hasTrigger ? [countingTrigger(schema)] : [])].join(';\n');
  const [source, target] = [await servers[from](ddl), await servers[to](lacksKeys ? schema.tablesSql : ddl)];
  const task = client.task(`seed-${seed}`);
  await task.put({
    source: { type: from, url: source.url, changes: from === 'postgres' ? 'logical' : 'binlog' },
    target: { type: to, url: (isUnprivileged ? await plainUserOf(target) : target).url },
    tables: schema.tables.map(({ name }) => ({ source: name })),
  });
  const story = [ddl];

  /** A login without the replica's right is told which keys to drop. The others stay on while it writes. */
  async function start() {
    const refused = await task.start().then(
      () => undefined,
      (error) => error,
    );
    if (!refused) return;
    const drops = isUnprivileged && refused.message.match(/ALTER TABLE \S+ DROP CONSTRAINT[^;]*;/g);
    if (!drops) throw refused;
    await target.run(drops.join(''));
    story.push(`-- at the target: ${drops.join(' ')}`);
    await task.start();
  }

  const contents = async (database) => {
    const rows = {};
    for (const { name } of schema.tables) rows[name] = await database.rows(`select * from ${name} order by id`);
    return rows;
  };

  async function change(count, options) {
    for (let left = count; left > 0; left--) {
      const sql = `begin; ${randomTransaction(random, schema, options).join('; ')}; commit`;
      await source.run(sql).then(
        () => story.push(sql),
        () => source.run('rollback'),
      );
      if (!options && random.chance(0.2)) await sleep(random.below(120));
    }
  }

  async function check() {
    const state = async () => ({
      rows: await contents(target),
      dirty: (await allItems(task.dirty)).map(({ table, op, row, message }) => ({ table, op, row, message })),
      unsettled: (await allItems(task.tables))
        .filter(
          ({ status, lagSeconds, drift, error }) => status !== 'incremental' || lagSeconds !== 0 || drift || error,
        )
        .map(({ source, status, lagSeconds, drift, error }) => ({ source, status, lagSeconds, drift, error })),
    });
    const message = `SEEDS=${seed}${first === last ? `\n${story.join(';\n')}` : ''}`;
    await expect
      .poll(state, { message, timeout: 60_000, interval: 400 })
      .toEqual({ rows: await contents(source), dirty: [], unsettled: [] });
    story.push('-- equal');
  }

  await change(120, { mostlyInserts: true });
  return { task, start, change, check };
}

const groups = range(Math.ceil((last - first + 1) / AT_ONCE), (number) => {
  const start = first + (number - 1) * AT_ONCE;
  return [start, Math.min(last, start + AT_ONCE - 1)];
});

test.each(groups)(
  'seeds %i to %i: the target equals the source at each checkpoint',
  { timeout: 400_000 },
  async (start, end) => {
    const [folder, port, random] = [scratchFolder(), await freePort(), seeded(start)];
    let runtime = await spawnRuntime(folder, port);
    onTestFinished(() => runtime.kill());
    const runs = [];
    for (let seed = start; seed <= end; seed++) runs.push(await setUp(createClient(runtime), seed));
    const inAll = (work) => Promise.all(runs.map(work));

    await inAll((run) => Promise.all([run.start(), run.change(60)]));
    for (let checkpoint = 0; checkpoint < CHECKPOINTS; checkpoint++) {
      const changing = inAll(({ change }) => change(120));
      await sleep(random.below(1500));
      await runtime.kill();
      runtime = await spawnRuntime(folder, port);
      await changing;
      const failures = await inAll(({ check }) => check().catch((error) => error));
      for (const failure of failures.filter(Boolean))
        expect.soft(failure.actual, failure.message).toEqual(failure.expected);
      if (failures.some(Boolean)) return;
    }
    await inAll(({ task }) => task.pause().then(() => task.delete({ confirm: true })));
  },
);
