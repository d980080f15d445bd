// npm run bench [-- a pattern for the measures' names]
import { cpus } from 'node:os';
import { type Server, startMariadb, startPostgres } from '../scripts/servers.ts';
import { APPLICATIONS } from './applications.ts';
import { COST } from './cost.ts';
import { CUTOVER } from './cutover.ts';
import { GROWTH } from './growth.ts';
import { LISTS } from './lists.ts';
import { MEMORY } from './memory.ts';
import { NATIVE } from './native.ts';
import { PEER } from './peer.ts';
import { PGLOADER } from './pgloader.ts';
import { READER } from './reader-alone.ts';
import { RELATED } from './related.ts';
import { REPLICA } from './replica.ts';
import { SCALING } from './scaling.ts';
import { THROUGHPUT, warmRig } from './throughput.ts';
import { VERIFY } from './verify.ts';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const wanted = new RegExp(process.argv[2] ?? '');
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const [name, measure] of Object.entries({
  ...THROUGHPUT,
  ...RELATED,
  ...NATIVE,
  ...APPLICATIONS,
  ...PGLOADER,
  ...GROWTH,
  ...SCALING,
  ...COST,
  ...PEER,
  ...REPLICA,
  ...READER,
  ...MEMORY,
  ...VERIFY,
  ...CUTOVER,
  ...LISTS,
})) {
  if (!wanted.test(name)) continue;
  const began = performance.now();
  const postgres = await startPostgres();
  const rig = await warmRig(postgres);
  let mariadb: Promise<Server> | undefined;
  const figures = await measure({ rig, postgres, mariadb: () => (mariadb ??= startMariadb()) });
  console.log(`${name} [took ${Math.round((performance.now() - began) / 1000)} s]: ${figures}`);
  await rig.stop();
  await Promise.all([postgres.stop(), (await mariadb)?.stop()]);
}
