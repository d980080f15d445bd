import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll, onTestFinished } from 'vitest';
import { startEmbeddedPostgres } from '../../local/embedded-postgres.ts';

/** Starts a server when a test first asks it for a database, and stops it with the file. */
export function databasesOn(startServer) {
  let server;
  afterAll(async () => (await server)?.stop());
  return async (ddl) => {
    server ??= startServer();
    return (await server).database(ddl);
  };
}

/** The embedded PostgreSQL has one database, so each test finds it emptied. */
export async function startEmbedded() {
  const { db, url, stop } = await startEmbeddedPostgres('');
  const asText = Object.fromEntries(Array.from({ length: 5000 }, (_, oid) => [oid, (text) => text]));
  // Its one session may be inside the writer's transaction.
  const idle = async () => {
    while (db.isInTransaction()) await new Promise((resolve) => setTimeout(resolve, 5));
  };
  const run = (sql) => idle().then(() => db.exec(sql));
  return {
    stop,
    async database(ddl = '') {
      await run(`drop schema public cascade; create schema public; set timezone = 'UTC'; ${ddl}`);
      const rows = async (sql) =>
        (await idle().then(() => db.query(sql, [], { rowMode: 'array', parsers: asText }))).rows;
      return {
        type: 'postgres',
        url,
        run,
        rows: async (sql) => (await rows(sql)).map((row) => row.map((value) => value ?? 'NULL').join('|')),
      };
    },
  };
}

/** The same database through a wire that can be cut, and that keeps what the client sent. */
export async function behindWire(database, onEnd = onTestFinished) {
  const url = new URL(database.url);
  const sockets = new Set();
  const nearEnds = new Set();
  const wire = { ...database, port: Number(url.port), isCut: false, sent: '', writes: 0, receivedBytes: 0 };
  let stall;
  let interlude;
  const server = createServer((near) => {
    if (wire.isCut) return near.destroy();
    const far = connect(wire.port, '127.0.0.1');
    nearEnds.add(near);
    near.on('data', (data) => {
      wire.sent += data.toString('latin1');
      wire.writes++;
      if (interlude?.pattern.test(data.toString('latin1'))) {
        const { action, resolve } = interlude;
        interlude = undefined;
        far.cork();
        resolve(action(data.toString('latin1')).finally(() => far.uncork()));
      }
      if (!stall?.pattern.test(data.toString('latin1'))) return;
      if (!stall.isDelivered) far.cork();
      far.unpipe().resume();
      stall.resolve();
      stall = undefined;
    });
    far.on('data', (data) => {
      wire.receivedBytes += data.length;
      if (!wire.bytesPerSecond) return;
      far.pause();
      setTimeout(() => far.resume(), (1000 * data.length) / wire.bytesPerSecond);
    });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => from.isSilent || to.destroy())
        .pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = server.address().port;
  const dropConnections = () => sockets.forEach((socket) => void socket.destroy());
  onEnd(() => {
    server.close();
    dropConnections();
  });
  return Object.assign(wire, {
    url: url.href,
    dropConnections,
    /** The open connections carry nothing more, and neither end is told. */
    goSilent() {
      for (const socket of sockets) socket.unpipe().resume().isSilent = true;
    },
    /** The open connections seem well until their next use, as those do that Lambda has purged. */
    goStale() {
      for (const near of nearEnds)
        near
          .unpipe()
          .resume()
          .once('data', () => near.resetAndDestroy());
    },
    /** Resolves when the client sends something that matches. That connection then never gets an answer. */
    stallAt: (pattern, { isDelivered = false } = {}) =>
      new Promise((resolve) => (stall = { pattern, isDelivered, resolve })),
    /** Holds back the next thing that the client sends and that matches, until `action` has run. Resolves then. */
    before: (pattern, action) => new Promise((resolve) => (interlude = { pattern, action, resolve })),
    cut() {
      wire.isCut = true;
      dropConnections();
    },
  });
}
