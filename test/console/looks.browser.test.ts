import axe from 'axe-core';
import { beforeAll, expect, test, vi } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, withHelpers } from '../support/runtime.ts';
import { consoleOf } from './browser.ts';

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

const TABS = ['', '/verify', '/schema', '/alerts', '/logs', '/operations', '/edit', '/dirty', '/dirty/shop.customers'];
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
  await task.done(task.verify());
  await task.done(task.export({ all: true }, 'csv'));
  await rig.pass(181);
});

/** Texts that are squeezed into a column of a few characters, and the page itself if it scrolls sideways. */
function squeezed() {
  const texts = [...document.querySelectorAll('main *')].filter(
    (node) => node.children.length === 0 && node.textContent.length > 12,
  );
  const thin = texts.filter((node) => {
    const { width, height } = node.getBoundingClientRect();
    return width > 1 && width < 60 && height > 80;
  });
  return [
    ...thin.map((node) => node.textContent),
    ...(document.documentElement.scrollWidth > innerWidth ? ['the page'] : []),
  ];
}

// SCREENSHOTS=folder keeps a picture of each page.
test.each([
  ['en-GB', 1400],
  ['zh-CN', 1400],
  ['en-GB', 390],
  ['zh-CN', 390],
])('every page is legible and accessible in %s at %i px', { timeout: 300_000 }, async (locale, width) => {
  const { page, button, visit } = await open('tasks', { locale, width });
  await page.evaluate(axe.source);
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
    if (process.env.SCREENSHOTS) {
      await page.evaluate('scrollTo(0, 0)');
      const name = `${locale}-${width}-${path.replaceAll('/', '-')}`;
      await page.screenshot({
        path: `${process.env.SCREENSHOTS}/${name}.png`,
        fullPage: !/users|customers/.test(path),
      });
    }
    const { violations } = await page.evaluate(
      "axe.run({ runOnly: ['wcag2a', 'wcag2aa'], resultTypes: ['violations'] })",
    );
    const faults = [
      ...violations.map(({ id, nodes }) => `${id} ${nodes[0].html.slice(0, 200)}`),
      ...(await page.evaluate(squeezed)),
    ];
    expect.soft(faults, path).toEqual([]);
  }
});
