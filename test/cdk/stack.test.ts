import { readdirSync, readFileSync } from 'node:fs';
import { Stack, aws_secretsmanager as secretsmanager, Validations } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { expect, test } from 'vitest';
import { Rowkeeper } from '../../cdk/index.ts';
import { inPackage } from '../../lib/general/package-root.ts';
import { FUNCTION_NAMES } from '../../lib/model/topology.ts';
import { buildFunction } from '../../scripts/bundles.ts';
import { appWithoutCode } from '../support/app.ts';
import { deniedAmong, synthesisedTemplate } from '../support/permissions.ts';
import { scratchFolder } from '../support/runtime.ts';
import { run } from '../support/tools.ts';
import { fullStack } from './full-stack.ts';

test('what holds data is retained, under ids that never change', () => {
  const retained = Object.entries(synthesisedTemplate().Resources).filter(
    ([, { DeletionPolicy }]) => DeletionPolicy === 'Retain',
  );
  expect(retained.map(([id]) => id)).toEqual([
    'RowkeeperStateTable0835C1B8',
    'RowkeeperStateBucketD4DE2B3A',
    'RowkeeperStateinboxQueueFC068CF2',
    'RowkeeperStatewritesQueueF2DC205E',
  ]);
});

test('the writes queue never drops or reorders, and its writers are capped', () => {
  const template = Template.fromStack(fullStack().stack);
  template.resourcePropertiesCountIs(
    'AWS::SQS::Queue',
    { FifoQueue: true, MessageRetentionPeriod: 1_209_600, SqsManagedSseEnabled: true },
    3,
  );
  expect(JSON.stringify(template.toJSON())).not.toContain('RedrivePolicy');
  template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
    ScalingConfig: { MaximumConcurrency: 4 },
    FunctionResponseTypes: ['ReportBatchItemFailures'],
  });
  template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
    Topics: ['customers'],
    StartingPosition: 'TRIM_HORIZON',
  });
  template.hasResourceProperties('AWS::DynamoDB::Table', {
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    SSESpecification: { SSEEnabled: true },
  });
  template.resourcePropertiesCountIs('AWS::Lambda::Function', { VpcConfig: { SubnetIds: ['subnet-0123abcd'] } }, 7);
  expect(Object.keys(template.toJSON().Outputs)).toEqual(
    ['ApiUrl', 'ConsoleUrl', 'AdminTokenSecretName', 'InboxQueueUrl'].map((name) => `Rowkeeper${name}`),
  );
});

const resourcesOf = (template, type) =>
  Object.values(template.Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);

test("every method reaches the function, the root's too", () => {
  const methods = resourcesOf(synthesisedTemplate(), 'AWS::ApiGateway::Method');
  expect(methods.map(({ Integration }) => Integration.Type)).toEqual(['AWS_PROXY', 'AWS_PROXY']);
});

test("the gateway compresses the console's files, which the function serves as plain text", () => {
  const [api] = resourcesOf(synthesisedTemplate(), 'AWS::ApiGateway::RestApi');
  expect(api.MinimumCompressionSize).toBeLessThan(1_000_000);
});

test('each queue hides a message for six timeouts, and each but the readers’ has a cap', () => {
  const template = synthesisedTemplate();
  const uncapped = [];
  for (const mapping of resourcesOf(template, 'AWS::Lambda::EventSourceMapping')) {
    const queue = mapping.EventSourceArn['Fn::GetAtt'][0];
    const { Timeout } = template.Resources[mapping.FunctionName.Ref].Properties;
    expect(template.Resources[queue].Properties.VisibilityTimeout).toBeGreaterThanOrEqual(6 * Timeout);
    if (!mapping.ScalingConfig) uncapped.push(queue);
  }
  expect(uncapped).toEqual([expect.stringContaining('readsQueue')]);
});

test('a mapping for other brokers has a consumer group of its own', () => {
  const stack = new Stack(appWithoutCode(scratchFolder()), 'Kafka');
  const secret = secretsmanager.Secret.fromSecretNameV2(stack, 'Secret', 'kafka');
  const kafkaSources = ['old:9092', 'new:9092'].map((broker) => ({ brokers: [broker], topics: ['orders'], secret }));
  new Rowkeeper(stack, 'Rowkeeper', { kafkaSources, reservedApiConcurrency: 20 });
  const template = Template.fromStack(stack);
  const groups = resourcesOf(template.toJSON(), 'AWS::Lambda::EventSourceMapping').flatMap(
    (mapping) => mapping.SelfManagedKafkaEventSourceConfig?.ConsumerGroupId ?? [],
  );
  expect(new Set(groups).size).toBe(2);
  template.resourcePropertiesCountIs('AWS::Lambda::Function', { ReservedConcurrentExecutions: 20 }, 1);
});

test('a role allows what its function needs and no more', () => {
  const beyond = [
    'exporter secretsmanager:GetSecretValue rowkeeper/local/tasks/*',
    'writer secretsmanager:GetSecretValue admin-token',
    'exporter dynamodb:DeleteItem StateTable',
    'notifier sqs:SendMessage StatewritesQueue',
  ];
  expect(deniedAmong([...beyond, 'writer dynamodb:PutItem StateTable'])).toEqual(beyond);
});

test('bad props are refused together', () => {
  expect(() => new Rowkeeper(new Stack(), 'R', { maxWriters: 1, webhookHosts: ['https://x'] })).toThrow(
    /from 2 to 1000, got 1; webhookHosts/,
  );
});

test('cdk-nag finds nothing that is not acknowledged with a reason', () => {
  const { app } = fullStack();
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  expect(() => app.synth()).not.toThrow();
});

test('the runbook has an entry for each alarm', () => {
  const runbook = readFileSync(inPackage('docs', 'runbook.md'), 'utf8');
  for (const { node } of fullStack().rowkeeper.monitoring.alarms) expect(runbook).toContain(`## ${node.id}\n`);
});

test.each(FUNCTION_NAMES)('the %s bundle imports on its own, and loads no driver until it is needed', async (name) => {
  const folder = scratchFolder();
  await buildFunction(name, folder);
  const chunks = readdirSync(folder).filter((file) => file.endsWith('.mjs'));
  const script = `for (const file of ${JSON.stringify(chunks)}) await import('./' + file); console.log(typeof (await import('./index.mjs')).handler)`;
  expect(await run(process.execPath, ['--input-type=module', '-e', script], { cwd: folder })).toBe('function\n');

  const textOf = (file) => readFileSync(`${folder}/${file}`, 'utf8');
  const loaded = new Set(['index.mjs']);
  for (const file of loaded)
    for (const [, chunk] of textOf(file).matchAll(/(?:from|import)"\.\/([^"]+)"/g)) loaded.add(chunk);
  expect(
    [...loaded]
      .map(textOf)
      .join()
      .match(/node_modules\/(pg|mysql2|fflate)\//)?.[0],
  ).toBeUndefined();
  expect(
    chunks
      .map(textOf)
      .join()
      .match(/dynalite|pglite|classic-level|kafkajs/)?.[0],
  ).toBeUndefined();
});
