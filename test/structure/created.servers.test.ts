// SEEDS=7 replays one seed, and SEEDS=0-99 runs a range.
import { expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../scripts/servers.ts';
import { seeded } from '../simulation/random.ts';
import { databasesOn } from '../support/databases.ts';
import { withEnds } from './ends.ts';
import { randomRules, randomStructure } from './random-structure.ts';

const [first, last = first] = (process.env.SEEDS ?? '0').split('-').map(Number);
const SOURCES = {
  PostgreSQL: databasesOn(() => startPostgres()),
  MySQL: databasesOn(() => startMysql()),
  MariaDB: databasesOn(() => startMariadb()),
};
const TARGETS = { ...SOURCES, GaussDB: async () => ({ ...(await SOURCES.PostgreSQL()), type: 'gaussdb' }) };
const PAIRS = Object.keys(SOURCES).flatMap((from) => Object.keys(TARGETS).map((to) => [from, to]));

/** MySQL adds an index of its own for a foreign key that has none. */
const isMendable = ({ alterations, isTargetsOwn }) =>
  alterations.some(({ index }) => !(isTargetsOwn && index?.isNeeded));

const columnsOf = ({ tables }) =>
  Object.keys(tables)
    .sort()
    .flatMap((table) =>
      tables[table].columns.map((one) => [table, one.name, one.declaration, one.collation, one.nullable].join(' ')),
    );

test.each(PAIRS)(
  'from %s to %s, the wanted structure, once created, has no difference from itself',
  async (from, to) => {
    for (let seed = first; seed <= last; seed++) {
      const random = seeded(seed * PAIRS.length + PAIRS.findIndex((pair) => pair.join() === `${from},${to}`));
      const [source, target] = [await SOURCES[from](), await TARGETS[to]()];
      await source.run(randomStructure(random, source.type));
      await withEnds(source, target, randomRules(random), async ({ compare, mend }) => {
        const before = await compare();
        expect(before.wanted.problems).toEqual({});
        const { actual, wanted, differences } = await mend();
        expect(differences.filter(isMendable).map(({ reason, subject }) => `${reason} ${subject}`)).toEqual([]);
        expect(columnsOf(actual)).toEqual(columnsOf(before.wanted));
        expect(columnsOf(wanted)).toEqual(columnsOf(before.wanted));
      }).catch((error) => expect.soft(`${error.message} ${JSON.stringify(error.actual)}`, `SEEDS=${seed}`).toBe(''));
    }
  },
);
