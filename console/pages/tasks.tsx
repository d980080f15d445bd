import { Button, Header, Link, SpaceBetween } from '@cloudscape-design/components';
import type { Task } from '../../client/index.ts';
import { number, t } from '../language.ts';
import { Page } from '../parts/page.tsx';
import { PagedTable } from '../parts/paged-table.tsx';
import { lagOf, Status } from '../parts/status.tsx';
import { goTo, linkTo } from '../routing.ts';
import { useSession } from '../session.ts';

export const TASKS_CRUMB = { text: t('tasks'), href: linkTo() };

export const DirtyLink = ({ count, href }: { count: number; href: string }) =>
  count > 0 ? (
    <Link variant="primary" href={href} ariaLabel={`${t('dirtyRows')}: ${count}`}>
      {number(count)}
    </Link>
  ) : (
    '0'
  );

export function TasksPage() {
  const refusal = useSession().lacks('admin');
  const create = (
    <Button variant="primary" disabled={Boolean(refusal)} disabledReason={refusal} onClick={() => goTo('new')}>
      {t('createTask')}
    </Button>
  );
  return (
    <Page trail={[TASKS_CRUMB]}>
      <PagedTable<Task>
        source={['tasks']}
        load={(client, page) => client.tasks(page)}
        variant="full-page"
        header={
          <Header variant="h1" actions={create}>
            {t('tasks')}
          </Header>
        }
        empty={t('noTasks')}
        columnDefinitions={[
          {
            header: t('name'),
            isRowHeader: true,
            cell: ({ id, definition }) => <Link href={linkTo('tasks', id)}>{definition.name}</Link>,
          },
          {
            header: t('status'),
            cell: ({ status, abortedTables: count }) => (
              <SpaceBetween direction="horizontal" size="s">
                <Status status={status} />
                {count > 0 && <Status status="aborted" label={t('abortedTables', { count })} />}
              </SpaceBetween>
            ),
          },
          { header: t('tables'), cell: ({ definition }) => number(definition.tables.length) },
          { header: t('written'), cell: ({ counters }) => number(counters.written) },
          {
            header: t('dirty'),
            cell: ({ id, counters }) => <DirtyLink count={counters.dirty} href={linkTo('tasks', id, 'dirty')} />,
          },
          { header: t('held'), cell: ({ counters }) => number(counters.held) },
          { header: t('lag'), cell: lagOf },
        ]}
      />
    </Page>
  );
}
