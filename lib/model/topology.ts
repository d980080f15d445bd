// The one description of Rowkeeper's resources. The CDK construct and the embedded runtime are both built from it.
import { sum } from '../general/collections.ts';
import { STORED_FORMAT } from './stored/stored.ts';

export const QUEUE_NAMES = [
  'inbox',
  'writes',
  'retries',
  'alerts',
  'exports',
  'reads',
  'verifications',
  'copies',
] as const;
export type QueueName = (typeof QUEUE_NAMES)[number];

export const FUNCTION_NAMES = [
  'api',
  'ingest',
  'writer',
  'retrier',
  'notifier',
  'exporter',
  'reader',
  'verifier',
  'copier',
] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

/** For one task. All tasks together have no more copiers than one may. */
export const COPY_CONNECTIONS = { usual: 8, most: 32 };

export interface QueueSpec {
  fifo: boolean;
  /** It holds accepted changes, and so outlives its stack. */
  isRetained?: true;
  deduplicatesByContent?: true;
  consumer: FunctionName;
  batchSize: number;
  /** Keeps a burst from using up the account's Lambda quota, which the API needs too. Readers are one a task. */
  maxConcurrency?: number;
}

export const QUEUES: Record<QueueName, QueueSpec> = {
  inbox: {
    fifo: true,
    isRetained: true,
    deduplicatesByContent: true,
    consumer: 'ingest',
    batchSize: 10,
    maxConcurrency: 10,
  },
  writes: { fifo: true, isRetained: true, consumer: 'writer', batchSize: 10, maxConcurrency: 10 },
  retries: { fifo: false, consumer: 'retrier', batchSize: 10, maxConcurrency: 4 },
  alerts: { fifo: false, consumer: 'notifier', batchSize: 10, maxConcurrency: 2 },
  exports: { fifo: false, consumer: 'exporter', batchSize: 1, maxConcurrency: 2 },
  reads: { fifo: false, consumer: 'reader', batchSize: 1 },
  verifications: { fifo: false, consumer: 'verifier', batchSize: 1, maxConcurrency: 4 },
  copies: { fifo: true, consumer: 'copier', batchSize: 1, maxConcurrency: COPY_CONNECTIONS.most },
};

export const concurrencyCap = (queue: QueueName, maxWriters?: number) =>
  (queue === 'writes' ? maxWriters : undefined) ?? QUEUES[queue].maxConcurrency;

export const cappedConcurrency = (maxWriters?: number) =>
  sum(QUEUE_NAMES.map((queue) => concurrencyCap(queue, maxWriters) ?? 0));

export const QUEUE_RETENTION_DAYS = 14;

export interface FunctionSpec {
  timeoutSeconds: number;
  memoryMb: number;
}

export const FUNCTIONS: Record<FunctionName, FunctionSpec> = {
  api: { timeoutSeconds: 29, memoryMb: 1024 },
  ingest: { timeoutSeconds: 60, memoryMb: 1024 },
  writer: { timeoutSeconds: 300, memoryMb: 1769 },
  retrier: { timeoutSeconds: 120, memoryMb: 512 },
  notifier: { timeoutSeconds: 120, memoryMb: 512 },
  exporter: { timeoutSeconds: 900, memoryMb: 1024 },
  // Text beyond Latin-1 takes two bytes a character, and the largest change is held as bytes, as text and as JSON.
  reader: { timeoutSeconds: 900, memoryMb: 1024 },
  copier: { timeoutSeconds: 300, memoryMb: 1769 },
  verifier: { timeoutSeconds: 900, memoryMb: 1769 },
};

/** As AWS advises, so that a batch whose invocation is throttled and tried again is still in one pair of hands. */
export const visibilitySeconds = (queue: QueueName) => FUNCTIONS[QUEUES[queue].consumer].timeoutSeconds * 6;

/** A recurring schedule sends this to the retries queue. It resends overdue work and keeps the readers going. */
export const SWEEP = { everyMinutes: 1, message: { format: STORED_FORMAT, type: 'sweep' } } as const;

/** Objects under these prefixes expire; all others stay until Rowkeeper removes them. */
export const EXPIRING_PREFIXES = [
  { prefix: 'queued/', days: QUEUE_RETENTION_DAYS + 1 },
  { prefix: 'exports/', days: 1 },
] as const;

/** The secret, under the deployment's prefix, whose whole value is the first admin token. */
export const ADMIN_TOKEN_SECRET = 'admin-token';
