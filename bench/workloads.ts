// What applications write, as schemas and SQL.
import { type Copy, catchingUp, firstCopy, type Schema } from './following.ts';
import type { Link } from './link.ts';
import { scaled } from './sizes.ts';

export interface Workload extends Schema {
  /** How many rows it copies or changes. */
  size: number;
  measure(copy: Copy): Promise<number>;
  /** To the source. */
  link?: Link;
}

const each = (count: number) => `from generate_series(1, ${count}) n`;
const transactions = (count: number, body: string) =>
  `do $$ begin for n in 1..${count} loop ${body}; commit; end loop; end $$`;

const [DEPOTS, ARTICLES] = [20, 1000];
const stockOf = (number: string) => `${number} % ${DEPOTS * ARTICLES} + 1`;
const warehouse = (movements: number): Schema => ({
  tables: ['depots', 'articles', 'stock', 'movements'],
  ddl: `create table depots (id int primary key, town text, shipped int);
    create table articles (id int primary key, code text unique, title text);
    create table stock (id int primary key, depot int references depots, article int references articles, pieces int check (pieces >= 0));
    create table movements (id bigint primary key, taken int references stock, given int references stock, pieces int, at timestamptz);
    create index on movements (taken);`,
  rows: `insert into depots select n, 'Town ' || n, 0 ${each(DEPOTS)};
    insert into articles select n, 'A-' || n, md5(n::text) ${each(ARTICLES)};
    insert into stock select n, n % ${DEPOTS} + 1, (n - 1) / ${DEPOTS} + 1, 1000 ${each(DEPOTS * ARTICLES)};
    insert into movements select n, ${stockOf('n * 7')}, ${stockOf('n * 13')}, 2, now() ${each(movements)};`,
});
const transfer = `update stock set pieces = pieces - 2 where id = ${stockOf('n * 7')};
  update stock set pieces = pieces + 2 where id = ${stockOf('n * 13')};
  update depots set shipped = shipped + 2 where id = n % ${DEPOTS} + 1;
  insert into movements values (n, ${stockOf('n * 7')}, ${stockOf('n * 13')}, 2, now())`;

const ticket = (id: string) => `${id}, ${id} % 500, 'open', 'Ticket ' || ${id}, repeat(md5((${id})::text), 4), now()`;
export const tickets = (count: number): Schema => ({
  tables: ['tickets'],
  ddl: `create table tickets (id bigint primary key, agent int, state text, subject text, body text, changed timestamptz);
    create index on tickets (agent);`,
  rows: `insert into tickets select ${ticket('n')} ${each(count)};`,
});
const mixed = (count: number) => `insert into tickets values (${ticket(`(${count} + n)`)});
  update tickets set state = 'answered', changed = now() where id = n * 31 % ${count} + 1;
  update tickets set agent = n % 499 where id = n * 17 % ${count} + 1;
  delete from tickets where id = n * 101 % ${count} + 1`;
export const CLOSE_TICKETS = "update tickets set state = 'closed', changed = now()";

const playlists = (count: number): Schema => ({
  tables: ['listeners', 'playlists', 'tracks'],
  ddl: `create table listeners (id int primary key, name text);
    create table playlists (id int primary key, listener int references listeners on delete cascade, title text);
    create table tracks (id int primary key, playlist int references playlists on delete cascade, song text);
    create index on playlists (listener); create index on tracks (playlist);`,
  rows: `insert into listeners select n, 'Listener ' || n ${each(count)};
    insert into playlists select n, n % ${count} + 1, 'List ' || n ${each(4 * count)};
    insert into tracks select n, n % ${4 * count} + 1, md5(n::text) ${each(40 * count)};`,
});

const FORMS: Schema = {
  tables: ['forms'],
  ddl: 'create table forms (id int primary key, version int, answers jsonb);',
};
/** About 10 KB, which PostgreSQL stores apart from the row. */
const filledForm = `insert into forms select n, 1, jsonb_object_agg('question ' || q, md5(n || '/' || q)) from generate_series(1, 200) q;
  update forms set version = version + 1, answers = answers || '{"signed": true}' where id = n / 2`;

/** Each table but the first of ten refers to the one before it. */
export function modules(count: number, rows: number): Schema {
  const tables = Array.from({ length: count }, (_, at) => `module${at}`);
  const reference = (at: number) => (at % 10 === 0 ? '' : `references module${at - 1}`);
  return {
    tables,
    ddl: tables
      .map((name, at) => `create table ${name} (id int primary key, up int ${reference(at)}, v text);`)
      .join(''),
    rows: tables.map((name) => `insert into ${name} select n, n, md5(n::text) ${each(rows)};`).join(''),
  };
}
export const writesOverModules = (count: number, rows: number, writes: number) =>
  transactions(
    writes,
    `execute format('insert into module%s values ($1, 1, ''new'')', n % ${count}) using ${rows} + n;
    execute format('update module%s set v = $1 where id = $2', n * 7 % ${count}) using n::text, n % ${rows} + 1`,
  );

/** Half of the rows refer to one that comes later in the key's order. */
const comments = (count: number): Schema => ({
  tables: ['comments'],
  ddl: 'create table comments (id int primary key, answers int references comments, body text);',
  rows: `insert into comments select n, n * 7919::bigint % ${count} + 1, repeat(md5(n::text), 3) ${each(count)};`,
});

const catchUp = (schema: Schema, size: number, work: string): Workload => ({
  ...schema,
  size,
  measure: catchingUp(work),
});
const copy = (schema: Schema, size: number, link?: Link): Workload => ({ ...schema, size, measure: firstCopy, link });

const [MANY, SOME, FEW] = [scaled(200_000), scaled(25_000), scaled(3000)];
const MODULES = { count: scaled(200), rows: 200 };
const APPLICATION = modules(MODULES.count, MODULES.rows);

export const WORKLOADS: Record<string, Workload> = {
  'transfers over four related tables': catchUp(warehouse(0), 4 * SOME, transactions(SOME, transfer)),
  'mixed updates, deletes and inserts': catchUp(tickets(4 * SOME), 4 * SOME, transactions(SOME, mixed(4 * SOME))),
  'one large update': catchUp(tickets(MANY), MANY, CLOSE_TICKETS),
  'one large delete': catchUp(tickets(MANY), MANY, 'delete from tickets'),
  'cascading deletes': catchUp(playlists(FEW), 45 * FEW, transactions(FEW, 'delete from listeners where id = n')),
  'large documents': catchUp(FORMS, 2 * FEW, transactions(FEW, filledForm)),
  'a stream over 200 tables': catchUp(APPLICATION, 2 * SOME, writesOverModules(MODULES.count, MODULES.rows, SOME)),
  'a copy of four related tables': copy(warehouse(2 * MANY), 2 * MANY),
  'a copy of 200 related tables': copy(APPLICATION, MODULES.count * MODULES.rows),
  'a copy of a table that refers to itself': copy(comments(MANY), MANY),
  'a copy over capped connections': copy(tickets(2 * MANY), 2 * MANY, { bytesPerSecond: 5_000_000 }),
};
