import { expect, test } from 'vitest';
import { failuresAmong, HALVES } from './seeds.ts';
import { SCENARIOS, simulate } from './simulate.ts';

test('the first half of the seeds ends right', { timeout: 0 }, async () => {
  expect(await failuresAmong(HALVES[0])).toBe('');
});

test('a seed of each scenario replays exactly', async () => {
  for (const seed of SCENARIOS.keys()) expect(await simulate(seed)).toBe(await simulate(seed));
});
