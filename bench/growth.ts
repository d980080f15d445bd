// A first copy and a backlog from a log, at one size and at ten times that. Each function has a process of its own.
import { startEnvironments } from './environments.ts';
import { catchingUp, following, rowkeeper, type Schema } from './following.ts';
import { median, taskMaker } from './rig.ts';
import { ROUNDS, scaled } from './sizes.ts';
import type { Bench, Measures } from './throughput.ts';
import { CLOSE_TICKETS, modules, tickets, writesOverModules } from './workloads.ts';

type Load = (size: number) => [schema: Schema, work: string];

async function figuresOf(bench: Bench, [schema, work]: ReturnType<Load>): Promise<Record<string, number>> {
  const environments = await startEnvironments();
  const follower = rowkeeper({ task: taskMaker(environments.client) });
  return following(bench, follower, schema, async (copy) => ({
    'copy, s': copy.firstCopySeconds,
    'catching up, s': await catchingUp(work)(copy),
    'reader, MB': environments.peakOf('reader'),
    'writer, MB': environments.peakOf('writer'),
  })).finally(environments.stop);
}

const tenfold = (small: number, load: Load) => async (bench: Bench) => {
  const rounds: Record<string, number>[][] = [];
  for (let round = 0; round < ROUNDS; round++)
    rounds.push([await figuresOf(bench, load(small)), await figuresOf(bench, load(10 * small))]);
  const figure = (name: string, side: number) =>
    median(rounds.map((round) => round[side]?.[name] as number)).toFixed(1);
  return Object.keys(rounds[0]?.[0] ?? {})
    .map((name) => `${name}: ${figure(name, 0)}, then ${figure(name, 1)}`)
    .join('; ');
};

const ROWS_A_TABLE = 100;

export const GROWTH: Measures = {
  'growth: from 100,000 rows to 1,000,000': tenfold(scaled(100_000), (rows) => [tickets(rows), CLOSE_TICKETS]),
  'growth: from 100 tables to 1,000': tenfold(scaled(100), (count) => [
    modules(count, ROWS_A_TABLE),
    writesOverModules(count, ROWS_A_TABLE, 20 * count),
  ]),
};
