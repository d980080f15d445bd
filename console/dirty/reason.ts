import type { CauseCount } from '../../client/index.ts';
import { t } from '../language.ts';

export function reasonOf({ cause, column, limit }: Pick<CauseCount, 'cause' | 'column' | 'limit'>): string {
  const values = { column: column ?? t('aValue'), limit: limit ?? 0 };
  return t(limit ? 'longerThan' : cause, values);
}

export const countedReason = (counted: CauseCount) =>
  t('countedCause', {
    count: t(counted.count === 1 ? 'oneRow' : 'manyRows', { count: counted.count }),
    reason: reasonOf(counted),
  });
