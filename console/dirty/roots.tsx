// Leads from the many rows that only wait to the few that have a cause of their own.

import Alert from '@cloudscape-design/components/alert';
import type { DirtyRow } from '../../client/index.ts';
import { t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { awaitedText, reasonOf, waitingText } from './reason.ts';

type Opening = { onOpen(row: DirtyRow): void };

const MOST_SHOWN = 5;

function OpenRow({ id, text, onOpen }: Opening & { id: string; text: string }) {
  const { api } = useShownTask();
  return (
    <Action variant="inline-link" onClick={() => api.dirtyRow(id).then(onOpen)}>
      {text}
    </Action>
  );
}

export function RootsNotice({ onOpen }: Opening) {
  const lines = useShownTask().causes.filter(({ rootId }) => rootId);
  if (lines.length === 0) return null;
  return (
    <Alert type="error" header={t('mendFirst')}>
      {lines.slice(0, MOST_SHOWN).map(({ roots: count = 0, waiting = 0, rootId = '', ...line }) => {
        const root = t(count === 1 ? 'oneRoot' : 'manyRoots', {
          count,
          table: line.table ?? '',
          reason: reasonOf(line),
        });
        return (
          <div key={rootId}>
            {root} {waitingText(waiting)} <OpenRow id={rootId} text={t('openRoot')} onOpen={onOpen} />
          </div>
        );
      })}
    </Alert>
  );
}

export function RowWaits({ row: { waitsFor, waiting, rootId }, onOpen }: Opening & { row: DirtyRow }) {
  const awaitedId = rootId ?? waitsFor?.id;
  if (!waitsFor && waiting === 0) return null;
  return (
    <Alert>
      {waitsFor && (
        <div>
          {awaitedText(waitsFor)}{' '}
          {awaitedId ? <OpenRow id={awaitedId} text={t('openRoot')} onOpen={onOpen} /> : t('awaitedIsAbsent')}
        </div>
      )}
      {waiting > 0 && waitingText(waiting)}
    </Alert>
  );
}
