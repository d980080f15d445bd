// A producer does not tell of MySQL's cascades, and a filter may drop the update that shows one.
import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];

const LIBRARY = `create table shelves (id int primary key, code int unique, room int);
  create table books (id int primary key, shelf int, foreign key (shelf) references shelves (code) on update cascade);
  insert into shelves values (1, 1, 1), (2, 2, 2); insert into books values (10, 2)`;

test("a filtered row's update marks the tables that it may cascade to, and only then", async () => {
  const tables = [{ source: 'shelves', where: { room: 1 } }, 'books'];
  const settings = { ...from(await mariadb(LIBRARY), 'push'), format: 'debezium' };
  const task = await rig.start(await postgres(), tables, settings);
  await task.reaches('books', { status: 'incremental' });
  async function update(pos, changed) {
    const before = { id: 2, code: 2, room: 2 };
    const source = { connector: 'mysql', db: 'shop', table: 'shelves', file: 'bin.000001', pos, row: 0 };
    await task.send(JSON.stringify({ op: 'u', before, after: { ...before, ...changed }, source }));
    await rig.runtime.settle();
  }
  await update(4, { room: 3 });
  await task.reaches('books', { drift: null });
  await update(8, { code: 9 });
  await task.reaches('books', { drift: expect.stringContaining("a filter hides their parent's update") });
});
