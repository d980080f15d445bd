import { describe } from 'vitest';
import { awsContract } from '../local/aws-contract.ts';
import { backendOn } from './backend.ts';
import { localstack } from './localstack.ts';

describe('LocalStack', () => awsContract(backendOn(localstack())));
