import { beforeAll, expect, test, vi } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, withHelpers } from '../support/runtime.ts';
import { consoleOf } from './browser.ts';
import { inspect } from './looks.ts';

const rig = embeddedRuntime();
const open = consoleOf(rig);
const database = databasesOn(startPostgres);

const SOURCE = `create schema shop;
  create table shop.customers (id int primary key, name text, email text, country text);
  create table shop.orders (id int primary key, status text, quantity int);
  create table shop.products (id int primary key, sku text);
  create index on shop.orders (status, quantity);
  create view shop.open_orders as select * from shop.orders where status = 'placed';
  insert into shop.customers select n, case when n > 120 then 'Northern Lights Trading Company ' else 'Customer ' end || n,
    'buyer' || n || '@example.com', 'NO' from generate_series(1, 160) n;
  insert into shop.orders select n, case when n % 150 > 0 then 'placed' end, n % 400 from generate_series(1, 900) n;
  insert into shop.products select n, 'SKU-' || n from generate_series(1, 40) n`;
const TARGET = `create table customers (id int primary key, name varchar(24), email text, country text);
  create table orders (id int primary key, status text not null, quantity int check (quantity > 0));
  create table products (id int primary key, sku text)`;

const TABS = [
  '',
  '/verify',
  '/schema',
  '/cutover',
  '/alerts',
  '/logs',
  '/operations',
  '/edit',
  '/dirty',
  '/dirty/shop.customers',
];
const PATHS = ['tasks', 'new', 'inbox', 'settings', 'users', ...TABS.map((tab) => `tasks/shop${tab}`)];
/** What is opened on a page before it is looked at. */
const OPENED = {
  users: /^oncall$/,
  'tasks/shop/edit': /\(2\)$/,
  'tasks/shop/dirty/shop.customers': /^123$/,
};

/** A task with something to show on every page. */
beforeAll(async () => {
  const [source, target] = [await database(SOURCE), await database(TARGET)];
  const task = withHelpers(rig.client.task('shop'), 'shop');
  await rig.client.user('oncall').put({ name: 'On call', email: 'oncall@example.com', access: 'operator' });
  await task.put({
    name: 'Shop to warehouse',
    source: { type: 'postgres', url: source.url, changes: 'logical' },
    target: { type: 'postgres', url: target.url },
    tables: [
      { source: 'shop.customers', target: 'customers' },
      { source: 'shop.orders', target: 'orders' },
      { source: 'shop.products', target: 'products', mask: { sku: 'hash' }, where: { id: { gt: 0 } } },
    ],
    notify: {
      channels: [
        { type: 'platform', users: ['admin', 'nobody'] },
        { type: 'email', users: ['oncall'] },
      ],
    },
  });
  await task.start();
  await vi.waitUntil(async () => (await task.tables()).items.every(({ status }) => status === 'incremental'), 120_000);
  await target.run("delete from products where id = 7; update orders set status = 'lost' where id = 8");
  await task.done(task.cutover());
  await task.done(task.verify());
  await task.done(task.export({ all: true }, 'csv'));
  await rig.pass(181);
});

test.each([
  ['en-GB', 1400],
  ['zh-CN', 1400],
  ['en-GB', 390],
  ['zh-CN', 390],
])('every page is legible and accessible in %s at %i px', { timeout: 300_000 }, async (locale, width) => {
  const { page, button, visit } = await open('tasks', { locale, width });
  for (const path of PATHS) {
    await visit(path);
    await page.getByRole('heading', { level: 1 }).waitFor();
    if (OPENED[path]) await button(OPENED[path]).click();
    await page.waitForTimeout(300);
    await expect
      .poll(() =>
        page
          .getByText(/^(Loading|加载中)$/)
          .filter({ visible: true })
          .count(),
      )
      .toBe(0);
    await inspect(page, `${locale}-${width}-${path.replaceAll('/', '-')}`, { fullPage: !/users|customers/.test(path) });
  }
});
