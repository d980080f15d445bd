// What is stored carries its format, and is brought up to date as it is read.

/** Stamped as `format` on every item, message and document. To change a released shape, raise it and add a migration. */
export const STORED_FORMAT = 3;

export interface ItemKey {
  pk: string;
  sk: string;
}

export interface Item extends ItemKey {
  /** Counts the writes of an item that is changed through `swap`. */
  version?: number;
  /** Epoch seconds. DynamoDB removes the item some days later, so readers compare it themselves. */
  expiresAt?: number;
}

/** A document's text, or its key in the bucket. */
export type Stowed = { text: string } | { blob: string };

export const blobsOf = (...stowed: (Stowed | undefined | null)[]) =>
  stowed.flatMap((one) => (one && 'blob' in one ? [one.blob] : []));

export const serialize = (document: unknown) => JSON.stringify({ format: STORED_FORMAT, document });
