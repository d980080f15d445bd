import { Duration, aws_dynamodb as dynamodb, RemovalPolicy, aws_s3 as s3, aws_sqs as sqs } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import {
  EXPIRING_PREFIXES,
  QUEUE_NAMES,
  QUEUE_RETENTION_DAYS,
  QUEUES,
  type QueueName,
  visibilitySeconds,
} from '../lib/model/topology.ts';

/** As far back as DynamoDB can be restored. */
const RECOVERY_DAYS = 35;

/** What holds users' data. Its ids are a contract: renaming one would replace the resource. */
export class State extends Construct {
  readonly table = new dynamodb.Table(this, 'Table', {
    partitionKey: { name: 'pk', type: dynamodb.AttributeType.STRING },
    sortKey: { name: 'sk', type: dynamodb.AttributeType.STRING },
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    encryption: dynamodb.TableEncryption.AWS_MANAGED,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    timeToLiveAttribute: 'expiresAt',
    removalPolicy: RemovalPolicy.RETAIN,
  });

  readonly bucket = new s3.Bucket(this, 'Bucket', {
    encryption: s3.BucketEncryption.S3_MANAGED,
    blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    removalPolicy: RemovalPolicy.RETAIN,
    lifecycleRules: [
      {
        noncurrentVersionExpiration: Duration.days(RECOVERY_DAYS),
        abortIncompleteMultipartUploadAfter: Duration.days(1),
        expiredObjectDeleteMarker: true,
      },
      ...EXPIRING_PREFIXES.map(({ prefix, days }) => ({
        prefix,
        expiration: Duration.days(days),
        noncurrentVersionExpiration: Duration.days(1),
      })),
    ],
  });

  readonly queues = Object.fromEntries(QUEUE_NAMES.map((name) => [name, this.queue(name)])) as Record<
    QueueName,
    sqs.Queue
  >;

  private queue(name: QueueName): sqs.Queue {
    const { fifo, deduplicatesByContent, isRetained } = QUEUES[name];
    return new sqs.Queue(this, `${name}Queue`, {
      encryption: sqs.QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      maxMessageSizeBytes: 1024 * 1024,
      retentionPeriod: Duration.days(QUEUE_RETENTION_DAYS),
      visibilityTimeout: Duration.seconds(visibilitySeconds(name)),
      ...(fifo && {
        fifo,
        contentBasedDeduplication: deduplicatesByContent,
        deduplicationScope: sqs.DeduplicationScope.MESSAGE_GROUP,
        fifoThroughputLimit: sqs.FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
      }),
      ...(isRetained && { removalPolicy: RemovalPolicy.RETAIN }),
    });
  }
}
