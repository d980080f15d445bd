import { aws_ec2 as ec2, Stack, aws_s3 as s3, aws_secretsmanager as secretsmanager, aws_sns as sns } from 'aws-cdk-lib';
import { Rowkeeper } from '../../cdk/index.ts';
import { appWithoutCode } from '../support/app.ts';
import { scratchFolder } from '../support/runtime.ts';

/** A stack that uses every prop. */
export function fullStack(Construct = Rowkeeper) {
  const app = appWithoutCode(scratchFolder());
  const stack = new Stack(app, 'Full');
  const arn = 'arn:aws:secretsmanager:us-east-1:111111111111:secret:shop-AbCdEf';
  const secret = secretsmanager.Secret.fromSecretCompleteArn(stack, 'Secret', arn);
  const rowkeeper = new Construct(stack, 'Rowkeeper', {
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', {
      vpcId: 'vpc-0123abcd',
      availabilityZones: ['us-east-1a'],
      privateSubnetIds: ['subnet-0123abcd'],
      privateSubnetRouteTableIds: ['rtb-0123abcd'],
    }),
    emailSender: 'rowkeeper@example.com',
    webhookHosts: ['chat.example'],
    maxWriters: 4,
    kafkaSources: [{ brokers: ['kafka.example:9092'], topics: ['orders', 'customers'], secret }],
    databaseSecrets: [secret],
    databaseUserArns: ['arn:aws:rds-db:us-east-1:123456789012:dbuser:db-SHOP/rowkeeper'],
    hiveBuckets: [s3.Bucket.fromBucketName(stack, 'Lake', 'lake')],
    alarmTopic: sns.Topic.fromTopicArn(stack, 'Topic', 'arn:aws:sns:us-east-1:111111111111:oncall'),
  });
  return { app, stack, rowkeeper };
}
