import { Validations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

const TOKENS =
  'Tokens are checked in the function, so that access is the same on AWS, in LocalStack and in the embedded runtime.';

/** The cdk-nag rules that Rowkeeper departs from on purpose. */
const REASONS = {
  APIG1:
    "Access logs need an account-wide role, which a construct must not replace. Each task's log records who did what.",
  APIG2: 'The function validates each request against the schemas that the OpenAPI document is made from.',
  APIG3: 'A web ACL has a monthly price, so attaching one is left to the owner.',
  APIG4: TOKENS,
  APIG6: 'Execution logs need an account-wide role, and can hold tokens and row values.',
  COG4: TOKENS,
  IAM4: "Lambda's own policy for network interfaces is the documented way into a VPC.",
  IAM5: "Objects, schedules and task secrets are named at run time, so each wildcard covers one prefix of this deployment's. SES identities are limited by the sender's address.",
  L1: 'The runtime is pinned, so that an upgrade of the CDK does not change it. Node 24 is supported until April 2028.',
  S1: "Only the deployment's functions and short-lived signed links reach the bucket; access logs would grow with every batch.",
  SMG4: 'The admin token is only for making the first users. Changing the secret rotates it within a minute.',
  SQS3: 'A redrive would put old changes over new ones. Queues keep messages for 14 days, and alarm on their age.',
};

export function acknowledgeDepartures(scope: Construct): void {
  for (const [rule, reason] of Object.entries(REASONS))
    Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
