import { Box, ExpandableSection, Header, Link, StatusIndicator } from '@cloudscape-design/components';
import type { Alert, InboxAlert, LogLine, Operation } from '../../client/index.ts';
import { resultText } from '../feedback.tsx';
import { number, t, time } from '../language.ts';
import { Page } from '../parts/page.tsx';
import { PagedTable } from '../parts/paged-table.tsx';
import { Status } from '../parts/status.tsx';
import { linkTo } from '../routing.ts';
import type { TextKey } from '../texts.ts';

const LEVEL_LOOKS = { ERROR: 'error', WARN: 'warning', INFO: 'info' } as const;

const timeColumn = { header: t('time'), width: 180, minWidth: 180, cell: ({ at }: { at: string }) => time(at) };
const alertColumn = {
  header: t('alert'),
  cell: ({ title, body }: Alert | InboxAlert) => (
    <ExpandableSection variant="inline" headerText={title}>
      <span className="verbatim">{body}</span>
    </ExpandableSection>
  ),
};

const deliveriesOf = ({ deliveries }: Alert) =>
  deliveries.length === 0
    ? t('none')
    : [...deliveries.entries()].map(([place, { channel, status, error }]) => (
        <Box key={place}>
          <Status status={status} label={`${t(channel as TextKey)}: ${error ?? t(status)}`} />
        </Box>
      ));

export const AlertsTab = ({ task }: { task: string }) => (
  <PagedTable<Alert>
    source={['alerts', task]}
    load={(client, page) => client.task(task).alerts(page)}
    columnDefinitions={[timeColumn, alertColumn, { header: t('deliveries'), width: 300, cell: deliveriesOf }]}
  />
);

export const LogsTab = ({ task }: { task: string }) => (
  <PagedTable<LogLine>
    source={['logs', task]}
    load={(client, page) => client.task(task).logs(page)}
    contentDensity="compact"
    columnDefinitions={[
      timeColumn,
      {
        header: t('level'),
        cell: ({ level }) => (
          <StatusIndicator type={LEVEL_LOOKS[level]} wrapText={false}>
            {level}
          </StatusIndicator>
        ),
      },
      { header: t('table'), cell: ({ table }) => table },
      { header: t('message'), cell: ({ message }) => message },
    ]}
  />
);

function outcomeOf(operation: Operation) {
  const { result, progress } = operation;
  if (!result) return `${number(progress.done)} / ${number(progress.total)}`;
  return (
    <>
      {resultText(operation)}{' '}
      {result.url && (
        <Link variant="primary" href={result.url}>
          {t('download')}
        </Link>
      )}
    </>
  );
}

export const OperationsTab = ({ task }: { task: string }) => (
  <PagedTable<Operation>
    source={['operations', task]}
    load={(client, page) => client.task(task).operations(page)}
    columnDefinitions={[
      { ...timeColumn, cell: ({ createdAt }) => time(createdAt) },
      { header: t('action'), cell: ({ action }) => t(action) },
      { header: t('by'), cell: ({ by }) => by },
      { header: t('status'), cell: ({ status }) => <Status status={status} /> },
      { header: t('result'), cell: outcomeOf },
    ]}
  />
);

export const InboxPage = () => (
  <Page trail={[{ text: t('inbox'), href: linkTo('inbox') }]}>
    <PagedTable<InboxAlert>
      source={['inbox']}
      load={(client, page) => client.inbox(page)}
      variant="full-page"
      header={<Header variant="h1">{t('inbox')}</Header>}
      columnDefinitions={[
        timeColumn,
        alertColumn,
        {
          header: t('task'),
          width: 200,
          cell: ({ task }) =>
            task && (
              <Link variant="primary" href={linkTo('tasks', task)}>
                {task}
              </Link>
            ),
        },
      ]}
    />
  </Page>
);
