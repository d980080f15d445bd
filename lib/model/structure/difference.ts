import { digest } from '../../general/text.ts';
import type { Alteration } from './alterations.ts';

export const DIFFERENCE_KINDS = [
  'table',
  'column',
  'type',
  'default',
  'identity',
  'not-null',
  'generated',
  'index',
  'unique',
  'check',
  'foreign-key',
  'sequence',
  'view',
  'routine',
  'trigger',
  'other',
] as const;

/**
 * What mending a difference does to the target.
 * - `loosens`: it takes every row that it took before, and more. Changes may be waiting for that.
 * - `adds`: it takes the same rows, as with a default or a plain index.
 * - `tightens`: it refuses more rows, so the older changes must be written first.
 * - `destroys`: values or tables are lost.
 */
export type Consequence = 'loosens' | 'adds' | 'tightens' | 'destroys';

export interface Difference {
  /** The `target` of its table. Null for a view, a routine or a sequence that belongs to none. */
  target: string | null;
  kind: (typeof DIFFERENCE_KINDS)[number];
  name: string;
  /**
   * Says what it is about, whatever the two sides call that: the column and its aspect, or what a constraint does. The
   * same for the difference from a target and for that from an earlier wanted structure, and unique within a table.
   */
  subject: string;
  reason: string;
  /** The application would fail, or get other values. */
  blocking: boolean;
  consequence: Consequence;
  /** In order. None where nothing mends it. */
  alterations: Alteration[];
  /** A statement for a person to weigh, where Rowkeeper makes none by itself. */
  suggestion?: string;
  /** For a label that the target lacks, while it has one that the source lacks. */
  mayBeRename?: boolean;
  /** Only the target has it, and it is not known to refuse the source's rows. Users are not shown it. */
  isTargetsOwn?: boolean;
}

/** What an operator's apply runs. */
export const isApplied = ({ isTargetsOwn, consequence, alterations }: Difference) =>
  !isTargetsOwn && consequence !== 'destroys' && alterations.length > 0;

/** Changes when either end of it does. */
export const signatureOf = ({ target, subject, reason }: Difference) =>
  digest(`${target} ${subject} ${reason}`).slice(0, 12);
