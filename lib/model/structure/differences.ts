import type { Alteration } from './alterations.ts';
import type { Difference } from './difference.ts';
import type { Structure } from './structure.ts';

/** `actual` is a target's, or an earlier wanted one. They come in an order in which they can be mended. */
export function differencesBetween(_wanted: Structure, _actual: Structure): Difference[] {
  throw new Error('Not built yet');
}

/** What mends these together: nothing twice, and one `alter-column` for all aspects of a column. */
export function alterationsOf(_differences: Difference[]): Alteration[] {
  throw new Error('Not built yet');
}
