// LocalStack from PyPI, on loopback and without Docker. Its functions run on the Node that the stack deploys to.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import pRetry from 'p-retry';
import { inPackage } from '../lib/general/package-root.ts';
import { condaPrograms, pythonPrograms } from './servers/programs.ts';
import { freePort } from './servers.ts';

const OFFLINE = {
  DISABLE_EVENTS: '1',
  SKIP_SSL_CERT_DOWNLOAD: '1',
  SKIP_INFRA_DOWNLOADS: '1',
  DNS_ADDRESS: '0',
  AWS_EC2_METADATA_DISABLED: 'true',
};

/** compose.yaml has the same. */
const FOR_TESTS = {
  // Otherwise an expired download link is served.
  S3_SKIP_SIGNATURE_VALIDATION: '0',
  // Otherwise each step through a queue waits up to 10 seconds.
  LAMBDA_EVENT_SOURCE_MAPPING_POLL_INTERVAL_SEC: '0.1',
  LAMBDA_EVENT_SOURCE_MAPPING_MAX_BACKOFF_ON_EMPTY_POLL_SEC: '0.5',
};

export async function installLocalstack() {
  const [python, node] = await Promise.all([
    pythonPrograms('localstack', '3.13', inPackage('scripts', 'localstack', 'requirements.txt')),
    condaPrograms('nodejs', '24'),
  ]);
  return { python: path.join(python, 'python'), node: path.join(node, 'node') };
}

export async function startLocalstack() {
  const { python, node } = await installLocalstack();
  const [folder, port] = [mkdtempSync(path.join(tmpdir(), 'rowkeeper-localstack-')), await freePort()];
  const endpoint = `http://127.0.0.1:${port}`;
  // Nothing else is handed down, so that it meets no proxy, profile or credentials of the user's.
  const env = {
    ...OFFLINE,
    ...FOR_TESTS,
    PATH: process.env.PATH,
    HOME: folder,
    TMPDIR: folder,
    FILESYSTEM_ROOT: folder,
    DOCKER_HOST: `unix://${folder}/no-docker`,
    GATEWAY_LISTEN: `127.0.0.1:${port}`,
    LOCALSTACK_HOST: `localhost:${port}`,
    LS_LOG: 'warning',
    SQS_ENDPOINT_STRATEGY: 'path',
    DYNAMODB_LOCAL_PORT: String(await freePort()),
    NODE: node,
    DYNALITE: createRequire(import.meta.url).resolve('dynalite/cli.js'),
  };
  // In a group of its own, all of which it kills when its input ends.
  const child = spawn(python, ['-u', inPackage('scripts', 'localstack', 'start.py')], {
    env,
    cwd: folder,
    detached: true,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
    if (process.env.EMULATOR_LOG) stream.pipe(process.stderr);
  }
  /** What start.py has refused, and the invocations that threw, died or timed out. */
  const faults = () => output.match(/^(NOT LOOPBACK|INVOCATION FAILED): .*/gm) ?? [];
  const exited = once(child, 'exit');
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  async function stop(): Promise<void> {
    if (isRunning()) child.stdin.end();
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  const retrying = {
    retries: 800,
    factor: 1,
    minTimeout: 200,
    shouldRetry: () => isRunning() && faults().length === 0,
  };
  const isReady = () => (output.includes('\nReady.\n') ? undefined : Promise.reject(new Error('It is not ready')));
  await pRetry(isReady, retrying).catch(async (cause) => {
    await stop();
    throw new Error(`LocalStack did not start:\n${output.slice(-4000)}`, { cause });
  });
  return { endpoint, output: () => output, faults, stop };
}
