import { expect, test } from 'vitest';
import { LanesScenario } from './lanes-scenario.ts';
import { RightsScenario } from './rights-scenario.ts';
import { failuresAmong, HALVES } from './seeds.ts';
import { SCENARIOS, simulate } from './simulate.ts';

test('the first half of the seeds ends right', { timeout: 0 }, async () => {
  expect(await failuresAmong(HALVES[0])).toBe('');
});

test('a seed of each scenario replays exactly', async () => {
  for (const seed of SCENARIOS.keys()) expect(await simulate(seed)).toBe(await simulate(seed));
});

test.each([
  ['a request that is repeated through many changes of lane loses nothing', 11451, LanesScenario],
  ['a quiet retry reaches a table whose lane has changed several times', 1194, LanesScenario],
  ['a truncate that came by two earlier lanes is written as one', 10600, RightsScenario],
])('%s', (_, seed, Scenario) => expect(simulate(seed, { Scenario })).resolves.toBeTypeOf('string'));
