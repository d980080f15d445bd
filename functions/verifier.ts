import { messageHandler } from '../lib/connectors/aws/sqs-handler.ts';
import { fromEnvironment } from '../lib/connectors/environment.ts';
import { runCutover } from '../lib/control/cutover/cutover.ts';
import { runSchemaApply } from '../lib/control/structure/apply.ts';
import { runBuilder } from '../lib/control/structure/builder.ts';
import { runVerify } from '../lib/control/verify/verifier.ts';
import type { StructureMessage } from '../lib/model/state/building.ts';
import type { CutoverMessage } from '../lib/model/state/cutover.ts';
import type { VerifyMessage } from '../lib/model/state/verification.ts';
import type { Services } from '../lib/ports/services.ts';
import { consumer } from './middleware.ts';

function run(services: Services, message: VerifyMessage | StructureMessage | CutoverMessage): Promise<void> {
  if (!('type' in message)) return runVerify(services, message);
  if (message.type === 'cutover') return runCutover(services, message);
  return message.type === 'build' ? runBuilder(services, message) : runSchemaApply(services, message);
}

export const createHandler = (services: Services) => consumer(services, messageHandler(services, 'verifications', run));

export const handler = fromEnvironment(createHandler);
