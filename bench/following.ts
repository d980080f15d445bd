// Has Rowkeeper or a subscription follow a PostgreSQL source, and times it.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { allItems } from '../client/index.ts';
import type { ScratchDatabase } from '../scripts/servers.ts';
import { behind, type Link } from './link.ts';
import { type Rig, seconds } from './rig.ts';
import type { Bench } from './throughput.ts';

/** Every table has a key `id`, with no row 0, and no other column that needs a value. */
export interface Schema {
  tables: string[];
  ddl: string;
  /** What the source holds at the start. */
  rows?: string;
}

interface Ends {
  source: ScratchDatabase;
  target: ScratchDatabase;
}

export interface Copy extends Ends {
  tables: string[];
  firstCopySeconds: number;
}

/** Resolves once the first copy is done, with the way to stop. */
export type Follower = (ends: Ends, tables: string[]) => Promise<() => Promise<unknown>>;

/** Asking shares the cores with the work, so a costly question is asked less often. */
export async function pollUntil(isDone: () => Promise<boolean>, everyMs = 25): Promise<void> {
  for (let askedAt = performance.now(); !(await isDone()); askedAt = performance.now())
    await sleep(Math.max(everyMs, Math.min(2 * (performance.now() - askedAt), 10 * everyMs)));
}

export const until = (database: ScratchDatabase, sql: string, expected: string[], everyMs?: number) =>
  pollUntil(async () => (await database.rows(sql)).join() === expected.join(), everyMs);

export const rowkeeper =
  (rig: Pick<Rig, 'task'>): Follower =>
  async ({ source, target }, names) => {
    const tables = names.map((name) => ({ source: name }));
    const task = await rig.task(target, { source: { type: 'postgres', url: source.url, changes: 'logical' }, tables });
    await task.start();
    await pollUntil(async () => (await allItems(task.tables)).every(({ status }) => status === 'incremental'), 50);
    return () => task.pause().then(() => task.delete({ confirm: true }));
  };

export const subscription: Follower = async ({ source, target }, tables) => {
  await source.run(`create publication peer for table ${tables}`);
  // Within one server, the subscription would wait for its own transaction while it made the slot.
  await source.run("select pg_create_logical_replication_slot('peer', 'pgoutput')");
  await target.run(`create subscription peer connection '${source.url}' publication peer with (create_slot = false)`);
  await until(target, "select bool_and(srsubstate in ('s', 'r')) from pg_subscription_rel", ['t']);
  return () => target.run('drop subscription peer');
};

export const over =
  (links: { source: Link; target?: Link }, follow: Follower): Follower =>
  async ({ source, target }, tables) =>
    follow(
      {
        source: await behind(links.source, source),
        target: links.target ? await behind(links.target, target) : target,
      },
      tables,
    );

/** The figure counts only if the target ends equal to the source. */
export async function following<T>(
  { postgres }: Pick<Bench, 'postgres'>,
  follow: Follower,
  { tables, ddl, rows = '' }: Schema,
  measure: (copy: Copy) => Promise<T>,
) {
  // The target's statistics say that its tables are empty, as they do after a restore of the schema.
  const [source, target] = [await postgres.database(ddl + rows), await postgres.database(`${ddl}; analyze ${tables}`)];
  await source.run(`vacuum analyze ${tables}`);
  const start = performance.now();
  const stop = await follow({ source, target }, tables);
  const figure = await measure({ source, target, tables, firstCopySeconds: (performance.now() - start) / 1000 });
  for (const table of tables) {
    const digest = `select count(*), sum(hashtext(x::text)) from ${table} x`;
    assert.deepEqual(await target.rows(digest), await source.rows(digest), table);
  }
  await stop();
  await until(source, 'select count(*) from pg_replication_slots', ['0']);
  return figure;
}

export const firstCopy = async ({ firstCopySeconds }: Copy) => firstCopySeconds;

/** The source's sender stands still during `work`, so both followers begin with the whole backlog in the log. */
export const catchingUp =
  (work: string) =>
  async ({ source, target, tables }: Copy) => {
    const sending = "from pg_stat_replication where state = 'streaming'";
    await until(source, `select count(*) ${sending}`, ['1']);
    const sender = Number(await source.rows(`select pid ${sending}`));
    // By a scan, each check of a key would read a table that was analysed while empty. The sender would then stay frozen
    // for so long that its reader gives the connection up, and the wait for a retry would be timed.
    await source.run('set synchronous_commit = off; set enable_seqscan = off');
    process.kill(sender, 'SIGSTOP');
    try {
      await source.run(work);
      const marks = tables.map((table) => `insert into ${table} (id) values (0);`);
      await source.run(`set synchronous_commit = on; ${marks.join('')}`);
    } finally {
      process.kill(sender, 'SIGCONT');
    }
    const marked = (some: string[]) =>
      until(target, `select ${some.map((table) => `exists (select from ${table} where id = 0)`).join(' and ')}`, ['t']);
    return seconds(() => marked(tables.slice(0, 1)).then(() => marked(tables)));
  };
