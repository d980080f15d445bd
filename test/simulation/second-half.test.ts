import { expect, test } from 'vitest';
import { failuresAmong, HALVES } from './seeds.ts';

test.runIf(HALVES[1].length > 0)('the second half of the seeds ends right', { timeout: 0 }, async () => {
  expect(await failuresAmong(HALVES[1])).toBe('');
});
