// A long row of inserts from PostgreSQL's log travels as COPY's text. Making each of its values a string, and text
// again, would cost more than both databases spend on it.

import { sortable } from '../stored/keys.ts';
import type { ColumnType } from '../values/column.ts';
import { parseCopy } from '../values/copy-text.ts';
import type { Shape } from '../values/image.ts';
import type { RowChange, SourceTransaction } from './change.ts';

export const PLACE_DIGITS = 12;

/** Its values are Rowkeeper's text, and also what PostgreSQL reads into these types. */
export interface BulkLayout {
  shape: Shape;
  types: ColumnType[];
}

/** Inserts of whole rows that follow each other in one transaction. */
export interface BulkInsert {
  op: 'bulk';
  layout: BulkLayout;
  count: number;
  lines: Buffer;
  transaction?: SourceTransaction;
}

/** The position of a later row of a bulk insert. Changes take every second place. */
export const positionIn = (first: string, row: number) =>
  first.slice(0, -PLACE_DIGITS) + sortable(Number(first.slice(-PLACE_DIGITS)) + 2 * row, PLACE_DIGITS);

export const insertsOf = ({ layout: { shape }, lines, transaction }: BulkInsert): RowChange[] =>
  parseCopy(lines).map((values) => ({ op: 'insert', shape, values, transaction }));
