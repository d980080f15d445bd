// What is said of a table that may differ from its source, or has missed changes.
import { listed } from '../../general/text.ts';
import type { TableDelta } from './deltas.ts';

export const REPLACED =
  "Another table has taken the source table's name, and its rows came with no change. Repair or resync the table.";

export const UNSENT_WHILE_AWAY =
  'The source table was without its name for a time, and its producer may not have sent what changed meanwhile.';

export const LATE_WRITE =
  'Two writers had this table at once, so a dirty row may be missing or outdated. Verify the table after handling them.';

export const partitionsGone = (names: string[]) =>
  `The partition ${listed(names)} was detached or dropped at the source. The target keeps its rows.`;

export const missedCascade = (key: string, why: string) =>
  `A cascade of the source's foreign key ${key} may have missed rows, since ${why}.`;

export const drifted = (message: string): TableDelta => ({ type: 'drifted', message });

/** Aborts it until a repair or a resync. */
export const missedChanges = (message: string): TableDelta[] => [{ type: 'missed-changes', message }];

export const LATE_HALF =
  'The second half of a key change came after its delete was written, which may have deleted or cleared rows that refer to it.';
