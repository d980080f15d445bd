import type { CauseCount, DirtyRow } from '../../client/index.ts';
import { groupBy, sum } from '../../lib/general/collections.ts';
import { t } from '../language.ts';

type Reason = Pick<CauseCount, 'table' | 'cause' | 'column'>;

export function reasonOf({ cause, column, limit }: Pick<CauseCount, 'cause' | 'column' | 'limit'>): string {
  const values = { column: column ?? t('aValue'), limit: limit ?? 0 };
  return t(limit ? 'longerThan' : cause, values);
}

export const countedReason = (line: CauseCount) =>
  t('labelled', { label: t(line.count === 1 ? 'oneRow' : 'manyRows', { count: line.count }), text: reasonOf(line) });

export const lineName = ({ table, cause, column }: Reason) => JSON.stringify([table, cause, column]);

export const linesOf = (rows: DirtyRow[]): CauseCount[] =>
  [...groupBy(rows, lineName).values()].map((same) => {
    const { table, cause, column } = same[0] as DirtyRow;
    return { table, cause, column, count: same.length, waiting: sum(same.map(({ waiting }) => waiting)) };
  });

const SHOWN_CHARACTERS = 80;

export const brief = (text: string) => (text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
export const keyText = ({ key }: Pick<DirtyRow, 'key'>) => brief(Object.values(key ?? {}).join(', '));

export const waitingText = (count: number) => t(count === 1 ? 'oneWaits' : 'manyWait', { count });

export const awaitedText = ({ table, key }: NonNullable<DirtyRow['waitsFor']>) =>
  t('waitsFor', { table, key: keyText({ key }) });
