import { Link, ProgressBar } from '@cloudscape-design/components';
import type { Operation } from '../../client/index.ts';
import { shownAction } from '../../client/standing.ts';
import { reasonOf } from '../dirty/reason.ts';
import { downloadText, percentOf } from '../feedback/operation.tsx';
import { operationOutcome } from '../feedback/outcome.ts';
import { t, time } from '../language.ts';
import { PagedList } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Status } from '../parts/status.tsx';
import { linkTo } from '../routing.ts';
import { TIME_COLUMN } from './alerts.tsx';

const TABLES_NAMED = 5;

export const comparesTables = ({ action }: Operation) => action === 'verify' || action === 'cutover';

function selectionText({ selection }: Operation): string {
  const { tables, ids, cause, column } = selection ?? {};
  const names = tables?.map((name) => name ?? t('noTable')) ?? [];
  const parts = [
    names.slice(0, TABLES_NAMED).join(', '),
    names.length > TABLES_NAMED && t('andMore', { count: names.length - TABLES_NAMED }),
    cause ? reasonOf({ cause, column: column ?? null }) : column,
    ids && t('pickedRows', { count: ids.length }),
  ];
  return parts.filter(Boolean).join(' · ') || (selection ? t('allTables') : '');
}

export function OperationResult(operation: Operation) {
  const { status, progress, result } = operation;
  if (!result) return <ProgressBar label={t(status)} value={percentOf(progress)} />;
  const { type, text } = operationOutcome(operation, result);
  return <Status status={status} look={type} label={text} />;
}

export function OperationsTab() {
  const { api, task } = useShownTask();
  function detailsOf(operation: Operation) {
    const { action, id, result } = operation;
    const href = comparesTables(operation) ? linkTo('tasks', task.id, action, id) : result?.url;
    const text = action === 'verify' ? t('differences') : action === 'cutover' ? t('details') : downloadText(operation);
    return (
      href && (
        <Link variant="primary" href={href}>
          {text}
        </Link>
      )
    );
  }
  return (
    <PagedList<Operation>
      source={['operations', task.id]}
      load={(_, page) => api.operations(page)}
      columns={[
        { ...TIME_COLUMN, cell: ({ createdAt }) => time(createdAt) },
        { header: t('action'), isRowHeader: true, cell: (operation) => t(shownAction(operation)) },
        { header: t('selection'), cell: selectionText },
        { header: t('by'), cell: ({ by }) => by },
        { header: t('result'), minWidth: 220, cell: (operation) => <OperationResult {...operation} /> },
        { header: t('details'), cell: detailsOf },
      ]}
    />
  );
}
