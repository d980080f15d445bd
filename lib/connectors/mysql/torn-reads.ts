// MySQL's catalog has no snapshot, so a migration can come between the queries of one description. A table that is
// renamed after its columns were read would then seem to have lost its key.

import { isDeepStrictEqual } from 'node:util';

const MOST_READS = 5;

export interface Reading<T> {
  value: T;
  /** Its parts do not fit together. */
  isTorn: boolean;
}

/** Two readings that agree count as whole, since a login with few rights is shown only parts each time. */
export async function untorn<T>(read: () => Promise<Reading<T>>): Promise<T> {
  let last = await read();
  for (let reads = 1; last.isTorn && reads < MOST_READS; reads++) {
    const next = await read();
    if (isDeepStrictEqual(next, last)) break;
    last = next;
  }
  return last.value;
}
