import type { SchemaNotice } from '../schema/structure.ts';
import type { Image } from '../values/image.ts';

/** The changes of one source transaction share one object. */
export interface SourceTransaction {
  /** Differs from the id of the transaction before. */
  id: string;
  /** Epoch milliseconds, by the source's clock. */
  committedAt?: number;
}

/** Where the feed tells it. */
interface InTransaction {
  transaction?: SourceTransaction;
}

export interface RowChange extends Image, InTransaction {
  op: 'insert' | 'update' | 'delete';
  /** An update's old values. Key columns that it lacks did not change. */
  before?: Image;
  /** It set off no foreign-key action at the source: its keys were switched off, or the row only left a filter. */
  skipsActions?: true;
  /** From a format that sends a key change as a delete and an insert: its place in the source's log, which those two share. */
  logPlace?: string;
  /** The writer made it, for a cascade that the feed leaves out. */
  isCascaded?: true;
}

/** Input from a queue or Kafka that could not be read. `message` holds no row values. */
export interface MalformedChange extends InTransaction {
  op: 'malformed';
  raw: string;
  message: string;
}

export interface Truncate extends InTransaction {
  op: 'truncate';
}

export interface SchemaChange extends InTransaction {
  op: 'schema';
  notice: SchemaNotice;
}

/** Once a table has passed it, every change of the table before it is written or dirty. It counts as no change. */
export interface Watermark extends InTransaction {
  op: 'watermark';
  id: string;
}

export type Change = RowChange | MalformedChange | Truncate | SchemaChange | Watermark;

/** A change on its way to the queue. */
export interface SourcedChange {
  /** The table's `source`. */
  source: string;
  change: Change;
  /** Where a feed can send it again: rises through the feed, and compares as text. */
  position?: string;
}

export const isRowChange = (change: Change): change is RowChange => 'shape' in change;

export const isCounted = ({ op }: Change) => op !== 'schema' && op !== 'watermark';

export function measure(changes: Change[]): { length: number; count: number; watermark?: string } {
  const uncounted = changes.filter((change) => !isCounted(change));
  const watermark = newestWatermark(
    uncounted.map((change) => (change.op === 'watermark' ? { watermark: change.id } : null)),
  );
  return { length: changes.length, count: changes.length - uncounted.length, watermark };
}

/** Watermarks may arrive in any order. */
export const newestWatermark = (holders: ({ watermark?: string } | null)[]) =>
  holders
    .flatMap((one) => one?.watermark ?? [])
    .sort()
    .at(-1);

export const areHalves = (one: Change | undefined, next: Change | undefined) =>
  one?.op === 'delete' && next?.op === 'insert' && one.logPlace !== undefined && one.logPlace === next.logPlace;
