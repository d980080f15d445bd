import { mkdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { connectors } from '../../../lib/connectors/databases.ts';
import { javaWorkspace, untilListening } from '../../../scripts/java.ts';
import { freePort } from '../../../scripts/servers.ts';
import { queryParquet } from '../../support/parquet.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const SERVER = 'org.apache.hadoop.hdfs.server';

async function startHdfs() {
  const workspace = await javaWorkspace('hdfs');
  onTestFinished(workspace.stop);
  const [rpc, web] = [await freePort(), await freePort()];
  const settings = {
    'fs.defaultFS': `hdfs://127.0.0.1:${rpc}`,
    'hadoop.tmp.dir': workspace.folder,
    'dfs.replication': 1,
    'dfs.namenode.http-address': `127.0.0.1:${web}`,
    'dfs.datanode.hostname': '127.0.0.1',
    ...Object.fromEntries(
      ['address', 'ipc.address', 'http.address'].map((name) => [`dfs.datanode.${name}`, '127.0.0.1:0']),
    ),
  };
  for (const name of ['core', 'hdfs']) workspace.siteXml(name, settings);
  // The jars lack the web pages, but the servers look for their folders.
  for (const name of ['hdfs', 'datanode', 'static'])
    mkdirSync(`${workspace.folder}/webapps/${name}`, { recursive: true });
  await workspace.run(`${SERVER}.namenode.NameNode`, '-format', '-nonInteractive');
  for (const main of ['namenode.NameNode', 'datanode.DataNode']) workspace.start(`${SERVER}.${main}`).stdout.resume();
  await untilListening(web);
  const liveNodes = async () =>
    (await (await fetch(`http://127.0.0.1:${web}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState`)).json())
      .beans[0].NumLiveDataNodes;
  await expect.poll(liveNodes, { timeout: 90_000 }).toBe(1);
  return {
    url: `webhdfs://${userInfo().username}@127.0.0.1:${web}/lake`,
    get: (path, op) => fetch(`http://127.0.0.1:${web}/webhdfs/v1/lake/${path}?op=${op}`),
  };
}

test('files reach a real HDFS whole, and once however often they are published', { timeout: 900_000 }, async () => {
  const hdfs = await startHdfs();
  const task = await rig.start({ type: 'hive', url: hdfs.url }, ['订单']);
  await task.send([insert('订单', { id: 1, note: '好' })]);
  await task.reaches('订单', { written: 1 });
  const target = await connectors({}).target({ type: 'hive', url: hdfs.url });
  for (const _ of [1, 2])
    await target.publish('订单', {
      name: 'again',
      source: 's',
      acceptedAt: 0,
      order: 2,
      entries: [{ op: 'delete', row: { id: '1' } }],
    });

  const { FileStatus } = (await (await hdfs.get('订单', 'LISTSTATUS')).json()).FileStatuses;
  const files = await Promise.all(
    FileStatus.map(async ({ pathSuffix }) =>
      Buffer.from(await (await hdfs.get(`订单/${pathSuffix}`, 'OPEN')).arrayBuffer()),
    ),
  );
  expect(await queryParquet(files, 'select _op, id, note from log order by _batch')).toEqual([
    'insert|1|好',
    'delete|1|NULL',
  ]);
});
