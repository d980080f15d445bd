// npm run bench [-- part of a measure's name]
import { cpus } from 'node:os';
import { type Server, startMariadb, startPostgres } from '../scripts/servers.ts';
import { COST } from './cost.ts';
import { CUTOVER } from './cutover.ts';
import { MEMORY } from './memory.ts';
import { NATIVE } from './native.ts';
import { PEER } from './peer.ts';
import { READER } from './reader-alone.ts';
import { RELATED } from './related.ts';
import { REPLICA } from './replica.ts';
import { startRig } from './rig.ts';
import { clean, ddl } from './rows.ts';
import { SCALING } from './scaling.ts';
import { product, THROUGHPUT } from './throughput.ts';
import { VERIFY } from './verify.ts';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const wanted = new RegExp(process.argv[2] ?? '');
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const [name, measure] of Object.entries({
  ...THROUGHPUT,
  ...RELATED,
  ...NATIVE,
  ...SCALING,
  ...COST,
  ...PEER,
  ...REPLICA,
  ...READER,
  ...MEMORY,
  ...VERIFY,
  ...CUTOVER,
})) {
  if (!wanted.test(name)) continue;
  const [rig, postgres] = await Promise.all([startRig(), startPostgres()]);
  let mariadb: Promise<Server> | undefined;
  // A function that is in use has been compiled already.
  await product(rig, await postgres.database(ddl()), clean, { rows: 50_000 });
  console.log(`${name}: ${await measure({ rig, postgres, mariadb: () => (mariadb ??= startMariadb()) })}`);
  await rig.stop();
  await Promise.all([postgres.stop(), (await mariadb)?.stop()]);
}
