import { describe } from 'vitest';
import { MYSQL_SERVERS, POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { costContract } from './cost-contract.ts';

describe.each(POSTGRES_SERVERS)('%s', (_server, start) => {
  // It would mend the statistics.
  const database = databasesOn(() => start(['autovacuum=off']));

  describe.each([{ mode: 'upsert' }, { type: 'gaussdb', mode: 'copy' }])('%o', (settings) =>
    costContract(database, 'postgres', settings),
  );
});

describe.each(MYSQL_SERVERS)('%s', (_server, start) => costContract(databasesOn(start), 'mysql'));
