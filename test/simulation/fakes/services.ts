import type { Services } from '../../../lib/ports/services.ts';
import { memoryAudit } from './audit.ts';
import type { MemoryAws } from './aws.ts';
import type { Database } from './database.ts';
import { notSimulated, type Outside } from './outside.ts';
import { memorySource } from './source.ts';
import { noStructure } from './structure.ts';
import { memoryTarget } from './target.ts';

export interface Surroundings {
  now: number;
  aws: MemoryAws;
  /** By URL. */
  databases: Map<string, Database>;
  /** What a handler did not expect. */
  bugs: string[];
  newId(): string;
}

export function servicesIn(world: Surroundings, outside: Outside): Services {
  const databaseAt = (place: object) => world.databases.get((place as { url: string }).url) as Database;
  return {
    ...world.aws.portsThrough(outside),
    clock: {
      now: () => world.now,
      sleep: (milliseconds) =>
        outside.call(() => {
          world.now += milliseconds;
        }),
      // It only serves to show the lag, which the model does not check.
      when: () => () => {},
    },
    newId: () => world.newId(),
    deployment: { consoleUrl: 'http://127.0.0.1/', webhookHosts: [], allowLoopback: false },
    log: {
      write(_level, message, fields) {
        if (message.includes('Unexpected')) world.bugs.push(`${message} ${JSON.stringify(fields)}`);
      },
    },
    metric() {},
    account: { mailSender: notSimulated, concurrency: notSimulated },
    robots: {} as Services['robots'],
    target: async (definition) => memoryTarget(databaseAt(definition), outside),
    source: async (definition) => memorySource(databaseAt(definition), outside),
    sourceStructure: async () => noStructure,
    targetStructure: async () => noStructure,
    audit: async (definition, role) => memoryAudit(databaseAt(definition), role, outside),
  };
}
