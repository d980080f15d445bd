import assert from 'node:assert/strict';
import { type ScratchDatabase, type Server, startMariadb, startMysql } from '../scripts/servers.ts';
import { bareMysqlUpsert, bareUpsert, pipedCopy, rowByRowFallback } from './baselines.ts';
import { demandCount, median, type Rig, seconds, startRig } from './rig.ts';
import { batchesOf, bodyOf, clean, ddl, duplicate, type Maker, MYSQL_DDL, negative, oneIn, tooLong } from './rows.ts';
import { ROUNDS } from './sizes.ts';

export const ROWS = 200_000;

export interface Bench {
  rig: Rig;
  postgres: Server;
  mariadb(): Promise<Server>;
}

export type Measures = Record<string, (bench: Bench) => Promise<string>>;

interface Run {
  rows?: number;
  dirty?: number;
  standing?: number;
  /** The changes are accepted first and held, and only the writer is timed. */
  writerAlone?: boolean;
}

/** Each run checks the rows that it wrote. */
export async function product(
  rig: Rig,
  database: ScratchDatabase,
  make: Maker,
  { rows = ROWS, dirty = 0, standing = 0, writerAlone }: Run = {},
) {
  const task = await rig.task(database);
  const bodies = batchesOf(rows, make).map((batch) => bodyOf(batch));
  const send = async (all: string[]) => {
    for (const body of all) await task.send(body, '');
  };
  if (writerAlone) await send(bodies).then(() => task.until('held', rows));
  else await task.start();
  await send(batchesOf(standing, tooLong, rows + 1).map((batch) => bodyOf(batch)));
  await task.until('read', standing);
  const before = await rig.usage();
  const taken = await seconds(async () => {
    await (writerAlone ? task.start() : send(bodies));
    // The API shares the writer's process here, so it is asked less often when only the writer is timed.
    assert.equal((await task.until('read', standing + rows, writerAlone ? 150 : 25)).counters.dirty, standing + dirty);
  });
  const after = await rig.usage();
  await demandCount(database, rows - dirty);
  return { task, seconds: taken, before, after };
}

/** A function that is in use has been compiled already. */
export async function warmRig(postgres: Server, options?: Parameters<typeof startRig>[0]): Promise<Rig> {
  const rig = await startRig(options);
  await product(rig, await postgres.database(ddl()), clean, { rows: 50_000 });
  return rig;
}

type Timed = () => Promise<number>;

/** The median of a few rounds, in each of which the two run one after the other. */
export async function ratio(baseline: Timed, measured: Timed, rows = ROWS): Promise<string> {
  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await baseline(), await measured()]);
  const rate = (side: 0 | 1) => Math.round(rows / median(rounds.map((round) => round[side])) / 1000);
  return `${median(rounds.map(([base, own]) => base / own)).toFixed(2)} (${rate(1)}k against ${rate(0)}k rows/s)`;
}

const on =
  ({ rig, postgres }: Bench, make: Maker, run?: Run, table = ddl()): Timed =>
  async () =>
    (await product(rig, await postgres.database(table), make, run)).seconds;
const floor =
  ({ postgres }: Bench): Timed =>
  async () =>
    bareUpsert(await postgres.database(ddl()), batchesOf(ROWS, clean));
const onePercent = { dirty: ROWS / 100 };
const UNIQUE = ddl('t', ', unique (email)');

function badRowsOn(name: string, start: () => Promise<Server>): Measures {
  const measure =
    (bad: Maker, table: string) =>
    async ({ rig }: Bench) => {
      const server = await start();
      const run = (make: Maker, options?: Run) => async () =>
        (await product(rig, await server.database(table), make, options)).seconds;
      return ratio(run(clean), run(oneIn(100, bad), onePercent)).finally(() => server.stop());
    };
  return {
    [`${name}: 1% too long / clean`]: measure(tooLong, MYSQL_DDL),
    [`${name}: 1% failing a check / clean`]: measure(negative, MYSQL_DDL),
    [`${name}: 1% failing a unique index / clean`]: measure(
      duplicate,
      `${MYSQL_DDL}; create unique index one on t (email)`,
    ),
  };
}

export const THROUGHPUT: Measures = {
  'clean, the writer alone / floor': (bench) => ratio(floor(bench), on(bench, clean, { writerAlone: true })),
  'clean, end to end / floor': (bench) => ratio(floor(bench), on(bench, clean)),
  '1% too long / clean': (bench) => ratio(on(bench, clean), on(bench, oneIn(100, tooLong), onePercent)),
  '1% failing a check / clean': (bench) => ratio(on(bench, clean), on(bench, oneIn(100, negative), onePercent)),
  '1% failing a unique index / clean': (bench) =>
    ratio(on(bench, clean, {}, UNIQUE), on(bench, oneIn(100, duplicate), onePercent, UNIQUE)),
  '10% too long / clean': (bench) => ratio(on(bench, clean), on(bench, oneIn(10, tooLong), { dirty: ROWS / 10 })),
  '10% failing a check / clean': (bench) =>
    ratio(on(bench, clean), on(bench, oneIn(10, negative), { dirty: ROWS / 10 })),
  'clean with 90,000 dirty rows standing / clean': (bench) =>
    ratio(on(bench, clean), on(bench, clean, { standing: 90_000 })),

  '1% failing a check / a sink that falls back to single rows'(bench) {
    const [rows, make] = [50_000, oneIn(100, negative)];
    const fallback = async () => {
      const database = await bench.postgres.database(ddl());
      return rowByRowFallback(database, batchesOf(rows, make)).finally(() => demandCount(database, rows * 0.99));
    };
    return ratio(fallback, on(bench, make, { rows, dirty: rows / 100 }), rows);
  },

  async 'full sync / piped COPY'({ rig, postgres }) {
    const rows = 3 * ROWS;
    const source = await postgres.database(ddl());
    await bareUpsert(source, batchesOf(rows, clean));
    await source.run('vacuum analyze');
    const sync = async () => {
      const target = await postgres.database(ddl());
      const task = await rig.task(target, { source: { type: 'postgres', url: source.url, changes: 'push' } });
      return seconds(() => task.start().then(() => task.until('written', rows))).finally(() =>
        demandCount(target, rows),
      );
    };
    return ratio(async () => pipedCopy(source, await postgres.database(ddl())), sync, rows);
  },

  async 'MariaDB: clean, end to end / its floor'({ rig, mariadb }) {
    const database = async () => (await mariadb()).database(MYSQL_DDL);
    return ratio(
      async () => bareMysqlUpsert(await database(), batchesOf(ROWS, clean)),
      async () => (await product(rig, await database(), clean)).seconds,
    );
  },

  ...badRowsOn('MariaDB', startMariadb),
  ...badRowsOn('MySQL 8.4', () => startMysql('8.4')),
};
