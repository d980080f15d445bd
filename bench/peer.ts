// The Debezium JDBC sink on Kafka Connect. Its topic is filled first, so only the sink is timed.
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { javaWorkspace, startKafka } from '../scripts/java.ts';
import { freePort, type ScratchDatabase } from '../scripts/servers.ts';
import { BATCH, batchesOf, clean, ddl, type Maker, negative, oneIn, type Row } from './rows.ts';
import { type Measures, product, ROWS } from './throughput.ts';

const field = (name: string, type: string, logical?: string) => ({ field: name, type, name: logical, optional: false });
const FIELDS = [
  field('id', 'int64'),
  ...['email', 'name', 'note'].map((name) => field(name, 'string')),
  field('amount', 'double'),
  field('qty', 'int32'),
  field('at', 'string', 'io.debezium.time.ZonedTimestamp'),
];

const messageOf = (row: Row) => ({
  value: JSON.stringify({
    schema: { type: 'struct', fields: FIELDS },
    payload: { ...row, amount: Number(row.amount), at: `${row.at.replace(' ', 'T')}Z` },
  }),
});

/** Rows a second from its first commit on, or how far it came. */
async function runSink(
  broker: string,
  database: ScratchDatabase,
  make: Maker,
  expected: number,
): Promise<number | string> {
  const topic = new URL(database.url).pathname.slice(1);
  const kafka = new kafkajs.Kafka({ brokers: [broker], logLevel: kafkajs.logLevel.NOTHING, retry: { retries: 10 } });
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await producer.connect();
  for (const rows of batchesOf(ROWS, make, 1, 500)) await producer.send({ topic, messages: rows.map(messageOf) });
  await producer.disconnect();

  const [workspace, port] = [await javaWorkspace('connect'), await freePort()];
  const worker = workspace.properties('worker.properties', {
    'bootstrap.servers': broker,
    listeners: `http://127.0.0.1:${port}`,
    'key.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'offset.storage.file.filename': 'offsets',
    'plugin.discovery': 'service_load',
    'consumer.max.poll.records': BATCH,
    'consumer.max.partition.fetch.bytes': 8_000_000,
  });
  const sink = workspace.properties('sink.properties', {
    name: topic,
    topics: topic,
    'connector.class': 'io.debezium.connector.jdbc.JdbcSinkConnector',
    'connection.url': database.url.replace('postgres://postgres@', 'jdbc:postgresql://'),
    'connection.username': 'postgres',
    'connection.password': 'unused',
    'collection.name.format': 't',
    'insert.mode': 'upsert',
    'primary.key.mode': 'record_value',
    'primary.key.fields': 'id',
    'batch.size': BATCH,
    'errors.tolerance': 'all',
    'errors.deadletterqueue.topic.name': `${topic}-dead`,
    'errors.deadletterqueue.topic.replication.factor': 1,
  });
  workspace.start('org.apache.kafka.connect.cli.ConnectStandalone', worker, sink).stdout.resume();
  const stateOf = () =>
    fetch(`http://127.0.0.1:${port}/connectors/${topic}/status`).then(
      (answer) => answer.text(),
      () => '',
    );
  let first: { count: number; at: number } | undefined;
  try {
    for (; ; await sleep(200)) {
      const [count, at] = [Number(await database.rows('select count(*) from t')), performance.now()];
      if (count > 0) first ??= { count, at };
      if (first && count >= expected) return (1000 * (count - first.count)) / (at - first.at);
      const state = await stateOf();
      if (state.includes('FAILED'))
        return `stopped after ${count} rows (${state.match(/ERROR: [^\\]*|trace":"[^\\]*/g)?.at(-1)})`;
    }
  } finally {
    await workspace.stop();
  }
}

export const PEER: Measures = {
  async 'the writer alone / the Debezium JDBC sink'({ rig, postgres }) {
    const kafka = await startKafka();
    const outcomes: string[] = [];
    for (const [name, make, dirty] of [
      ['clean', clean, 0],
      ['1% failing a check', oneIn(100, negative), ROWS / 100],
    ] as const) {
      const peer = await runSink(kafka.broker, await postgres.database(ddl()), make, ROWS - dirty);
      const own =
        ROWS / (await product(rig, await postgres.database(ddl()), make, { dirty, writerAlone: true })).seconds;
      const rate = (rows: number) => `${Math.round(rows / 1000)}k`;
      outcomes.push(
        typeof peer === 'string'
          ? `${name} ${rate(own)} rows/s, where the sink ${peer}`
          : `${name} ${(own / peer).toFixed(1)} (${rate(own)} against ${rate(peer)} rows/s)`,
      );
    }
    await kafka.stop();
    return outcomes.join('; ');
  },
};
