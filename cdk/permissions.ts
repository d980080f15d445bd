import { ArnFormat, aws_iam as iam, type aws_lambda as lambda, Stack } from 'aws-cdk-lib';
import { secretName } from '../lib/connectors/aws/secrets-manager.ts';
import { ADMIN_TOKEN_SECRET, type FunctionName, type QueueName } from '../lib/model/topology.ts';
import type { RowkeeperProps } from './props.ts';
import type { State } from './state.ts';
import type { Timers } from './timers.ts';

interface Needs {
  /** Default: every action on single items. */
  items?: string[];
  objects: Partial<Record<'tasks' | 'queued' | 'exports', string[]>>;
  sends: QueueName[];
  taskSecrets?: string[];
  /** It can report a task's failure, which sets a timer. */
  setsTimers?: true;
  reachesDatabases?: true;
  sendsAlerts?: true;
}

const [GET, PUT, DELETE] = ['GetObject', 'PutObject', 'DeleteObject'];
const READ_SECRET = 'GetSecretValue';
const EVERY_ITEM_ACTION = ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem'];
/** Whoever changes a task sends every effect that its record still holds. */
const TASK_EFFECTS: QueueName[] = ['writes', 'retries', 'alerts', 'reads', 'copies'];

export const NEEDS: Record<FunctionName, Needs> = {
  api: {
    objects: { tasks: [GET, PUT, 'AbortMultipartUpload'], queued: [PUT], exports: [GET] },
    sends: [...TASK_EFFECTS, 'inbox', 'exports', 'verifications'],
    taskSecrets: [READ_SECRET, 'CreateSecret', 'DeleteSecret'],
    setsTimers: true,
    reachesDatabases: true,
    sendsAlerts: true,
  },
  ingest: {
    objects: { tasks: [GET, PUT], queued: [PUT] },
    sends: TASK_EFFECTS,
    // Shaping hashes under the task's secret, and reads from the source what an update left out.
    taskSecrets: [READ_SECRET],
    setsTimers: true,
    reachesDatabases: true,
  },
  writer: {
    objects: { tasks: [GET, PUT, DELETE], queued: [GET, PUT, DELETE] },
    sends: [...TASK_EFFECTS, 'inbox'],
    taskSecrets: [READ_SECRET],
    setsTimers: true,
    reachesDatabases: true,
  },
  retrier: {
    objects: { tasks: [GET, PUT, DELETE] },
    sends: [...TASK_EFFECTS, 'inbox', 'verifications'],
    taskSecrets: [READ_SECRET, 'DeleteSecret'],
    setsTimers: true,
    reachesDatabases: true,
  },
  notifier: {
    objects: { tasks: [GET, PUT] },
    sends: ['alerts'],
    taskSecrets: [READ_SECRET],
    sendsAlerts: true,
  },
  exporter: {
    items: ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem'],
    objects: { tasks: [GET], queued: [GET], exports: [PUT, 'AbortMultipartUpload'] },
    sends: [],
  },
  reader: {
    objects: { tasks: [GET, PUT], queued: [PUT] },
    sends: TASK_EFFECTS,
    taskSecrets: [READ_SECRET],
    setsTimers: true,
    reachesDatabases: true,
  },
  copier: {
    // Shaping may learn of a renamed column, which changes the task.
    objects: { tasks: [GET, PUT] },
    sends: TASK_EFFECTS,
    taskSecrets: [READ_SECRET],
    setsTimers: true,
    reachesDatabases: true,
  },
  verifier: {
    objects: { tasks: [GET, PUT, DELETE], queued: [GET, PUT, DELETE] },
    sends: [...TASK_EFFECTS, 'inbox', 'verifications'],
    setsTimers: true,
    // A cut-over defines its way back.
    taskSecrets: [READ_SECRET, 'CreateSecret', 'DeleteSecret'],
    reachesDatabases: true,
  },
};

interface Resources {
  deploymentName: string;
  state: State;
  timers: Timers;
  props: RowkeeperProps;
}

export function grantNeeds(
  name: FunctionName,
  fn: lambda.Function,
  { deploymentName, state, timers, props }: Resources,
): void {
  const needs = NEEDS[name];
  const stack = Stack.of(fn);
  const allow = (
    service: string,
    actions: string[],
    resources: string[],
    more: Partial<iam.PolicyStatementProps> = {},
  ) => {
    if (actions.length === 0 || (resources.length === 0 && !more.notResources)) return;
    fn.addToRolePolicy(
      new iam.PolicyStatement({ actions: actions.map((action) => `${service}:${action}`), resources, ...more }),
    );
  };
  const secretArn = (relative: string) =>
    stack.formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      resourceName: secretName(deploymentName, relative),
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });

  allow('dynamodb', needs.items ?? EVERY_ITEM_ACTION, [state.table.tableArn]);
  for (const [prefix, actions] of Object.entries(needs.objects))
    allow('s3', actions, [state.bucket.arnForObjects(`${prefix}/*`)]);
  // Without it, S3 answers "denied" for an object that is missing.
  allow('s3', ['ListBucket'], [state.bucket.bucketArn]);
  allow(
    'sqs',
    ['SendMessage'],
    needs.sends.map((queue) => state.queues[queue].queueArn),
  );
  allow('secretsmanager', needs.taskSecrets ?? [], [secretArn('tasks/*')]);
  if (name === 'api') allow('secretsmanager', [READ_SECRET], [secretArn(`${ADMIN_TOKEN_SECRET}-??????`)]);
  if (needs.setsTimers) {
    allow(
      'scheduler',
      ['CreateSchedule'],
      [stack.formatArn({ service: 'scheduler', resource: 'schedule', resourceName: `${timers.groupName}/*` })],
    );
    allow('iam', ['PassRole'], [timers.role.roleArn], {
      conditions: { StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' } },
    });
  }
  if (needs.sendsAlerts) {
    // A phone number has no ARN, so SMS can only be allowed as "anything but a topic".
    allow('sns', ['Publish'], [], { notResources: [`arn:${stack.partition}:sns:*:*:*`] });
    const identities = [stack.formatArn({ service: 'ses', resource: 'identity', resourceName: '*' })];
    if (props.emailSender)
      allow('ses', ['SendEmail'], identities, {
        conditions: { StringEquals: { 'ses:FromAddress': props.emailSender } },
      });
  }
  if (name === 'notifier') {
    // For a checkup. These only read, and take no resource.
    allow('ses', ['GetIdentityVerificationAttributes', 'GetSendQuota'], ['*']);
    allow('lambda', ['GetAccountSettings'], ['*']);
  }
  if (needs.reachesDatabases) for (const secret of props.databaseSecrets ?? []) secret.grantRead(fn);
  if (needs.reachesDatabases && props.databaseUserArns?.length) allow('rds-db', ['connect'], props.databaseUserArns);
  for (const bucket of props.hiveBuckets ?? []) {
    if (name === 'writer') bucket.grantPut(fn);
    if (name === 'api' || name === 'retrier') allow('s3', ['ListBucket'], [bucket.bucketArn]);
  }
}
