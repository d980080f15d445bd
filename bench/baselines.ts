// What Rowkeeper is compared with. Each answers its seconds.
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from, to } from 'pg-copy-streams';
import type { ScratchDatabase } from '../scripts/servers.ts';
import { seconds } from './rig.ts';
import { type Row, TYPES } from './rows.ts';

const NAMES = Object.keys(TYPES) as (keyof Row)[];
const ON_CONFLICT = `on conflict (id) do update set ${NAMES.slice(1).map((name) => `${name} = excluded.${name}`)}`;
const UPSERT = `insert into t select * from unnest(${NAMES.map((name, at) => `$${at + 1}::${TYPES[name]}[]`)}) ${ON_CONFLICT}`;
const ONE_ROW = `insert into t values (${NAMES.map((_, at) => `$${at + 1}`)}) ${ON_CONFLICT}`;

async function connected<T>({ url }: ScratchDatabase, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(url);
  await client.connect();
  return work(client).finally(() => client.end());
}

const upsert = (client: pg.Client, rows: Row[]) =>
  client.query(
    UPSERT,
    NAMES.map((name) => rows.map((row) => row[name])),
  );

/** The floor: one multi-row upsert a batch. */
export const bareUpsert = (database: ScratchDatabase, batches: Row[][]) =>
  connected(database, (client) =>
    seconds(async () => {
      for (const rows of batches) await upsert(client, rows);
    }),
  );

/** A batch, and if that fails its rows one at a time, each committed alone. It has no queue or parsing to pay for. */
export const rowByRowFallback = (database: ScratchDatabase, batches: Row[][]) =>
  connected(database, (client) =>
    seconds(async () => {
      for (const rows of batches) {
        if (await upsert(client, rows).catch(() => undefined)) continue;
        for (const row of rows)
          await client.query({ name: 'one', text: ONE_ROW, values: Object.values(row) }).catch(() => {});
      }
    }),
  );

export const pipedCopy = (source: ScratchDatabase, target: ScratchDatabase) =>
  connected(source, (reader) =>
    connected(target, (writer) =>
      seconds(() => pipeline(reader.query(to('copy t to stdout')), writer.query(from('copy t from stdin')))),
    ),
  );

export const bareMysqlUpsert = (database: ScratchDatabase, batches: Row[][]) =>
  seconds(async () => {
    for (const rows of batches) {
      const tuples = rows.map((row) => `(${Object.values(row).map((value) => JSON.stringify(value))})`);
      await database.run(
        `insert into t values ${tuples} on duplicate key update ${NAMES.slice(1).map((name) => `${name} = values(${name})`)}`,
      );
    }
  });
