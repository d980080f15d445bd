import { expect, test } from 'vitest';
import { SCENARIOS, simulate } from './simulate.ts';

// SEEDS=1234 replays one seed, and SEEDS=0-9999 runs a range.
const [first, last = first] = (process.env.SEEDS ?? '0-399').split('-').map(Number);

test(`seeds ${first} to ${last} end equal to the model`, { timeout: 0 }, async () => {
  const failures = [];
  for (let seed = first; seed <= last && failures.length < 5; seed++) {
    await simulate(seed).catch((error) => failures.push(`SEEDS=${seed}: ${error.stack}`));
  }
  expect(failures.join('\n\n')).toBe('');
});

test('a seed replays exactly', async () => {
  for (const seed of SCENARIOS.keys()) expect(await simulate(seed)).toBe(await simulate(seed));
});
