import fc from 'fast-check';
import { expect, test } from 'vitest';
import { followWaits } from '../../../lib/model/state/roots.ts';

test('the counts and roots are those of walking each chain, circles too', () => {
  const row = fc.integer({ min: 0, max: 11 }).map(String);
  const links = fc.array(fc.tuple(row, row)).map((pairs) => new Map(pairs.filter(([from, to]) => from !== to)));
  const property = fc.property(links, (awaited) => {
    const [waiting, roots] = [new Map(), new Map()];
    for (const id of awaited.keys()) {
      const chain = new Set([id]);
      for (const one of chain) if (awaited.has(one)) chain.add(awaited.get(one));
      for (const other of [...chain].slice(1)) waiting.set(other, (waiting.get(other) ?? 0) + 1);
      if (!awaited.has([...chain].at(-1))) roots.set(id, [...chain].at(-1));
    }
    expect(followWaits(awaited)).toEqual({ waiting, roots });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
