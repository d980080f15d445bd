import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inPackage } from '../../../lib/general/package-root.ts';
import { javaWorkspace } from '../../../scripts/java.ts';
import { embeddedRuntime, insert, update } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const LOCATION = 's3://bucket/path/orders/';

/** Hive with its metastore and MapReduce in one process, which opens no port. */
async function embeddedHive() {
  const workspace = await javaWorkspace('hive');
  onTestFinished(workspace.stop);
  const { folder } = workspace;
  workspace.siteXml('hive', {
    'javax.jdo.option.ConnectionURL': 'jdbc:derby:memory:metastore;create=true',
    'datanucleus.schema.autoCreateAll': true,
    'hive.metastore.schema.verification': false,
    'hive.metastore.warehouse.dir': `${folder}/warehouse`,
    'hive.exec.scratchdir': `${folder}/scratch`,
    'hive.exec.local.scratchdir': `${folder}/local`,
    'hive.downloaded.resources.dir': `${folder}/resources`,
    'hadoop.tmp.dir': `${folder}/hadoop`,
    'mapreduce.jobtracker.staging.root.dir': `${folder}/staging`,
    'hive.execution.engine': 'mr',
    'hive.exec.submitviachild': false,
    // Otherwise a row is one line of text, in which a tab or a line break cannot be told from a delimiter.
    'hive.fetch.output.serde': 'org.apache.hadoop.hive.serde2.JsonSerDe',
  });
  async function run(statements) {
    writeFileSync(`${folder}/statements.json`, JSON.stringify(statements));
    const opened = ['net', 'nio', 'util', 'util.concurrent', 'util.concurrent.atomic', 'util.regex'].map(
      (name) => `--add-opens=java.base/java.${name}=ALL-UNNAMED`,
    );
    const program = inPackage('scripts', 'java', 'Hive.java');
    const { stdout } = await workspace.run(
      ...opened,
      '-XX:TieredStopAtLevel=1',
      '-Dfile.encoding=UTF-8',
      program,
      'statements.json',
    );
    const linesOf = (answer) => JSON.parse(answer).map((row) => Object.values(JSON.parse(row)));
    return stdout.trim().split('\n').map(linesOf);
  }
  return { folder, run };
}

test('Hive reads the log with the documented table and query', { timeout: 900_000 }, async () => {
  const texts = ['a,b\t"c"\u0001d|\\', 'one\ntwo\r\n', '订单 🦊', '\\N', '', null];
  const task = await rig.start({ type: 'hive', url: 's3://rowkeeper/tasks/lake' }, ['orders']);
  const requests = [
    [insert('orders', { id: 'gone', total: 1 })],
    [{ table: 'orders', op: 'truncate' }, insert('orders', { id: 'kept', total: '1.50' })],
    texts.map((Note, id) => insert('orders', { id, total: id === 5 ? null : id, Note, 备注: Note })),
    [
      update('orders', { id: 0, total: '9999999999.99' }, { total: 0 }),
      { table: 'orders', op: 'delete', row: { id: 1 } },
    ],
  ];
  let written = 0;
  for (const changes of requests) {
    await task.send(changes);
    written += changes.length;
    await task.reaches('orders', { written });
  }

  const hive = await embeddedHive();
  const { blobs } = rig.runtime.services;
  mkdirSync(`${hive.folder}/orders`);
  for (const key of await blobs.list('tasks/lake/orders/'))
    writeFileSync(`${hive.folder}/orders/${path.basename(key)}`, await blobs.get(key));
  const [table, current] = readFileSync(inPackage('docs', 'targets.md'), 'utf8')
    .match(/CREATE EXTERNAL TABLE[^$]+?(?=```)/)[0]
    .split(/;$/m);
  const [, , rows, notes, updates] = await hive.run([
    table.replace(LOCATION, `file://${hive.folder}/orders/`),
    'ALTER TABLE orders_log ADD COLUMNS (note string, `备注` string)',
    current,
    "SELECT id, note, `备注` FROM orders_log WHERE `_op` = 'insert' AND id <> 'gone'",
    "SELECT `_source`, `_row`, `_before`, `_unchanged` FROM orders_log WHERE `_op` = 'update'",
  ]);
  expect(Object.fromEntries(rows)).toEqual({ kept: 1.5, 0: 9999999999.99, 2: 2, 3: 3, 4: 4, 5: null });
  expect(notes.sort()).toEqual([...texts.map((text, id) => [String(id), text, text]), ['kept', null, null]]);
  expect(updates).toEqual([['orders', 0, '{"total":"0"}', null]]);
});
