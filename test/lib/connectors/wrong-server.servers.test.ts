import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);

const at = (type, port, query = '') => ({ type, url: `${type}://app:pw@127.0.0.1:${port}/shop${query}` });
const portOf = ({ url }) => new URL(url).port;

async function expectProblem(place, problem) {
  const found = await rig.client.discover({ ...from(place), target: place });
  expect(found).toMatchObject({
    sourceProblems: [expect.stringMatching(problem)],
    targetProblems: [expect.stringMatching(problem)],
  });
}

async function greeting(bytes) {
  const server = createServer((socket) => socket.on('error', () => {}).write(bytes)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address().port;
}

test("a PostgreSQL URL with MySQL's port is a problem that says so", async () => {
  const port = portOf(await mariadb());
  const problem = new RegExp(`port ${port} is MySQL or MariaDB, not PostgreSQL.*5432`);
  for (const query of ['', '?sslmode=require']) await expectProblem(at('postgres', port, query), problem);
  const task = await rig.define(at('postgres', port), ['t']);
  expect((await refusal(task.start())).problems).toEqual([expect.stringMatching(problem)]);
});

test("PostgreSQL's driver gets no MySQL greeting, whichever of its messages the length spells", async () => {
  for (const type of 'ZRESTD') {
    const packet = Buffer.alloc(4 + type.charCodeAt(0), 1).fill(`${type}\0\0\0\n`, 0, 5);
    await expectProblem(at('postgres', await greeting(packet)), /is MySQL or MariaDB/);
  }
});

test("a MySQL URL with PostgreSQL's port names that as the likely cause", async () => {
  await expectProblem(at('mysql', portOf(await postgres())), /no greeting.*such as PostgreSQL.*3306/);
});

test.each(['postgres', 'mysql'])('a port that speaks neither is told from %s', async (type) => {
  await expectProblem(at(type, await greeting('SSH-2.0-OpenSSH_9.2\r\n')), /does not speak \w+'s protocol/);
});
