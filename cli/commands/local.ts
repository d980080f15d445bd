import type { Command } from 'commander';
import { allItems, type Client, createClient } from '../../client/index.ts';
import { DEFAULT_PORT, repeated, wholeNumber } from '../context.ts';
import { say } from '../terminal.ts';

interface Options {
  port: number;
  dataDir: string;
  sample: boolean;
  webhookHost?: string[];
}

/** A token that the user chose is never printed. The link gets one of its own, which ends at the next start. */
async function printableToken(client: Client): Promise<string> {
  const user = client.user('local');
  await user.put({ name: 'Local console', access: 'admin' });
  for (const { id } of await allItems(user.tokens)) await user.revokeToken(id);
  return (await user.issueToken()).token;
}

async function runLocal({ port, dataDir, sample, webhookHost }: Options): Promise<void> {
  // The lockfile pins an SDK that supports this Node.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { startRuntime } = await import('../../local/runtime.ts');
  const runtime = await startRuntime({ port, dataDir, token: process.env.ROWKEEPER_TOKEN, webhookHosts: webhookHost });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => runtime.stop().finally(() => process.exit()));
  const client = createClient(runtime);
  const token = process.env.ROWKEEPER_TOKEN ? await printableToken(client) : runtime.token;
  const setup = `export ROWKEEPER_URL=${runtime.url} ROWKEEPER_TOKEN=${token}`;
  if (sample) await (await import('../sample/story.ts')).tellSample(runtime, client, setup);
  else say(`For the command line: ${setup}`);
  say(`\nInbox queue: ${runtime.aws.resources.queueUrls.inbox}`);
  say(`Console:     ${runtime.url}/#token=${token}`);
  say(`Rowkeeper is serving on ${runtime.url}, with its data in ${dataDir}. Ctrl-C stops it.`);
}

export function addLocal(program: Command): void {
  program
    .command('local')
    .description('run Rowkeeper on this machine, with no AWS account')
    .option('--port <port>', 'on 127.0.0.1', wholeNumber, DEFAULT_PORT)
    .option('--data-dir <directory>', 'where all state is kept', '.rowkeeper')
    .option('--no-sample', 'do not run the sample pipeline')
    .option('--webhook-host <host>', 'also allow webhooks to this host; repeatable', repeated)
    .action(runLocal);
}
