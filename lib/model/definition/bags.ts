// A table without a key is a bag of rows: equal ones are all kept, so no write can be repeated.

import { plural } from '../../general/text.ts';
import { splitName } from '../schema/names.ts';
import type { Definition } from './definition.ts';

/** Its full sync reads one snapshot, which cannot outlive one run of the writer. */
const MOST_COPIED_ROWS = 5_000_000;
export const MOST_COPY_SECONDS = 240;

const REMEDY = 'Give it a primary key, name columns that are unique in its "key", or set initialSync to "none".';

export const tooLargeToCopy = (source: string, rows: number): string | undefined =>
  rows > MOST_COPIED_ROWS
    ? `${source} has no key and about ${plural(rows, 'row')}. Such a table is copied in one go, up to ${plural(MOST_COPIED_ROWS, 'row')}. ${REMEDY}`
    : undefined;

export const tooSlowToCopy = (source: string) =>
  `${source} has no key, so it is copied in one go, and that did not end within ${plural(MOST_COPY_SECONDS, 'second')}. ${REMEDY}`;

/** Only PostgreSQL can be asked whether a past transaction committed. Elsewhere each one leaves a receipt in a table. */
export const needsReceipts = ({ target }: Definition) => target.type === 'mysql' || target.type === 'gaussdb';

export function receiptsBeside(target: string): string {
  const { schema } = splitName(target);
  return `${schema ? `${schema}.` : ''}rowkeeper_receipts`;
}

/** The first is the key. */
export const RECEIPT_COLUMNS = ['table_id', 'receipt'];

export const MISSED_ROW =
  'A row that the source updated or deleted was not found at the target, where it may stand with other values.';
