// Scratch servers, or with LOCALSTACK_ENDPOINT the compose file's. Those have one address for the tests, and `url` for
// the functions.
import { createConnection } from 'mysql2/promise';
import pg from 'pg';
import { beforeAll } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';

function database(start, composed, connect) {
  const db = {};
  beforeAll(async () => {
    const server = process.env.LOCALSTACK_ENDPOINT ? undefined : await start();
    const own = (await server?.database())?.url;
    Object.assign(db, { url: own ?? composed.inside }, await connect(own ?? composed.outside));
    return () => db.end().then(server?.stop);
  });
  return db;
}

export const postgres = () =>
  database(
    startPostgres,
    {
      outside: 'postgres://postgres:rowkeeper@127.0.0.1:54320/postgres',
      inside: 'postgres://postgres:rowkeeper@postgres/postgres?sslmode=disable',
    },
    async (url) => {
      const client = new pg.Client(url);
      await client.connect();
      return {
        run: (sql) => client.query(sql),
        rows: async (text) => (await client.query({ text, rowMode: 'array' })).rows.map((row) => row.join('|')),
        end: () => client.end(),
      };
    },
  );

export const mariadb = () =>
  database(
    startMariadb,
    {
      outside: 'mysql://root:rowkeeper@127.0.0.1:33060/rowkeeper',
      inside: 'mysql://root:rowkeeper@mariadb/rowkeeper?sslmode=disable',
    },
    async (uri) => {
      const connection = await createConnection({ uri, multipleStatements: true });
      return { run: (sql) => connection.query(sql), end: () => connection.end() };
    },
  );
