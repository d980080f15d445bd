// The one way in for everything that was stored. Nothing is rewritten in place: an old item changes when it is next saved.

import { STORED_FORMAT } from '../stored/stored.ts';
import { FROM_FORMAT_1 } from './format-1.ts';
import { FROM_FORMAT_2 } from './format-2.ts';

/** A document that is not named here has kept its shape in every format. */
export type StoredKind =
  'item' | 'message' | 'plan' | 'batch' | 'bulk' | 'intent' | 'journal' | 'structure' | 'verify-run' | 'document';

/** Each function takes a value of one format to the next. An item may lack fields, where a query asked for only some. */
export type Migration = Partial<Record<StoredKind, (old: never) => unknown>>;

/** The first takes format 1 to 2. */
const MIGRATIONS: Migration[] = [FROM_FORMAT_1, FROM_FORMAT_2];

export function assertReadable(format: unknown): asserts format is number {
  if (typeof format === 'number' && format >= 1 && format <= STORED_FORMAT) return;
  throw new Error(
    `Stored data has format ${format}, but this release reads up to ${STORED_FORMAT}. Upgrade Rowkeeper.`,
  );
}

export function migrated<T>(kind: StoredKind, format: unknown, value: unknown): T {
  assertReadable(format);
  return MIGRATIONS.slice(format - 1).reduce((old, step) => step[kind]?.(old as never) ?? old, value) as T;
}

export function deserialize<T>(text: string, kind: StoredKind = 'document'): T {
  const { format, document } = JSON.parse(text);
  return migrated(kind, format, document);
}
