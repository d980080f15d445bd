// The bundled app. It takes its settings from the CDK's context: cdk deploy -c emailSender=alerts@example.com
import path from 'node:path';
import {
  App,
  aws_ec2 as ec2,
  Stack,
  aws_s3 as s3,
  aws_secretsmanager as secretsmanager,
  aws_sns as sns,
} from 'aws-cdk-lib';
import { buildBundles } from '../scripts/bundles.ts';
import { BUNDLES_CONTEXT, Rowkeeper } from './rowkeeper.ts';

const app = new App();
const bundles = path.resolve(app.outdir, 'bundles');
app.node.setContext(BUNDLES_CONTEXT, bundles);
await buildBundles(bundles);

const setting = (name: string): string | undefined => app.node.tryGetContext(name);
const list = (name: string) => setting(name)?.split(',');
const count = (name: string) => (setting(name) ? Number(setting(name)) : undefined);
const stack = new Stack(app, setting('stackName') ?? 'Rowkeeper');
const [vpcId, brokers, kafkaSecret, alarmTopic] = [
  setting('vpcId'),
  list('kafkaBrokers'),
  setting('kafkaSecretArn'),
  setting('alarmTopicArn'),
];
const secret = (arn: string, id: string) => secretsmanager.Secret.fromSecretCompleteArn(stack, id, arn);

new Rowkeeper(stack, 'Rowkeeper', {
  deploymentName: stack.stackName.toLowerCase(),
  vpc: vpcId
    ? ec2.Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId, availabilityZones: stack.availabilityZones })
    : undefined,
  vpcSubnets: vpcId ? { subnets: list('subnetIds')?.map((id) => ec2.Subnet.fromSubnetId(stack, id, id)) } : undefined,
  securityGroups: list('securityGroupIds')?.map((id) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id)),
  emailSender: setting('emailSender'),
  webhookHosts: list('webhookHosts'),
  maxWriters: count('maxWriters'),
  reservedApiConcurrency: count('reservedApiConcurrency'),
  kafkaSources: brokers && [
    {
      brokers,
      topics: list('kafkaTopics') ?? [],
      secret: kafkaSecret ? secret(kafkaSecret, 'KafkaSecret') : undefined,
    },
  ],
  databaseSecrets: list('databaseSecretArns')?.map((arn, at) => secret(arn, `DatabaseSecret${at}`)),
  databaseUserArns: list('databaseUserArns'),
  hiveBuckets: list('hiveBuckets')?.map((name) => s3.Bucket.fromBucketName(stack, `Hive-${name}`, name)),
  alarmTopic: alarmTopic ? sns.Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopic) : undefined,
});
