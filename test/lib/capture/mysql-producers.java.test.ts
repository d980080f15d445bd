// Canal and Maxwell, set up as the docs say, between a real MySQL and a real Kafka.
import { copyFileSync, readFileSync } from 'node:fs';
import kafkajs from 'kafkajs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { inPackage } from '../../../lib/general/package-root.ts';
import { javaWorkspace, startKafka } from '../../../scripts/java.ts';
import { startMysql } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
// These releases know neither MySQL 8.4's statements nor the log's full metadata. The minimal one is MySQL's default.
const database = databasesOn(() => startMysql('8.0', ['binlog-row-metadata=MINIMAL']));
let broker;

beforeAll(async () => {
  const kafka = await startKafka();
  broker = kafka.broker;
  return kafka.stop;
}, 900_000);

const COLUMNS = {
  big: ['bigint unsigned', '18446744073709551615'],
  amount: ['decimal(30,10)', '-12345678901234567890.0123456789'],
  ratio: ['double', '0.1'],
  flag: ['tinyint(1)', '1'],
  note: ["varchar(50) default 'fallback'", String.raw`'订单 🦊 "a",\t\\b\n'`],
  body: ['text', "'正文'"],
  bytes: ['varbinary(8)', "x'00ff80e5'"],
  padded: ['binary(4)', "x'ff00'"],
  picture: ['blob', "x'00ff80e5'"],
  bits: ['bit(10)', "b'1000000101'"],
  size: ["enum('small','大')", "'大'"],
  tags: ["set('a','b','c')", "'a,c'"],
  doc: ['json', `'{"a": [1, "好", null]}'`],
  day: ['date', "'2025-03-09'"],
  clock: ['time(3)', "'13:14:15.123'"],
  wall: ['datetime(6)', "'2025-03-09 02:30:00.000001'"],
  instant: ['timestamp(3) null', "'2025-11-02 05:30:00.123'"],
  season: ['year', '2025'],
};
const NAMES = Object.keys(COLUMNS);
const VALUES = NAMES.map((name) => COLUMNS[name][1]);
const TABLES = `create table t (id int primary key, ${NAMES.map((name) => `${name} ${COLUMNS[name][0]}`)});
  create table emptied (id int primary key)`;
const EVERY_VALUE = `select id, ${NAMES.map((name) => `hex(cast(${name} as binary))`)} from t order by id`;

/** The settings under that heading of the docs, for another topic. */
function recipeOf(name, topic) {
  const docs = readFileSync(inPackage('docs', 'producers.md'), 'utf8');
  const [, lines] = docs.match(new RegExp(`## ${name}\n.*?\`\`\`properties\n(.*?)\n\`\`\``, 's'));
  return Object.fromEntries(lines.split('\n').map((line) => line.replace('shop', topic).split(/ ?= ?/)));
}

const PRODUCERS = {
  Canal(workspace, recipe, { port, file, position }) {
    copyFileSync(inPackage('scripts', 'java', 'canal-instance.xml'), `${workspace.folder}/instance.xml`);
    workspace.properties('canal.properties', {
      ...recipe,
      'canal.mq.servers': broker,
      'canal.ip': '127.0.0.1',
      'canal.register.ip': '127.0.0.1',
      'canal.destinations': 'shop',
      'canal.auto.scan': false,
      'canal.instance.global.mode': 'spring',
      'canal.instance.global.lazy': false,
      'canal.instance.global.spring.xml': 'classpath:instance.xml',
      'source.port': port,
      'source.file': file,
      'source.position': position,
    });
    return ['-Duser.timezone=Asia/Shanghai', 'com.alibaba.otter.canal.deployer.CanalLauncher'];
  },

  Maxwell(workspace, recipe, { port, file, position, schema }) {
    const settings = workspace.properties('config.properties', {
      ...recipe,
      'kafka.bootstrap.servers': broker,
      host: '127.0.0.1',
      port,
      user: 'producer',
      password: 'producer',
      jdbc_options: 'serverTimezone=UTC',
      filter: `exclude: *.*, include: ${schema}.*`,
    });
    return [
      '-Duser.timezone=UTC',
      'com.zendesk.maxwell.Maxwell',
      `--config=${settings}`,
      `--init_position=${file}:${position}:0`,
    ];
  },
};

test.each([
  ['Canal', { timeZone: 'Asia/Shanghai' }, ['2']],
  // It sends no truncate, as the docs warn.
  ['Maxwell', {}, ['1', '2']],
])(
  'the values, key changes and new columns that %s sends arrive exactly',
  { timeout: 900_000 },
  async (name, formatOptions, afterTruncate) => {
    const format = name.toLowerCase();
    const [source, target] = [await database(TABLES), await database(TABLES)];
    await source.run(`create user if not exists producer identified with mysql_native_password by 'producer';
    grant all on *.* to producer`);
    const admin = new kafkajs.Kafka({ brokers: [broker], logLevel: kafkajs.logLevel.NOTHING }).admin();
    await admin.createTopics({ topics: [{ topic: format }], waitForLeaders: false }).finally(admin.disconnect);
    const { port, pathname } = new URL(source.url);
    const schema = pathname.slice(1);
    const task = await rig.start(target, [`${schema}.t`, `${schema}.emptied`], {
      format,
      formatOptions,
      schemaChanges: 'apply',
      source: { type: 'kafka', brokers: [broker], topics: [format] },
    });
    const [file, position] = (await source.rows('show master status'))[0].split('|');
    const workspace = await javaWorkspace(format);
    onTestFinished(workspace.stop);
    const program = PRODUCERS[name](workspace, recipeOf(name, format), { port, file, position, schema });
    workspace.start('-XX:TieredStopAtLevel=1', '-Dfile.encoding=UTF-8', ...program).stdout.resume();

    await source.run(`insert into t values (1, ${VALUES}), (2, ${VALUES}), (3, ${VALUES}), (4, ${NAMES.map(() => 'null')});
    update t set id = 5, amount = 1 where id = 2; update t set note = null, doc = null where id = 3;
    insert into t (id) values (6); delete from t where id = 6`);
    // The key change counts as a delete and an insert.
    await task.reaches(`${schema}.t`, { read: 9 }, 240_000);
    expect(await task.dirtyRows()).toEqual([]);
    expect(await target.rows(EVERY_VALUE)).toEqual(await source.rows(EVERY_VALUE));

    await source.run(`alter table t add extra int, drop body; update t set extra = 7 where id = 1;
    insert into emptied values (1); truncate emptied; insert into emptied values (2)`);
    await task.reaches(`${schema}.t`, { written: 10 }, 90_000);
    expect(await target.rows('select extra from t where id = 1')).toEqual(['7']);
    await expect.poll(() => target.rows('select id from emptied order by id')).toEqual(afterTruncate);
  },
);
