import path from 'node:path';
import {
  aws_apigateway as apigateway,
  CfnOutput,
  Duration,
  aws_ec2 as ec2,
  aws_iam as iam,
  aws_lambda as lambda,
  aws_logs as logs,
  Names,
  RemovalPolicy,
  Size,
  Stack,
  aws_secretsmanager as secretsmanager,
  aws_lambda_event_sources as sources,
  type aws_sqs as sqs,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { CONFIG_VARIABLE, type Config } from '../lib/connectors/aws/config.ts';
import { secretName } from '../lib/connectors/aws/secrets-manager.ts';
import { inPackage } from '../lib/general/package-root.ts';
import { digest } from '../lib/general/text.ts';
import {
  ADMIN_TOKEN_SECRET,
  cappedConcurrency,
  concurrencyCap,
  FUNCTION_NAMES,
  FUNCTIONS,
  type FunctionName,
  QUEUE_NAMES,
  QUEUES,
} from '../lib/model/topology.ts';
import { acknowledgeDepartures } from './acknowledgements.ts';
import { Monitoring } from './monitoring.ts';
import { grantNeeds, NEEDS } from './permissions.ts';
import { type KafkaSource, type RowkeeperProps, validateProps } from './props.ts';
import { State } from './state.ts';
import { Timers } from './timers.ts';

/** A checkout builds the functions' code into a folder of its own, and names it in the context. */
export const BUNDLES_CONTEXT = 'rowkeeper:bundles';

const STAGE = 'live';
const LOG_GROUP = { retention: logs.RetentionDays.ONE_MONTH, removalPolicy: RemovalPolicy.DESTROY };

/** A whole Rowkeeper deployment. */
export class Rowkeeper extends Construct implements ec2.IConnectable {
  /** The API's and the console's address. */
  readonly url: string;
  readonly inbox: sqs.IQueue;
  readonly adminToken: secretsmanager.ISecret;
  readonly functions: Record<FunctionName, lambda.Function>;
  readonly monitoring: Monitoring;
  /** For letting Rowkeeper into a database's security group. */
  readonly connections: ec2.Connections;

  constructor(scope: Construct, id: string, props: RowkeeperProps = {}) {
    super(scope, id);
    validateProps(props);
    const stack = Stack.of(this);
    const { vpc, vpcSubnets } = props;
    const deploymentName =
      props.deploymentName ?? Names.uniqueResourceName(this, { maxLength: 60, separator: '-' }).toLowerCase();
    const state = new State(this, 'State');
    const timers = new Timers(this, 'Timers', deploymentName, state.queues.retries);
    const securityGroups = props.securityGroups ?? (vpc && [new ec2.SecurityGroup(this, 'SecurityGroup', { vpc })]);
    const adminTokenName = secretName(deploymentName, ADMIN_TOKEN_SECRET);
    this.connections = new ec2.Connections({ securityGroups });
    this.inbox = state.queues.inbox;
    this.adminToken = new secretsmanager.Secret(this, 'AdminToken', {
      secretName: adminTokenName,
      generateSecretString: { passwordLength: 48, excludePunctuation: true },
    });

    const api = new apigateway.RestApi(this, 'Api', {
      restApiName: deploymentName,
      endpointTypes: [apigateway.EndpointType.REGIONAL],
      // As base64, a 4 MiB body fits Lambda's payload whatever it holds.
      binaryMediaTypes: ['*/*'],
      // The console's script and styles are 3 MB of text.
      minCompressionSize: Size.kibibytes(100),
      cloudWatchRole: false,
      deployOptions: { stageName: STAGE },
    });
    api.node.tryRemoveChild('Endpoint');
    // Not api.url, which would make the function depend on its own stage.
    this.url = `https://${api.restApiId}.execute-api.${stack.region}.${stack.urlSuffix}/${STAGE}/`;

    const config: Config = {
      name: deploymentName,
      table: state.table.tableName,
      bucket: state.bucket.bucketName,
      queueUrls: Object.fromEntries(
        QUEUE_NAMES.map((name) => [name, state.queues[name].queueUrl]),
      ) as Config['queueUrls'],
      scheduler: { group: timers.groupName, roleArn: timers.role.roleArn, queueArn: state.queues.retries.queueArn },
      sender: props.emailSender,
      cappedConcurrency: cappedConcurrency(props.maxWriters),
      consoleUrl: this.url,
      webhookHosts: props.webhookHosts ?? [],
    };
    const network = vpc && { vpc, vpcSubnets, securityGroups };
    const entries = FUNCTION_NAMES.map((name) => {
      const fn = this.createFunction(
        name,
        stack.toJsonString(config),
        NEEDS[name].reachesDatabases && network,
        name === 'api' ? props.reservedApiConcurrency : undefined,
      );
      grantNeeds(name, fn, { deploymentName, state, timers, props });
      return [name, fn];
    });
    this.functions = Object.fromEntries(entries);

    const integration = new apigateway.LambdaIntegration(this.functions.api, { allowTestInvoke: false });
    // First, since addProxy gives a root that has no method a mock one, and the root is the console's page.
    api.root.addMethod('ANY', integration);
    api.root.addProxy({ defaultIntegration: integration });
    for (const name of QUEUE_NAMES) {
      const { consumer, batchSize } = QUEUES[name];
      const maxConcurrency = concurrencyCap(name, props.maxWriters);
      this.functions[consumer].addEventSource(
        new sources.SqsEventSource(state.queues[name], { batchSize, maxConcurrency, reportBatchItemFailures: true }),
      );
    }
    for (const source of props.kafkaSources ?? [])
      this.readKafka(source, network && { vpc, vpcSubnets: vpcSubnets ?? {}, securityGroup: securityGroups?.[0] });
    this.monitoring = new Monitoring(this, 'Monitoring', deploymentName, state, props.alarmTopic);

    acknowledgeDepartures(this);

    const outputs = {
      ApiUrl: this.url,
      ConsoleUrl: this.url,
      AdminTokenSecretName: adminTokenName,
      InboxQueueUrl: this.inbox.queueUrl,
    };
    for (const [name, value] of Object.entries(outputs))
      new CfnOutput(this, name, { value, key: `${id.replace(/[^a-z0-9]/gi, '')}${name}` });
  }

  /** Lets a producer send changes to the inbox queue. */
  grantSendChanges(producer: iam.IGrantable): iam.Grant {
    return this.inbox.grantSendMessages(producer);
  }

  private createFunction(
    name: FunctionName,
    config: string,
    network?: Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>,
    reservedConcurrentExecutions?: number,
  ) {
    const scope = new Construct(this, name);
    const logGroup = new logs.LogGroup(scope, 'Logs', LOG_GROUP);
    const role = new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(role);
    if (network)
      role.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaENIManagementAccess'));
    return new lambda.Function(scope, 'Function', {
      ...network,
      role,
      logGroup,
      reservedConcurrentExecutions,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(
        path.join(this.node.tryGetContext(BUNDLES_CONTEXT) ?? inPackage('dist', 'bundles'), name),
      ),
      handler: 'index.handler',
      timeout: Duration.seconds(FUNCTIONS[name].timeoutSeconds),
      memorySize: FUNCTIONS[name].memoryMb,
      environment: { [CONFIG_VARIABLE]: config },
      // Long work goes in steps that send the next one.
      recursiveLoop: name === 'api' ? undefined : lambda.RecursiveLoop.ALLOW,
    });
  }

  private readKafka(
    { brokers, topics, ...login }: KafkaSource,
    network?: Pick<sources.SelfManagedKafkaEventSourceProps, 'vpc' | 'vpcSubnets' | 'securityGroup'>,
  ) {
    const { ingest } = this.functions;
    for (const topic of topics) {
      // Other brokers make another mapping before the old one is removed, and two may not share a group.
      const mapping = JSON.stringify([this.node.addr, Stack.of(this).resolve(brokers), topic]);
      const consumerGroupId = `rowkeeper-${digest(mapping).slice(0, 16)}`;
      const startingPosition = lambda.StartingPosition.TRIM_HORIZON;
      ingest.addEventSource(
        new sources.SelfManagedKafkaEventSource({
          ...network,
          ...login,
          bootstrapServers: brokers,
          topic,
          consumerGroupId,
          startingPosition,
          batchSize: 5000,
        }),
      );
    }
    if (!network) return;
    // The mapping reaches the brokers through network interfaces that it makes with the function's role.
    const actions = [
      'CreateNetworkInterface',
      'DeleteNetworkInterface',
      'DescribeNetworkInterfaces',
      'DescribeVpcs',
      'DescribeSubnets',
      'DescribeSecurityGroups',
    ];
    ingest.addToRolePolicy(
      new iam.PolicyStatement({ actions: actions.map((action) => `ec2:${action}`), resources: ['*'] }),
    );
  }
}
