// SEEDS=1234 replays one seed, and SEEDS=0-9999 runs a range. Each half of it has a test file, and so a core, of its own.
import { simulate } from './simulate.ts';

const MOST_FAILURES = 5;

const [first, last = first] = (process.env.SEEDS ?? '0-399').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);
const middle = Math.ceil(seeds.length / 2);

export const HALVES = [seeds.slice(0, middle), seeds.slice(middle)];

export async function failuresAmong(some) {
  const failures = [];
  for (const seed of some) {
    await simulate(seed).catch((error) => failures.push(`SEEDS=${seed}: ${error.stack}`));
    if (failures.length === MOST_FAILURES) break;
  }
  return failures.join('\n\n');
}
