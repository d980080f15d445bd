// Installs every server that the tests use, and shows that each database starts, and starts again with its data.
import { installLocalstack } from './localstack.ts';
import { MYSQL_SERVERS, POSTGRES_SERVERS, startMysql } from './servers.ts';

for (const [name, start] of [...POSTGRES_SERVERS, ...MYSQL_SERVERS, ['MySQL 9.6', () => startMysql('9.6')] as const]) {
  const server = await start();
  const database = await server.database('create table kept as select version() as version');
  await server.restart();
  console.log(`${name}: ${await database.rows('select version from kept')}`);
  await server.stop();
}
await installLocalstack();
