import { test } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, insert, range } from '../support/runtime.ts';
import { consoleOf } from './browser.ts';
import { inspect } from './looks.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const open = consoleOf(rig);

test('a task leads with its root row, a grandchild opens it, and ignoring it says what is left', async () => {
  const target = await database(`create table people (id int primary key, name varchar(3));
    create table tickets (id int primary key, owner int references people);
    create table replies (id int primary key, ticket int references tickets)`);
  const task = await rig.start(target, ['people', 'tickets', 'replies']);
  const tickets = range(3, (id) => insert('tickets', { id, owner: 5 }));
  await task.send([
    insert('people', { id: 5, name: 'too long' }),
    ...tickets,
    insert('replies', { id: 77, ticket: 1 }),
  ]);
  await task.reaches('replies', { dirty: 1 });
  const { page, button, sees } = await open(`tasks/${task.id}/dirty`);
  await sees(/1 row in people: name is too long\. 4 rows are waiting/);
  await button('77').click();
  const panel = page.locator('.panel');
  await sees(/Waits for tickets 1/, panel);
  await inspect(page, 'roots');
  await panel.getByRole('button', { name: 'Open the root row' }).click();
  await sees('4 rows are waiting.', panel);
  await panel.getByRole('textbox', { name: 'name' }).fill('still too long');
  await panel.getByRole('button', { name: 'Retry with these values' }).click();
  await sees('The target refused your values too', panel);
  await panel.getByRole('button', { name: 'Undo' }).click();
  await panel.getByRole('button', { name: 'Ignore' }).click();
  await sees('Other dirty rows that would be left waiting for these: 4.');
});
