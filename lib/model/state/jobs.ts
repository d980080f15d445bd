// A table's work on its dirty rows, which goes in steps.

import type { Stowed } from '../stored/stored.ts';
import type { Value } from '../values/image.ts';
import type { DirtyCause } from '../values/rejection.ts';
import type { Effect, LogLine } from './effects.ts';
import type { OperationPart } from './operation.ts';
import type { Repair } from './repair.ts';

export type RowName = [sk: string, sequence: number];
export type Values = Record<string, Value>;

export interface DirtyFilter {
  cause?: DirtyCause;
  /** Null for the rows that name no column. */
  column?: string | null;
}

export interface JobRequest extends DirtyFilter {
  rows?: RowName[];
  set?: Values;
  fromSource?: boolean;
  /** By the dirty row's sequence. */
  corrections?: Record<number, Values>;
}

export type JobCounts = Record<'done' | 'written' | 'ignored' | 'stillDirty' | 'keyFiles', number>;

export interface Job extends JobCounts {
  /** `attempt` is a timed retry at the threshold; `heal` a quiet one of rows that wait for another. */
  kind: 'ignore' | 'retry' | 'attempt' | 'heal' | 'repair';
  /** For a `repair`, whose `rows` are a `RepairRequest`. */
  repair?: Repair;
  operation?: string;
  upTo: number;
  request?: Stowed;
  /** A heal also tries the rows whose unique value another row held. */
  healsUnique?: boolean;
  /** The rows found so far, and in their original order once `searchedTo` is gone. */
  rows?: Stowed;
  /** The sort key at which the search for its rows goes on. */
  searchedTo?: string;
  total: number;
}

export const newJob = (fields: Pick<Job, 'kind' | 'upTo' | 'operation' | 'request' | 'healsUnique'>): Job => ({
  ...fields,
  total: 0,
  done: 0,
  written: 0,
  ignored: 0,
  stillDirty: 0,
  keyFiles: 0,
});

/** The same in every table that has the job. */
export const nameOfJob = ({ operation, kind, repair }: Job) =>
  repair ? `${repair.watch.operation}#${repair.watch.number}` : (operation ?? kind);

export const hasItsRows = ({ rows, searchedTo }: Job) => rows !== undefined && searchedTo === undefined;

export function progressOf(table: string, job: Job, status: OperationPart['status'], error?: string): Effect[] {
  const { operation, total, done, written, ignored, stillDirty, keyFiles } = job;
  if (!operation) return [];
  const skipped = done - written - ignored - stillDirty;
  const part = { status, total, done, written, ignored, stillDirty, skipped, keyFiles, error };
  return [{ type: 'part', operation, table, part }];
}

const TITLES = {
  ignore: 'The ignore',
  retry: 'The retry',
  attempt: 'The automatic retry',
  heal: 'A quiet retry',
  repair: 'A step of the repair',
};

export function describeEnd(job: Job, error: string | undefined): LogLine[] {
  if (job.kind === 'heal' && job.written === 0) return [];
  if (error) return [{ level: 'WARN', message: `${TITLES[job.kind]} failed. ${error}` }];
  const outcome =
    job.kind === 'ignore' ? `${job.ignored} ignored` : `${job.written} written, ${job.stillDirty} still dirty`;
  return [{ level: job.kind === 'attempt' ? 'WARN' : 'INFO', message: `${TITLES[job.kind]} is done: ${outcome}` }];
}
