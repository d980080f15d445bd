import { Alert, Button, ButtonDropdown, Header, SpaceBetween, Spinner, Tabs } from '@cloudscape-design/components';
import { useState } from 'react';
import { allItems, type DirtyRow, type Task } from '../../client/index.ts';
import { DirtyTab } from '../dirty/dirty-tab.tsx';
import { RowPanel } from '../dirty/row-panel.tsx';
import { useFeedback } from '../feedback.tsx';
import { number, t, time } from '../language.ts';
import { Page } from '../parts/page.tsx';
import { goTo, linkTo } from '../routing.ts';
import { useApi, useSession } from '../session.ts';
import { ActivityTab } from './activity.tsx';
import { AlertsTab, LogsTab, OperationsTab } from './histories.tsx';
import { TASKS_CRUMB } from './tasks.tsx';

function TaskActions({ task: { id, status, counters, abortedTables } }: { task: Task }) {
  const { client, lacks } = useSession();
  const { ask, attempt } = useFeedback();
  const api = client.task(id);
  const isActive = status === 'running' || status === 'retrying';
  const offer = (reason: string | undefined) => ({ disabled: Boolean(reason), disabledReason: reason });
  async function remove() {
    if ((await ask(t('deleteWarning', counters), t('delete'))) && (await attempt(() => api.delete({ confirm: true }))))
      goTo();
  }
  return (
    <SpaceBetween direction="horizontal" size="xs">
      <ButtonDropdown
        items={[
          { id: 'edit', text: t('edit'), ...offer(lacks('admin')) },
          { id: 'delete', text: t('delete'), ...offer(lacks('admin') ?? (isActive ? t('pauseFirst') : undefined)) },
        ]}
        onItemClick={({ detail }) => (detail.id === 'edit' ? goTo('tasks', id, 'edit') : remove())}
      >
        {t('task')}
      </ButtonDropdown>
      {status !== 'ready' && status !== 'paused' && (
        <Button {...offer(lacks('operator'))} onClick={() => attempt(api.pause)}>
          {t('pause')}
        </Button>
      )}
      {(status !== 'running' || abortedTables > 0) && (
        <Button variant="primary" {...offer(lacks('operator'))} onClick={() => attempt(api.start)}>
          {t('start')}
        </Button>
      )}
    </SpaceBetween>
  );
}

export function TaskPage({ id, tab = 'activity', table }: { id: string; tab?: string; table?: string }) {
  const { data: task, error } = useApi(['task', id], (client) => client.task(id).get());
  const { data: tables } = useApi(['tables', id], (client) => allItems(client.task(id).tables));
  const [row, setRow] = useState<DirtyRow>();
  const trail = [TASKS_CRUMB, { text: task?.definition.name ?? id, href: linkTo('tasks', id) }];
  if (!task || !tables)
    return (
      <Page trail={trail} error={error}>
        {!error && <Spinner size="large" />}
      </Page>
    );

  const { attempt, nextAttemptAt, counters } = task;
  const panel = tab === 'dirty' && row && (
    <RowPanel key={row.id} task={id} row={row} tables={tables} onChange={setRow} />
  );
  return (
    <Page trail={trail} error={error} panel={panel || undefined} onClosePanel={() => setRow(undefined)}>
      <SpaceBetween size="s">
        <Header variant="h1" actions={<TaskActions task={task} />}>
          {task.definition.name}
        </Header>
        {task.error && (
          <Alert
            type={nextAttemptAt ? 'warning' : 'error'}
            header={nextAttemptAt ? t('attemptAt', { attempt, time: time(nextAttemptAt) }) : t(task.status)}
          >
            {task.error}
          </Alert>
        )}
        <Tabs
          activeTabId={tab}
          onChange={({ detail }) => goTo('tasks', id, detail.activeTabId)}
          tabs={[
            { id: 'activity', label: t('activity'), content: <ActivityTab task={task} tables={tables} /> },
            {
              id: 'dirty',
              label: `${t('dirtyRows')} (${number(counters.dirty)})`,
              content: <DirtyTab key={table} task={task} tables={tables} table={table} onOpen={setRow} />,
            },
            { id: 'alerts', label: t('alerts'), content: <AlertsTab task={id} /> },
            { id: 'logs', label: t('logs'), content: <LogsTab task={id} /> },
            { id: 'operations', label: t('operations'), content: <OperationsTab task={id} /> },
          ]}
        />
      </SpaceBetween>
    </Page>
  );
}
