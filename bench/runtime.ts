// `rowkeeper local`, but that its functions can be made to wait for each AWS call, as they would over a network.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startRuntime } from '../local/runtime.ts';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { 'aws-delay': text, 'data-dir': text, port: text }, strict: false });
const delayMs = Number(values['aws-delay']);

const runtime = await startRuntime({
  port: Number(values.port),
  dataDir: String(values['data-dir']),
  token: process.env.ROWKEEPER_TOKEN,
  onAwsCall: () => delayMs > 0 && sleep(delayMs),
});
process.once('SIGTERM', () => runtime.stop().finally(() => process.exit()));
console.log(`Inbox queue: ${runtime.aws.resources.queueUrls.inbox}`);
console.log(`Rowkeeper is serving on ${runtime.url},`);
