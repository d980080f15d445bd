import { expect, test } from 'vitest';
import { allItems } from '../../../client/index.ts';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const engines = { postgres: databasesOn(startPostgres), mysql: databasesOn(startMariadb) };

const tables = (count, withIndexes) =>
  range(
    count,
    (n) => `create table t${n} (id int primary key, parent int, code int not null default 0
      ${withIndexes ? `, unique (code), check (id > 0), foreign key (parent) references t${Math.ceil(n / 2)} (id)` : ''});`,
  ).join('');

/** The target has half of the tables, and those lack their constraints. */
async function queriesFor(count, sourceEngine, targetEngine) {
  const source = await behindWire(await engines[sourceEngine](tables(count, true)));
  const target = await behindWire(await engines[targetEngine](tables(count / 2, false)));
  const schema = source.type === 'mysql' ? new URL(source.url).pathname.slice(1) : 'public';
  const task = await rig.define(target, [`${schema}.*`], from(source));
  expect((await task.plan(task.definition)).tables).toHaveLength(count);
  const kinds = (await allItems(task.schema)).map(({ kind }) => kind);
  const counted = (kind) => kinds.filter((one) => one === kind).length;
  expect(['table', 'unique', 'foreign-key'].map(counted)).toEqual([count / 2, count, count]);
  // Only what names a catalog is counted. One query may show many tables.
  return [source, target].map(
    ({ sent }) => sent.match(/(from|join) (pg_|information_schema)|(show create table [^ ;]+;?)+/gi).length,
  );
}

test.each([
  ['postgres', 'mysql'],
  ['mysql', 'postgres'],
])('a plan and the differences from %s to %s take no more queries for more tables', async (...pair) => {
  const [many, few] = [await queriesFor(40, ...pair), await queriesFor(4, ...pair)];
  // One query for each further table would add 18 or more. A pool that opens another connection adds two.
  for (const end of [0, 1]) expect(many[end] - few[end]).toBeLessThan(18);
});
