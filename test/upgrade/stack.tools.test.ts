import { mkdirSync } from 'node:fs';
import { Template } from 'aws-cdk-lib/assertions';
import { expect, test } from 'vitest';
import { FUNCTION_NAMES } from '../../lib/model/topology.ts';
import { fullStack } from '../cdk/full-stack.ts';
import { checkOut, FIRST_RELEASE, SECOND_RELEASE } from './release.ts';

/** CloudFormation replaces a resource when one of these changes. */
const IDENTIFYING = /^(Name|\w+Name|KeySchema|FifoQueue|GenerateSecretString|EventSourceArn)$/;

const identitiesIn = ({ stack }) =>
  Object.fromEntries(
    Object.entries(Template.fromStack(stack).toJSON().Resources)
      // Its id is a digest of the API's methods, so that a change of them is deployed.
      .filter(([, { Type }]) => Type !== 'AWS::ApiGateway::Deployment')
      .map(([id, { Type, Properties = {} }]) => [
        id,
        { Type, ...Object.fromEntries(Object.entries(Properties).filter(([name]) => IDENTIFYING.test(name))) },
      ]),
  );

test.for([FIRST_RELEASE, SECOND_RELEASE])(
  'every resource of the stack of %s keeps its logical id and its name',
  {
    timeout: 300_000,
  },
  async (commit) => {
    const release = await checkOut(commit);
    for (const name of FUNCTION_NAMES) mkdirSync(`${release}/dist/bundles/${name}`, { recursive: true });
    const { Rowkeeper } = await import(`${release}/cdk/index.ts`);
    const before = identitiesIn(fullStack(Rowkeeper));
    expect(Object.keys(before).length).toBeGreaterThan(60);
    expect(identitiesIn(fullStack())).toMatchObject(before);
  },
);
