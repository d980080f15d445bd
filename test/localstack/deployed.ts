import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SES } from '@aws-sdk/client-ses';
import { SQS } from '@aws-sdk/client-sqs';
import { beforeAll } from 'vitest';
import { createClient } from '../../client/index.ts';
import { emulatorSettings, schedulePump } from '../../localstack/pump.ts';
import { run } from '../support/tools.ts';

export const SENDER = 'rowkeeper@example.com';

async function deploy(endpoint) {
  const folder = mkdtempSync(`${tmpdir()}/rowkeeper-test-`);
  const env = { ...process.env, AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint, CDK_HOME: folder };
  const cdk = (...args) =>
    run('npx', ['cdk', ...args, '--output', `${folder}/out`, '-c', `emailSender=${SENDER}`], { env });
  try {
    await cdk('bootstrap');
    // From what the bootstrap has synthesised.
    await cdk(
      'deploy',
      '--app',
      `${folder}/out`,
      '--require-approval=never',
      '--outputs-file',
      `${folder}/outputs.json`,
    );
    return JSON.parse(readFileSync(`${folder}/outputs.json`, 'utf8')).Rowkeeper;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The bundled app, deployed with the CDK once for a test file. */
export function deployedOn(aws) {
  const stack = {};
  beforeAll(async () => {
    const [outputs, settings] = [await deploy(aws.endpoint), emulatorSettings(aws.endpoint)];
    await new SES(settings).verifyEmailIdentity({ EmailAddress: SENDER });
    const [secrets, SecretId] = [new SecretsManager(settings), outputs.RowkeeperAdminTokenSecretName];
    const sqs = new SQS({ ...settings, useQueueUrlAsEndpoint: false });
    // The same API and stage, at an address that needs no DNS.
    const { hostname, pathname } = new URL(outputs.RowkeeperConsoleUrl);
    const [apiId] = hostname.split('.');
    Object.assign(stack, {
      apiId,
      url: `${aws.endpoint}/_aws/execute-api/${apiId}${pathname}`.replace(/\/$/, ''),
      token: (await secrets.getSecretValue({ SecretId })).SecretString,
      pump: schedulePump(aws.endpoint),
      setToken: (SecretString) => secrets.putSecretValue({ SecretId, SecretString }),
      toInbox: (MessageGroupId, MessageBody) =>
        sqs.sendMessage({ QueueUrl: outputs.RowkeeperInboxQueueUrl, MessageGroupId, MessageBody }),
    });
    stack.client = createClient(stack);
  }, 600_000);
  return stack;
}
