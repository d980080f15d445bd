// What stands between Rowkeeper and a managed database, in front of a real server.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

const nextFrom = async (socket) => {
  const [chunk] = await once(socket.resume(), 'data');
  socket.pause();
  return chunk;
};

/** `greet` may talk to both ends first. Answering false ends the connection. */
async function inFrontOf(database, greet) {
  const url = new URL(database.url);
  const server = createServer(async (near) => {
    const far = connect(Number(new URL(database.url).port), '127.0.0.1');
    for (const [one, other] of [
      [near, far],
      [far, near],
    ])
      one.on('error', () => {}).on('close', () => other.destroy());
    if ((await greet(near, far).catch(() => false)) !== false) near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  url.port = server.address().port;
  return { ...database, url: url.href };
}

function postgresMessage(type, body) {
  const head = Buffer.from(`${type}0000`);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, Buffer.from(body)]);
}

/** As RDS Proxy does. */
export const refusingReplication = (database) =>
  inFrontOf(database, async (near, far) => {
    const startup = await nextFrom(near);
    if (!startup.includes('replication\0')) return far.write(startup) || true;
    near.end(postgresMessage('E', 'SFATAL\0C0A000\0MStreaming replication is not supported\0\0'));
    return false;
  });

/** Asks for a password in the clear, as RDS does for an IAM user, and keeps each in `tokens`. */
export function askingForTokens(database, tokens) {
  async function postgres(near, far) {
    const startup = await nextFrom(near);
    near.write(postgresMessage('R', '\0\0\0\x03'));
    tokens.push((await nextFrom(near)).subarray(5, -1).toString());
    far.write(startup);
  }
  async function mysql(near, far) {
    near.write(await nextFrom(far));
    const [login, asking] = [await nextFrom(near), Buffer.from('\xfemysql_clear_password\0', 'latin1')];
    near.write(Buffer.concat([Buffer.from([asking.length, 0, 0, 2]), asking]));
    tokens.push((await nextFrom(near)).subarray(4, -1).toString());
    far.write(login);
    // The packets are numbered, and the client has seen two more than the server.
    near.write((await nextFrom(far)).fill(4, 3, 4));
  }
  return inFrontOf(database, database.type === 'mysql' ? mysql : postgres);
}
