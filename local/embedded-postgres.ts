import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';

/** PostgreSQL in this process and in memory. It has one session and cannot receive a COPY, which its URL says. */
export async function startEmbeddedPostgres(ddl: string) {
  const db = await PGlite.create();
  await db.exec(ddl);
  const server = new PGLiteSocketServer({ db, host: '127.0.0.1', port: 0, maxConnections: 20 });
  await server.start();
  return {
    db,
    url: `postgres://postgres@${server.getServerConn()}/postgres?pool_size=1&copy=off`,
    async stop() {
      await server.stop();
      await db.close();
    },
  };
}
