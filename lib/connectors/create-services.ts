import { randomBytes } from 'node:crypto';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SchedulerClient } from '@aws-sdk/client-scheduler';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SESClient } from '@aws-sdk/client-ses';
import { SNSClient } from '@aws-sdk/client-sns';
import { SQSClient, type SQSClientConfig } from '@aws-sdk/client-sqs';
import type { Services } from '../ports/services.ts';
import { awsAccount } from './aws/account.ts';
import type { Config } from './aws/config.ts';
import { dynamoItems } from './aws/dynamodb.ts';
import { awsMessenger } from './aws/messenger.ts';
import { rdsToken } from './aws/rds-token.ts';
import { s3Blobs } from './aws/s3.ts';
import { schedulerSchedules } from './aws/scheduler.ts';
import { managedSecrets } from './aws/secrets-manager.ts';
import { sqsQueues } from './aws/sqs.ts';
import { connectors } from './databases.ts';
import { ROBOTS } from './robots/robots.ts';

export type AwsService = 'dynamodb' | 's3' | 'sqs' | 'scheduler' | 'secretsmanager' | 'ses' | 'sns' | 'lambda';

export interface ClientSettings {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
  signer?: SQSClientConfig['signer'];
}

/** What differs between Lambda and the embedded runtime. */
export interface Host extends Pick<Services, 'clock' | 'log' | 'metric'> {
  allowLoopback: boolean;
  /** For a function whose invocations share one process, and each need a connection. */
  poolSize?: number;
  settings(service: AwsService): ClientSettings;
  /** Sees each SDK client before it is used. */
  adopt?(service: AwsService, client: Pick<SQSClient, 'middlewareStack' | 'destroy'>): void;
}

// The SDK waits for ever by default.
const requestHandler = { connectionTimeout: 5000, socketTimeout: 20_000 };

export function createServices(config: Config, host: Host): Services & { close(): Promise<void> } {
  function connect<Client, Options>(service: AwsService, Type: new (options: Options) => Client, options: Options) {
    const client = new Type({ requestHandler, ...host.settings(service), ...options });
    host.adopt?.(service, client as SQSClient);
    return client;
  }

  const s3 = connect('s3', S3Client, {
    forcePathStyle: host.settings('s3').endpoint !== undefined,
    // Requests are signed with a hash of their body, so a second checksum would only cost time.
    requestChecksumCalculation: 'WHEN_REQUIRED' as const,
    responseChecksumValidation: 'WHEN_REQUIRED' as const,
    expectContinueHeader: false,
  });
  const ses = connect('ses', SESClient, {});
  const secrets = managedSecrets(connect('secretsmanager', SecretsManagerClient, {}), config.name);
  return {
    clock: host.clock,
    log: host.log,
    metric: host.metric,
    newId: () => Array.from(randomBytes(16), (byte) => (byte % 32).toString(32)).join(''),
    deployment: { consoleUrl: config.consoleUrl, webhookHosts: config.webhookHosts, allowLoopback: host.allowLoopback },
    items: dynamoItems(connect('dynamodb', DynamoDBClient, { maxAttempts: 6, cacheMiddleware: true }), config.table),
    blobs: s3Blobs(s3, config.bucket),
    queues: sqsQueues(
      connect('sqs', SQSClient, { useQueueUrlAsEndpoint: false, cacheMiddleware: true }),
      config.queueUrls,
    ),
    schedules: schedulerSchedules(connect('scheduler', SchedulerClient, {}), config.scheduler, host.clock),
    secrets,
    messenger: awsMessenger(ses, connect('sns', SNSClient, {}), config.sender),
    account: awsAccount(ses, (Type) => connect('lambda', Type, {}), config),
    robots: ROBOTS,
    ...connectors(
      { secrets, token: rdsToken(host.settings('secretsmanager')) },
      (bucket) => s3Blobs(s3, bucket),
      host.poolSize,
    ),
  };
}
