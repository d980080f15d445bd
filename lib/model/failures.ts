// Every failure that is not one row's fault, and what it does to its table or task. Messages reach logs and alerts,
// so they hold no row values and no secrets.

import { shorten } from '../general/text.ts';

/**
 * - `transient`: a deadlock or a dropped idle connection, tried again at once.
 * - `blocked`: the target refuses this one change or file, and would take the others.
 * - `locked`: someone else holds a lock for longer than the writer waits.
 * - `unavailable`: anything else, such as the connection, a login, a privilege or a missing table.
 */
export class TargetFailure extends Error {
  constructor(
    readonly kind: 'transient' | 'blocked' | 'locked' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

/**
 * - `altered`: a column or a table is not as it was described a moment ago, so a new description may get past it.
 * - `locked`: a read of one table would have to wait for someone else's lock.
 */
export class SourceFailure extends Error {
  constructor(
    readonly kind: 'network' | 'slot-lost' | 'table-missing' | 'altered' | 'locked' | 'refused',
    message: string,
  ) {
    super(message);
  }
}

/** An AWS service failed, after the SDK's own retries. */
export class ServiceFailure extends Error {
  constructor(
    readonly service: 'DynamoDB' | 'S3' | 'SQS' | 'Scheduler' | 'Secrets Manager' | 'SES' | 'SNS' | 'Lambda',
    readonly kind: 'network' | 'refused',
    message: string,
  ) {
    super(message);
  }
}

/** Another delivery of the same work changed the record first. Nothing is wrong, but this one must stop. */
export class Overtaken extends Error {}

export interface Failure {
  level: 'table' | 'task';
  origin: 'target' | 'source' | 'slot' | 'store' | 'queue' | 'unexpected';
  retry: boolean;
  message: string;
}

/** A message is stored in its table's or task's item, and a database can make one of any length. */
const MESSAGE_CHARACTERS = 4000;

export function classify(error: unknown): Failure {
  const failure = failureOf(error);
  return { ...failure, message: shorten(failure.message, MESSAGE_CHARACTERS) };
}

function failureOf(error: unknown): Failure {
  if (error instanceof TargetFailure) return { level: 'table', origin: 'target', retry: true, message: error.message };
  if (error instanceof SourceFailure) {
    return {
      level: error.kind === 'table-missing' || error.kind === 'locked' ? 'table' : 'task',
      origin: error.kind === 'slot-lost' ? 'slot' : 'source',
      retry: error.kind === 'network' || error.kind === 'locked',
      message: error.message,
    };
  }
  if (error instanceof ServiceFailure) {
    const isQueue = error.service === 'SQS';
    return {
      level: 'task',
      origin: isQueue ? 'queue' : 'store',
      retry: !isQueue || error.kind === 'network',
      message: `${error.service} failed: ${error.message}`,
    };
  }
  return { level: 'task', origin: 'unexpected', retry: false, message: describeBug(error) };
}

/** A bug's own message may quote a row, so only its kind and place are told. */
export function describeBug(error: unknown): string {
  if (!(error instanceof Error)) return 'Unexpected failure';
  const place = error.stack?.slice(String(error).length).match(/^\s+at (.+)$/m)?.[1];
  return `Unexpected ${error.name}${place ? ` at ${place}` : ''}`;
}
