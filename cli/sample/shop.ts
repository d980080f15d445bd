// A small shop, and a warehouse whose tables are stricter than the shop's.
export const SHOP = `
  create schema shop;
  create table shop.customers (id int primary key, name text, email text, city text);
  create table shop.products (id int primary key, sku text, title text, price numeric(10,2));
  create table shop.orders (id bigint primary key, customer_id int, quantity int, total numeric(14,2), status text, placed_at timestamptz);

  create function shop.customer(n int) returns shop.customers language sql as $$
    select n, (array['Harbour', 'Maple', 'Summit', '青山', 'Linden'])[n % 5 + 1] || ' ' || (array['Bakery', 'Books', 'Cycles', '茶庄'])[n % 4 + 1] || ' ' || n,
      'orders' || n || '@example.com', (array['Leeds', 'Lyon', '杭州', 'Porto', 'Osaka', 'Tacoma'])[n % 6 + 1] $$;
  create function shop.product(n int) returns shop.products language sql as $$
    select n, 'SKU-' || n, (array['Paper bags', 'Receipt rolls', 'Shelf labels', 'Gift boxes'])[n % 4 + 1] || ', pack of ' || 10 * (n % 9 + 1), 3.5 + n % 40 $$;
  create function shop.purchase(n int) returns shop.orders language sql as $$
    select 7300000000000000000 + n, n * 7 % 500 + 1, n % 5 + 1, (n % 5 + 1) * 12.5, 'placed', now() - n * interval '1 minute' $$;

  insert into shop.customers select (shop.customer(n)).* from generate_series(1, 500) n;
  insert into shop.products select (shop.product(n)).* from generate_series(1, 200) n;
  insert into shop.orders select (shop.purchase(n)).* from generate_series(1, 1000) n;`;

export const WAREHOUSE = `
  create table customers (id int primary key, name varchar(32) not null, email text unique, city text);
  create table products (id int primary key, sku varchar(12), title text, price numeric(10,2));
  create table orders (id bigint primary key, customer_id int references customers, quantity int check (quantity > 0),
    total numeric(8,2), status text not null, placed_at timestamptz);`;

export type Statement = [table: string, op: 'insert' | 'update' | 'delete', sql: string];

export const A_DAY_OF_TRADE: Statement[] = [
  ['customers', 'insert', 'insert into shop.customers select (shop.customer(n)).* from generate_series(501, 800) n'],
  [
    'customers',
    'update',
    "update shop.customers set name = name || ' Wholesale and Catering Supplies' where id % 60 = 7",
  ],
  ['customers', 'update', "update shop.customers set email = 'orders1@example.com' where id in (512, 640)"],
  ['orders', 'insert', 'insert into shop.orders select (shop.purchase(n)).* from generate_series(1001, 2500) n'],
  ['orders', 'update', "update shop.orders set status = 'shipped' where id % 3 = 0"],
  ['orders', 'delete', 'delete from shop.orders where id % 97 = 0'],
  ['orders', 'update', 'update shop.orders set quantity = -1 where id % 400 = 11'],
  ['orders', 'update', 'update shop.orders set status = null where id % 700 = 13'],
  ['orders', 'update', 'update shop.orders set total = 25000000 where id % 1200 = 17'],
  ['orders', 'update', 'update shop.orders set customer_id = 9999 where id = 7300000000000000042'],
];

export const LONGER_SKUS: Statement = [
  'products',
  'update',
  "update shop.products set sku = 'SUPPLIER-2027-' || sku where id <= 25",
];
export const NEW_PRICES: Statement = [
  'products',
  'update',
  'update shop.products set price = price + 1 where id > 150',
];
