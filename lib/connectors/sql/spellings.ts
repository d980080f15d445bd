// Narrows a column's texts to those that some collation may call equal to the ones sought. Only the source can tell more.

import { BEYOND_ASCII } from '../../model/values/collations.ts';

/**
 * What to look for among a column's folded texts: in lower case and without padding, or empty if they are beyond ASCII.
 * Undefined if any text may be equal.
 */
export function foldsOf(texts: string[]): string[] | undefined {
  if (texts.some((text) => text.match(BEYOND_ASCII))) return undefined;
  return ['', ...texts.map((text) => text.trimEnd().toLowerCase())];
}
