import type { Item, Stowed } from '../stored/stored.ts';
import type { StepState } from './cutover.ts';

export const OPERATION_ACTIONS = [
  'ignore',
  'retry',
  'resync',
  'export',
  'skip',
  'catch-up',
  'verify',
  'cutover',
  'schema-apply',
] as const;

export const OPERATION_STATUSES = ['queued', 'running', 'done', 'failed'] as const;

/** What a verify or a cut-over came to. */
export interface Findings extends Record<'rows' | 'missing' | 'extra' | 'different' | 'dirty' | 'repaired', number> {
  ready?: boolean;
  problems?: string[];
  warnings?: string[];
  spared?: number;
  finished?: boolean;
  reverseTask?: string;
}

/** One table's share of an operation. Each table sets its own, so none waits for another. */
export interface OperationPart {
  status: 'running' | 'done' | 'failed';
  total: number;
  done: number;
  written?: number;
  ignored?: number;
  stillDirty?: number;
  skipped?: number;
  error?: string;
  findings?: Findings;
  /** What the target refused of a schema's differences. */
  problems?: string[];
  /** How many files hold the keys that an ignore took. */
  keyFiles?: number;
  /** An export's file. */
  blob?: string;
}

export interface Operation extends Item {
  action: (typeof OPERATION_ACTIONS)[number];
  /** A verify that also writes what it finds to differ. */
  repair?: true;
  by: string;
  createdAt: number;
  partCount: number;
  selection?: Stowed;
  /** What a catch-up waits for these tables to pass. */
  awaits?: { watermark: string; tables: string[] };
  /** A cut-over's parts are those of its verify. */
  steps?: StepState[];
  verdict?: Findings;
  /** The file of the keys that an ignore took, once it has been put together. */
  ignoredKeys?: string;
  [part: `part:${string}`]: OperationPart;
}
