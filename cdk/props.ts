import {
  type aws_ec2 as ec2,
  type aws_s3 as s3,
  type aws_secretsmanager as secretsmanager,
  type aws_sns as sns,
  type aws_lambda_event_sources as sources,
  Token,
} from 'aws-cdk-lib';

export interface KafkaSource {
  /** As in the task's definition. */
  readonly brokers: string[];
  readonly topics: string[];
  /** The credentials. Without them, the brokers must be in the construct's VPC. */
  readonly secret?: secretsmanager.ISecret;
  /** @default SASL_SCRAM_512_AUTH */
  readonly authenticationMethod?: sources.AuthenticationMethod;
  /** @default the public authorities */
  readonly rootCACertificate?: secretsmanager.ISecret;
}

export interface RowkeeperProps {
  /**
   * Prefixes the deployment's secrets and tells its metrics apart. Never change it: tasks would lose their secrets.
   * @default derived from the stack's name and the construct's path
   */
  readonly deploymentName?: string;
  /**
   * For the functions that reach databases.
   * @default none, so databases must be public
   */
  readonly vpc?: ec2.IVpc;
  /** @default the VPC's private subnets */
  readonly vpcSubnets?: ec2.SubnetSelection;
  /** @default one new group that allows all outbound traffic */
  readonly securityGroups?: ec2.ISecurityGroup[];
  /**
   * An address that SES has verified.
   * @default none, so email alerts fail
   */
  readonly emailSender?: string;
  /** Hosts that webhooks may use besides the vendors' own. */
  readonly webhookHosts?: string[];
  readonly kafkaSources?: KafkaSource[];
  /**
   * From 2 to 1,000. A writer holds up to two connections to a target at once.
   * @default 10
   */
  readonly maxWriters?: number;
  /**
   * Sets this much of the account's Lambda quota aside for the API, and caps it there. Lambda refuses it unless 100
   * stay unreserved.
   * @default none, since a new account's quota allows none
   */
  readonly reservedApiConcurrency?: number;
  /** The secrets that tasks may name as `secretArn`. */
  readonly databaseSecrets?: secretsmanager.ISecret[];
  /** The database users that tasks may log in as with `iam`, as `arn:aws:rds-db:REGION:ACCOUNT:dbuser:RESOURCE-ID/USER`. */
  readonly databaseUserArns?: string[];
  /** The buckets that `hive` targets may write to. */
  readonly hiveBuckets?: s3.IBucket[];
  /**
   * Told when an alarm goes off.
   * @default none
   */
  readonly alarmTopic?: sns.ITopic;
}

type Rule = [holds: boolean, problem: string];

export function validateProps({
  deploymentName,
  vpc,
  vpcSubnets,
  securityGroups,
  emailSender,
  webhookHosts = [],
  kafkaSources = [],
  maxWriters = 10,
  reservedApiConcurrency = 1,
}: RowkeeperProps): void {
  const fits = (text: string | undefined, form: RegExp) =>
    text === undefined || Token.isUnresolved(text) || form.test(text);
  const rules: Rule[] = [
    [
      Number.isInteger(maxWriters) && maxWriters >= 2 && maxWriters <= 1000,
      `maxWriters must be from 2 to 1000, got ${maxWriters}`,
    ],
    [
      Number.isInteger(reservedApiConcurrency) && reservedApiConcurrency >= 1,
      `reservedApiConcurrency must be 1 or more, got ${reservedApiConcurrency}`,
    ],
    [
      fits(deploymentName, /^[\w-]{1,64}$/),
      `deploymentName must be 1 to 64 letters, digits, "_" or "-", got "${deploymentName}"`,
    ],
    [fits(emailSender, /^[^\s@]+@[^\s@]+$/), `emailSender must be an address, got "${emailSender}"`],
    [Boolean(vpc) || !(vpcSubnets || securityGroups), 'vpcSubnets and securityGroups need a vpc'],
    ...webhookHosts.map(
      (host): Rule => [fits(host, /^[\w.-]+(:\d+)?$/), `webhookHosts takes host names, got "${host}"`],
    ),
    ...kafkaSources.map(
      ({ brokers, secret }): Rule => [Boolean(secret ?? vpc), `the Kafka source ${brokers} needs a secret or a vpc`],
    ),
  ];
  const problems = rules.filter(([holds]) => !holds).map(([, problem]) => problem);
  if (problems.length > 0) throw new Error(`Rowkeeper: ${problems.join('; ')}`);
}
