// What the differences of one table are found with.

import { canonical } from '../expressions/canonical.ts';
import type { Alteration } from './alterations.ts';
import type { Difference } from './difference.ts';
import type { Dialect, MayBeLeftOut, ObjectName, TableStructure } from './structure.ts';

export interface TablePair {
  target: string;
  dialect: Dialect;
  name: ObjectName;
  wanted: TableStructure;
  actual: TableStructure;
  /** Makes the types, sequences and extensions that the table needs and the target lacks. */
  prerequisites: Alteration[];
  /** Follows the columns that those sequences belong to. */
  ownerships: Extract<Alteration, { kind: 'own-sequence' }>[];
}

export type Finding = Omit<Difference, 'target' | 'blocking'> & { blocking?: boolean };

export const meaningOf = ({ dialect }: TablePair, sql: string | undefined) =>
  (sql && canonical(sql, dialect.engine)) || undefined;

/** What is left out is listed with its reason, and never made. */
export function unlessLeftOut({ leftOut, suggestion }: MayBeLeftOut, finding: Finding): Finding {
  return leftOut ? { ...finding, reason: `${finding.reason} ${leftOut}`, alterations: [], suggestion } : finding;
}
