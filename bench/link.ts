// A proxy that stands for the network between a follower and a database.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline, Transform } from 'node:stream';
import type { ScratchDatabase } from '../scripts/servers.ts';

export interface Link {
  /** Added to each round trip. */
  delayMs?: number;
  /** The most that one connection brings from the database. */
  bytesPerSecond?: number;
}

/** Each chunk is late by the same time, however many are on their way. */
const delaying = (delayMs: number) =>
  new Transform({
    transform(chunk, _, done) {
      if (delayMs === 0) return done(null, chunk);
      setTimeout(() => this.push(chunk), delayMs);
      done();
    },
    flush: (done) => void setTimeout(done, delayMs),
  });

/** A timer is coarser than a chunk's time, so a connection may run this far ahead of its rate. */
const AHEAD_MS = 20;

function capping(bytesPerSecond: number) {
  let freeAt = 0;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      freeAt = Math.max(freeAt, performance.now()) + (1000 * chunk.length) / bytesPerSecond;
      const waitMs = freeAt - performance.now() - AHEAD_MS;
      if (waitMs > 0) setTimeout(done, waitMs, null, chunk);
      else done(null, chunk);
    },
  });
}

/** Only the `url` leads through the proxy. The benchmark's own statements still go directly. */
export async function behind({ delayMs = 0, bytesPerSecond = Infinity }: Link, database: ScratchDatabase) {
  const url = new URL(database.url);
  const port = Number(url.port);
  const relay = (near: Socket) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    pipeline(near, delaying(delayMs), far, () => far.destroy());
    pipeline(far, capping(bytesPerSecond), near, () => near.destroy());
  };
  const server = createServer({ noDelay: true }, relay).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);
  return { ...database, url: url.href };
}
