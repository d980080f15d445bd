import { setTimeout as sleep } from 'node:timers/promises';
import { allItems, type Client, type Row } from '../../client/index.ts';
import { SETTLING_SECONDS } from '../../lib/model/state/verification.ts';
import { startEmbeddedPostgres } from '../../local/embedded-postgres.ts';
import type { Runtime } from '../../local/runtime.ts';
import { summaryReport, tablesReport } from '../reports.ts';
import { say } from '../terminal.ts';
import { verifyReport } from '../verify-reports.ts';
import { A_DAY_OF_TRADE, LONGER_SKUS, NEW_PRICES, SHOP, type Statement, WAREHOUSE } from './shop.ts';

const ID = 'sample';
const WINDOW_SECONDS = 181;

/** Its databases live in memory, so the sample starts afresh each time. */
export async function tellSample(runtime: Runtime, client: Client, setup: string, print = say) {
  print('Starting two embedded PostgreSQL databases: a shop, and a stricter warehouse...');
  const [shop, warehouse] = await Promise.all([startEmbeddedPostgres(SHOP), startEmbeddedPostgres(WAREHOUSE)]);
  const task = client.task(ID);
  const old = (await allItems(client.tasks)).find(({ id }) => id === ID);
  if (old && old.status !== 'ready' && old.status !== 'finished') await task.pause();
  if (old) await task.delete({ confirm: true });
  await task.put({
    name: 'Sample shop',
    source: { type: 'postgres', url: shop.url, changes: 'push' },
    target: { type: 'postgres', url: warehouse.url },
    tables: [
      { source: 'shop.*', target: '*' },
      { source: 'shop.products', target: 'products', dirtyThreshold: 20 },
    ],
    retry: { intervalMinutes: 5 },
    notify: {
      channels: [
        { type: 'platform', users: ['admin', 'local'] },
        { type: 'email', custom: ['oncall@example.com'] },
      ],
    },
  });
  await task.start();
  await runtime.settle(60_000);

  async function trade(...statements: Statement[]): Promise<void> {
    for (const [table, op, sql] of statements) {
      const { rows } = await shop.db.query<Row>(`${sql} returning *`);
      await task.send(rows.map((row) => ({ table: `shop.${table}`, op, row })));
    }
    await runtime.settle(60_000);
  }

  async function pass(seconds: number): Promise<void> {
    await runtime.advance(seconds);
    await sleep(50);
    await runtime.settle(60_000);
  }

  async function showAlert(kind: string): Promise<void> {
    const alert = (await task.alerts()).items.find((one) => one.kind === kind);
    print(`\n  ${alert?.title}\n${alert?.body.replace(/^/gm, '    ')}\n`);
  }

  async function showProducts(): Promise<void> {
    const { status, counters } = await task.table('shop.products').get();
    print(`  shop.products is ${status}, with ${counters.dirty} dirty rows and ${counters.held} held changes.`);
  }

  async function verifyProducts(repair: boolean): Promise<void> {
    const { id } = await task.verify({ tables: ['shop.products'], repair, confirm: true });
    let operation = await task.operation(id);
    for (; !operation.result; operation = await task.operation(id)) await pass(SETTLING_SECONDS);
    const differences = repair ? [] : (await task.differences(id)).items;
    print(`\n${verifyReport(operation.result, differences, { repair }).replace(/^(?=.)/gm, '  ')}\n`);
  }

  await trade(...A_DAY_OF_TRADE);
  print(
    '\nThe full sync is done, and a day of changes has come in. Then 25 products get SKUs that are too long; the threshold is 20.',
  );
  await trade(LONGER_SKUS);
  await trade(NEW_PRICES);
  await showProducts();
  print('The clock is moved on three minutes, and the alert goes out:');
  await pass(WINDOW_SECONDS);
  await showAlert('table-retrying');
  print('The column is widened, and the clock is moved on to the next automatic attempt.');
  await warehouse.db.exec('alter table products alter sku type varchar(40)');
  await pass(WINDOW_SECONDS);
  await showProducts();
  await pass(WINDOW_SECONDS);
  await showAlert('table-recovered');

  print('Someone changes a price in the warehouse by hand. A verify finds it:');
  await warehouse.db.exec('update products set price = 0 where id = 42');
  await verifyProducts(false);
  print('A repair writes that one row again:');
  await verifyProducts(true);

  print(`What was written:\n\n${tablesReport(await allItems(task.tables), true)}`);
  print(
    `\nWhat is dirty, and why:\n\n${summaryReport(await allItems((page) => task.summary({ ...page, remedies: true })))}`,
  );
  const rowkeeper = process.env.npm_package_name === 'rowkeeper' ? 'npm run -s rowkeeper --' : 'npx rowkeeper';
  print(`
Paste these into another terminal, in this folder:

  ${setup}
  ${rowkeeper} dirty list ${ID} --cause too-long
  ${rowkeeper} dirty retry ${ID} --cause not-null --set status=placed --yes
  ${rowkeeper} dirty retry ${ID} --cause check --set quantity=1 --yes
  ${rowkeeper} dirty ignore ${ID} --cause unique --yes
  ${rowkeeper} verify ${ID} --table shop.products
  ${rowkeeper} resync ${ID} --table shop.products --yes

With psql, you can mend the warehouse itself:

  psql '${warehouse.url.replace(/\?.*/, '?sslmode=disable')}' -c 'ALTER TABLE customers ALTER name TYPE text'
  ${rowkeeper} dirty retry ${ID} --cause too-long`);
  return { shop, warehouse };
}
