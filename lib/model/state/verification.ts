// What a verify is asked, and what it finds.

import type { TaskIdentity } from '../stored/keys.ts';
import type { Value } from '../values/image.ts';

export const DIFFERENCE_KINDS = ['missing', 'extra', 'different'] as const;
export type DifferenceKind = (typeof DIFFERENCE_KINDS)[number];

/** Of each table. All are counted and repaired. */
export const KEPT_DIFFERENCES = 10_000;

/** Someone else's producer carries no watermark, so there a difference must last this long. */
export const SETTLING_SECONDS = 10;

export interface Difference {
  /** The table's `source`. */
  table: string;
  /** By the target's names. In a table without a key, the whole row. */
  key: Record<string, Value>;
  kind: DifferenceKind;
  /** Empty unless it is `different`. */
  columns: string[];
}

export const NO_FINDINGS = { rows: 0, missing: 0, extra: 0, different: 0, dirty: 0, repaired: 0 };
export type Tally = typeof NO_FINDINGS;

export const differencesIn = (findings: Partial<Tally>) =>
  (findings.missing ?? 0) + (findings.extra ?? 0) + (findings.different ?? 0);

export interface VerifyRequest {
  /** Their ids. */
  tables: string[];
  purpose: 'verify' | 'repair';
  /** The operation of the ready cut-over that whoever asked was warned of. */
  afterCutover?: string;
}

/** What travels on the verifications queue. Each invocation sends the next. */
export interface VerifyMessage {
  task: TaskIdentity;
  operation: string;
  /** Counts the invocations. */
  turn: number;
  /** Only in the first message. */
  request?: VerifyRequest;
}
