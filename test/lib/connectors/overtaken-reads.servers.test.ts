import { describe, expect, onTestFinished, test } from 'vitest';
import { connectors } from '../../../lib/connectors/databases.ts';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';

const NAMES = ['parent', 'child'];
const PARENT = 'create table parent (id int primary key)';
const CHILD = `create table child (id int primary key, p int, note json,
  constraint to_parent foreign key (p) references parent (id) on delete cascade)`;

const asked = NAMES.map((name) => ({ source: name, target: name }));
const shapes = (tables) =>
  [...tables].map(([name, { columns, primaryKey }]) => `${name} (${columns.map((one) => one.name)}) by ${primaryKey}`);

const READS = {
  'an inspection of the source': async (ends, database) =>
    (await (await ends.source(from(database).source, 'slot')).inspect(asked)).structures,
  "a read of the source's structure": async (ends, database) =>
    Object.entries((await (await ends.sourceStructure(database)).read(NAMES)).tables),
  'a description of the target': async (ends, database) => (await ends.target(database)).describe(NAMES),
};

describe.each([
  ['MySQL', () => startMysql('8.4', ['sync-binlog=0', 'innodb-flush-log-at-trx-commit=0'])],
  ['MariaDB', startMariadb],
  ['PostgreSQL', startPostgres],
])('%s', (_, start) => {
  const databaseWith = databasesOn(start);

  test.each(Object.keys(READS))('%s has a table whole or not at all, whenever it is dropped', async (name) => {
    const database = await behindWire(await databaseWith(`${PARENT}; ${CHILD}`));
    const ends = connectors(undefined, undefined);
    onTestFinished(() => ends.close());
    const read = async () => shapes(await READS[name](ends, database));
    const whole = await read();
    expect(whole).toEqual(['parent (id) by id', 'child (id,p,note) by id']);
    for (let place = 1, sent = 1; sent >= place - 1; place++) {
      sent = 0;
      database.before({ test: (text) => /select|show/i.test(text) && ++sent === place }, () =>
        database.run('drop table child'),
      );
      expect([whole, whole.slice(0, 1)], `before query ${place}`).toContainEqual(await read());
      if (sent === place) await database.run(CHILD);
    }
  });
});
