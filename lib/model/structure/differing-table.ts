// What the differences of one table are found with.

import { groupBy } from '../../general/collections.ts';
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
  /** The same for each side's name of one column. */
  keyOf(column: string): string;
  /** Makes the types, sequences and extensions that the table needs and the target lacks. */
  prerequisites: Alteration[];
  /** Follows the columns that those sequences belong to. */
  ownerships: Extract<Alteration, { kind: 'own-sequence' }>[];
}

export type Finding = Omit<Difference, 'target' | 'blocking'> & { blocking?: boolean };

/** Case counts only among columns whose names differ in nothing else. */
export function columnKeys(...tables: TableStructure[]): TablePair['keyOf'] {
  const alike = tables.flatMap(({ columns }) => [...groupBy(columns, ({ name }) => name.toLowerCase())]);
  const ambiguous = new Set(alike.filter(([, columns]) => columns.length > 1).map(([folded]) => folded));
  return (name) => (ambiguous.has(name.toLowerCase()) ? name : name.toLowerCase());
}

export const meaningOf = ({ dialect }: TablePair, sql: string | undefined) =>
  (sql && canonical(sql, dialect.engine)) || undefined;

/** What is left out is listed with its reason, and never made. */
export function unlessLeftOut({ leftOut, suggestion }: MayBeLeftOut, finding: Finding): Finding {
  return leftOut ? { ...finding, reason: `${finding.reason} ${leftOut}`, alterations: [], suggestion } : finding;
}
