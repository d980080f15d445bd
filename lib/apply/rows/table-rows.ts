// One table's share of a target transaction.

import type { MalformedChange, RowChange, SourceTransaction } from '../../model/changes/change.ts';
import type { SchemaNotice } from '../../model/schema/structure.ts';
import type { Table } from '../../model/state/table.ts';
import type { DirtyMark } from '../../store/dirty-rows.ts';

export interface TableRows {
  table: Table;
  changes: (RowChange | MalformedChange)[];
  /** Parallel to `changes`, where there are several tables: each one's place among all. */
  places?: number[];
  /** Cascades into it that the reader has seen begin outside the task. */
  notices?: { place: number; transaction?: SourceTransaction; notice: Extract<SchemaNotice, { kind: 'cascaded' }> }[];
  /** The table is emptied first. This many changes, the truncate among them, need no write. */
  truncated?: number;
  /** For a retry: the dirty rows, parallel to `changes`. */
  retried?: DirtyMark[];
}
