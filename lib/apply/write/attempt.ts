// What a batch's entries are written with, and one attempt at them.

import { groupBy, hasRepeatedKeys } from '../../general/collections.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Phase, TargetTransaction } from '../../ports/target.ts';
import type { Link, OpenTables } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Ledger } from './ledger.ts';

export interface Writing {
  lane: Lane;
  tables: OpenTables;
  transaction: TargetTransaction;
  phase: Phase;
  /** The target's foreign keys neither act nor judge. */
  asReplica: boolean;
  /** Then only each key's last good state counts, and a key change is a delete and an insert. */
  hasSource: boolean;
  /** The target's own triggers fire, and may read any table. */
  firesTriggers: boolean;
  /** Tables that other tasks write, by their names. Their rows are theirs to change, so no action is made there. */
  othersTargets: Set<string>;
  /** By table, the old keys of dirty key changes. */
  vacating: Map<string, Set<string>>;
  /** Which of a table's keys had a dirty row before this transaction. */
  dirtyAmong(table: Table, keys: string[]): Promise<Set<string>>;
}

export interface Attempt extends Writing {
  /** Begins with the entries that earlier attempts showed to break a constraint. Those are not tried. */
  rejections: Map<Entry, Rejection>;
  ledger: Ledger;
}

export const foreignKeyRejection = (link: Link, message: string, side: 'child' | 'parent'): Rejection => ({
  cause: 'foreign-key',
  column: side === 'child' && link.columns.length === 1 ? (link.columns[0] as string) : null,
  code: null,
  message,
});

export const lacksParent = (link: Link) =>
  foreignKeyRejection(link, `${link.parent.name} does not have the row that it refers to (${link.key.name}).`, 'child');

export const hasChildren = (link: Link) =>
  foreignKeyRejection(link, `Rows of ${link.child.name} still refer to it (${link.key.name}).`, 'parent');

export const byMapper = (entries: Entry[]) => groupBy(entries, ({ mapper }) => mapper);

/** Each key's last entry among those that meet the condition. */
export function lastOfEachKey(entries: Entry[], meets: (entry: Entry) => boolean = () => true): Entry[] {
  const meeting = entries.filter(meets);
  if (!hasRepeatedKeys(meeting)) return meeting;
  const last = new Map(meeting.map((entry) => [entry.key, entry]));
  return meeting.filter((entry) => last.get(entry.key) === entry);
}
