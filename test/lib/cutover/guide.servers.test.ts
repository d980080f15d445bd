import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';

import { expect, test } from 'vitest';
import { inPackage } from '../../../lib/general/package-root.ts';
import { postgresTool, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual } from '../../support/replication.ts';
import { embeddedRuntime, removeAfterTest, scratchFolder } from '../../support/runtime.ts';
import { whileBusy } from '../../support/verify.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);

const SHOP = `create schema sales;
  create table customers (id serial primary key, name text not null, referrer int references customers);
  create table sales.orders (id bigint generated always as identity primary key, customer int not null references customers on delete cascade);
  create table visits (customer int); alter table visits replica identity full;
  create function visit() returns trigger language plpgsql as $$ begin insert into public.visits values (new.customer); return new; end $$;
  create trigger visit after insert on sales.orders for each row execute function visit();
  insert into customers (name, referrer) select 'c' || n, nullif(n + 1, 101) from generate_series(1, 100) n;
  insert into sales.orders (customer) select n % 100 + 1 from generate_series(1, 500) n;`;

/** `follow` runs the commands under the guide's headings with these numbers. */
function guideFor(source, target) {
  const sections = readFileSync(inPackage('docs', 'move-a-database.md'), 'utf8').split(/^## /m);
  const cwd = scratchFolder();
  for (const id of ['move', 'move-back']) removeAfterTest(rig.client.task(id));
  const env = {
    ...process.env,
    PATH: `${path.dirname(postgresTool('pg_dump'))}:${process.env.PATH}`,
    ROWKEEPER_URL: rig.runtime.url,
    ROWKEEPER_TOKEN: rig.runtime.token,
    SOURCE_URL: source.url,
    TARGET_URL: target.url,
    SOURCE_PASSWORD: new URL(source.url).password,
    TARGET_PASSWORD: new URL(target.url).password,
  };
  const alias = `rowkeeper() { "${inPackage('node_modules', '.bin', 'tsx')}" "${inPackage('cli', 'main.ts')}" "$@"; }`;
  const blockOf = (step) => sections[step].match(/```sh\n([^`]*)```/)[1];
  const run = (script) =>
    new Promise((resolve) =>
      execFile('bash', ['-ec', `${alias}\n${script}`], { cwd, env }, (error, out, err) =>
        resolve({ code: error?.code ?? 0, text: out + err }),
      ),
    );
  return { run, follow: (...steps) => run(steps.map(blockOf).join('')) };
}

const ending = (code, pattern) => ({ code, text: expect.stringMatching(pattern) });

const trade = (count) => `insert into sales.orders (customer) values (${(count % 100) + 1})`;

/** The rows are equal, and the next order gets the same number and fires the same trigger. */
async function expectMoved(source, target) {
  const order = 'insert into sales.orders (customer) values (1) returning id';
  expect(await target.rows(order)).toEqual(await source.rows(order));
  for (const table of ['customers', 'sales.orders', 'visits']) await expectEqual(source, target, table);
  await expect(target.run('insert into sales.orders (customer) values (0)')).rejects.toThrow(/foreign key/);
  await expect.poll(() => source.rows('table pg_replication_slots')).toEqual([]);
}

test('the guide moves a running database into tables that Rowkeeper creates, and back', {
  timeout: 300_000,
}, async () => {
  const [source, target] = [await database(SHOP), await database()];
  const { follow } = guideFor(source, target);
  expect(await whileBusy(source, trade, () => follow(2, 3, 4, 5))).toEqual(ending(0, /no differences/));
  expect(await whileBusy(source, trade, () => follow(6))).toEqual(
    ending(3, /still written[\s\S]*Not ready: 1 problem/),
  );
  expect(await follow(7)).toEqual(ending(0, /Ready/));
  await target.run(`${trade(1)}; delete from customers where id = 1; insert into customers values (1, 'again')`);
  expect(await follow(8)).toEqual(ending(0, /Ready/));
  await expectMoved(source, target);
});

test('the guide moves a running database into the tables of a dump', { timeout: 300_000 }, async () => {
  const [source, target] = [await database(SHOP), await database()];
  const { run, follow } = guideFor(source, target);
  expect(await whileBusy(source, trade, () => follow(1, 2, 3))).toMatchObject({ code: 0 });
  await target.run("update customers set name = 'x' where id = 7");
  expect(await follow(6)).toEqual(ending(3, /id=7 +different +name[\s\S]*Not ready/));
  expect(await run('rowkeeper verify move --json')).toEqual(ending(3, /"kind": ?"different"/));
  expect(await run('rowkeeper verify move --repair --yes')).toEqual(ending(0, /Repaired 1 row/));
  expect(await follow(7, 9)).toEqual(ending(0, /Ready/));
  await expectMoved(source, target);
});
