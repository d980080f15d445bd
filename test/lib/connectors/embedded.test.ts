import { describe } from 'vitest';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { targetContract } from './contract.ts';
import { postgresReplicaContract } from './postgres-replica-contract.ts';
import { replicaContract } from './replica-contract.ts';

const database = databasesOn(startEmbedded);

describe('the embedded PostgreSQL', () => {
  targetContract(database);
  replicaContract(database);
  postgresReplicaContract(database);
});
