// What LocalStack cannot show, on another emulator. LocalStack never fires a schedule, and takes any name for one.
// Its DynamoDB here is dynalite, as the embedded runtime's is, and so no second opinion.
import { describe } from 'vitest';
import { dynamoContract, schedulerContract } from '../local/aws-contract.ts';
import { backendOn } from './backend.ts';
import { ministack } from './ministack.ts';

describe('ministack', () => {
  const backend = backendOn(ministack());
  dynamoContract(backend);
  schedulerContract(backend);
});
