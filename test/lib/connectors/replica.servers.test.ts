import { describe } from 'vitest';
import { MYSQL_SERVERS, POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { postgresReplicaContract } from './postgres-replica-contract.ts';
import { replicaContract } from './replica-contract.ts';

describe.each(POSTGRES_SERVERS)('%s', (_server, start) => {
  const database = databasesOn(start);

  describe.each([{ mode: 'upsert' }, { mode: 'copy' }, { type: 'gaussdb', mode: 'load' }])('%o', (settings) =>
    replicaContract(database, settings),
  );
  postgresReplicaContract(database);
});

describe.each(MYSQL_SERVERS)('%s', (_server, start) => {
  const database = databasesOn(start);

  replicaContract(database);
});
