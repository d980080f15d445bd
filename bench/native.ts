// Beside PostgreSQL's own logical replication, on the same work in the same run. Above 1 is faster than it.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Copy,
  catchingUp,
  type Follower,
  firstCopy,
  following,
  rowkeeper,
  type Schema,
  subscription,
  until,
} from './following.ts';
import { median, seconds } from './rig.ts';
import { ddl } from './rows.ts';
import { type Measures, ratio } from './throughput.ts';

const customerRows = (count: number) => `insert into t select id, 'customer' || id || '@example.com', 'Customer ' || id,
  id / 7.0, id % 100, repeat('Leave the parcel with the neighbour if nobody is in. ', 2), now() from generate_series(1, ${count}) id`;

const SHOP: Schema = {
  tables: ['buyers', 'purchases', 'items'],
  ddl: `create table buyers (id int primary key, login text unique, turnover numeric(12,2));
    create table purchases (id int primary key, buyer int references buyers, price numeric(12,2));
    create table items (id int primary key, purchase int references purchases, count int check (count > 0));`,
  rows: "insert into buyers select id, 'buyer' || id, 0 from generate_series(1, 5000) id",
};

/** Four changes in each transaction. */
const purchases = (count: number) => `do $$ begin for number in 1..${count} loop
  insert into purchases values (number, number * 13 % 5000 + 1, 19.9);
  insert into items select 2 * number + part, number, 1 + part from generate_series(0, 1) part;
  update buyers set turnover = turnover + 19.9 where id = number * 13 % 5000 + 1;
  commit; end loop; end $$`;

async function medianDelayMs({ source, target }: Copy): Promise<number> {
  const delays = [];
  for (let id = 1; id <= 15; id++) {
    await sleep(2000 + 13 * id);
    await source.run(`insert into t (id) values (${id})`);
    delays.push(await seconds(() => until(target, `select count(*) from t where id = ${id}`, ['1'], 1)));
  }
  return Math.round(1000 * median(delays));
}

const against =
  (rows: number, schema: Schema, measure: (copy: Copy) => Promise<number>): Measures[string] =>
  (bench) =>
    ratio(
      () => following(bench, subscription, schema, measure),
      () => following(bench, rowkeeper(bench.rig), schema, measure),
      rows,
    );

const ONE_TABLE: Schema = { tables: ['t'], ddl: ddl() };

export const NATIVE: Measures = {
  'a first copy of 600,000 rows / a subscription': against(
    600_000,
    { ...ONE_TABLE, rows: customerRows(600_000) },
    firstCopy,
  ),
  'one transaction of 300,000 rows / a subscription': against(300_000, ONE_TABLE, catchingUp(customerRows(300_000))),
  '40,000 purchases over three related tables / a subscription': against(160_000, SHOP, catchingUp(purchases(40_000))),
  async 'from commit to commit on a quiet table, beside a subscription'(bench) {
    const delayOf = (follower: Follower) => following(bench, follower, ONE_TABLE, medianDelayMs);
    return `${await delayOf(rowkeeper(bench.rig))} ms against ${await delayOf(subscription)} ms`;
  },
};
