// The downtime of a move from PostgreSQL to PostgreSQL, into tables that Rowkeeper has created.
import assert from 'node:assert/strict';
import type { CutoverOptions } from '../client/index.ts';
import { median, seconds } from './rig.ts';
import { ROUNDS } from './sizes.ts';
import type { Bench, Measures } from './throughput.ts';

/** A tenth of the rows are parents. */
const shopOf = (rows: number) => `
  create table customers (id serial primary key, name text not null);
  create table orders (id bigserial primary key, customer int not null references customers, note text);
  insert into customers (name) select 'Customer ' || n from generate_series(1, ${rows / 10}) n;
  insert into orders (customer, note) select n % ${rows / 10} + 1, md5(n::text) from generate_series(1, ${rows * 0.9}) n;
  create index on orders (customer);`;

async function timesAt({ rig, postgres }: Bench, rows: number): Promise<number[]> {
  const [source, target] = [await postgres.database(shopOf(rows)), await postgres.database('')];
  const task = await rig.task(target, {
    source: { type: 'postgres', url: source.url, changes: 'logical' },
    tables: [{ source: 'public.*' }],
  });
  const cutOver = (options: CutoverOptions) =>
    seconds(async () => assert.deepEqual((await task.wait(await task.cutover(options))).result?.problems, []));
  await task.start();
  await cutOver({});
  const recent = { verifiedWithinHours: 1 };
  const times = [await cutOver({}), await cutOver(recent)];
  await target.run('alter table orders drop constraint orders_customer_fkey');
  return [...times, await cutOver(recent), await cutOver({ ...recent, reverse: true })];
}

const KINDS = ['reading every row', 'with a recent verify', 'and a foreign key to add', 'or the way back'];

const measureAt = (rows: number) => async (bench: Bench) => {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await timesAt(bench, rows));
  return KINDS.map((kind, at) => `${kind} ${median(rounds.map((times) => times[at] as number)).toFixed(1)} s`).join(
    ', ',
  );
};

export const CUTOVER: Measures = {
  'a cut-over of 100,000 rows': measureAt(100_000),
  'a cut-over of 1,000,000 rows': measureAt(1_000_000),
};
