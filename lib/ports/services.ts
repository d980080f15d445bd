import type { DatabaseSourceDefinition, TargetDefinition } from '../model/definition/definition.ts';
import type { Audit, DatabaseDefinition } from './audit.ts';
import type { Account, Blobs, Items, Messenger, Queues, Schedules, Secrets } from './aws.ts';
import type { Robots } from './robots.ts';
import type { Source } from './source.ts';
import type { StructureEditor, StructureReader } from './structure.ts';
import type { Target } from './target.ts';

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
  /** Calls back beside other work once the clock reaches `at`. Answers a function that cancels this. */
  when(at: number, callback: () => void): () => void;
}

export interface Deployment {
  /** Where the console is served, ending in a slash. */
  consoleUrl: string;
  /** Hosts that webhooks may use besides the vendors' own. */
  webhookHosts: string[];
  /** Webhooks may use loopback, also over plain HTTP. */
  allowLoopback: boolean;
}

/** The function's own structured log. */
export interface ProcessLog {
  write(level: 'ERROR' | 'WARN' | 'INFO', message: string, fields?: Record<string, unknown>): void;
}

/** Everything outside the process. `lib/` reaches nothing else, so a test or the simulation can stand in for any part. */
export interface Services {
  clock: Clock;
  /** 16 random characters of `a-z0-9`. Not for secrets. */
  newId(): string;
  deployment: Deployment;
  log: ProcessLog;
  metric(name: string, value: number, unit: 'Count' | 'Seconds' | 'Bytes'): void;
  items: Items;
  blobs: Blobs;
  queues: Queues;
  schedules: Schedules;
  secrets: Secrets;
  messenger: Messenger;
  account: Account;
  robots: Robots;
  /** These load their driver on first use, connect lazily and keep their connections between calls. */
  target(definition: TargetDefinition, lockWaitSeconds?: number): Promise<Target>;
  source(definition: DatabaseSourceDefinition, incarnation: string): Promise<Source>;
  audit(definition: DatabaseDefinition, role: 'source' | 'target'): Promise<Audit>;
  sourceStructure(definition: DatabaseSourceDefinition): Promise<StructureReader>;
  targetStructure(definition: Exclude<TargetDefinition, { type: 'hive' }>): Promise<StructureEditor>;
}
