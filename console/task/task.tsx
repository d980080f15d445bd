import { Header, SpaceBetween, Spinner, Tabs } from '@cloudscape-design/components';
import { useEffect } from 'react';
import type { DirtyRow } from '../../client/index.ts';
import { shownHealth } from '../../client/standing.ts';
import { CutoverTab } from '../cutover/cutover-tab.tsx';
import { DirtyTab } from '../dirty/dirty-tab.tsx';
import { RootsNotice } from '../dirty/roots.tsx';
import { RowPanel } from '../dirty/row-panel.tsx';
import { AlertsTab } from '../histories/alerts.tsx';
import { LogsTab } from '../histories/logs.tsx';
import { OperationsTab } from '../histories/operations.tsx';
import { number, t } from '../language.ts';
import { Page, TASKS_CRUMB } from '../parts/page.tsx';
import { usePanel } from '../parts/panel.tsx';
import { hasDatabaseSource, joinsDatabases, loadShownTask, ShownTaskContext } from '../parts/shown-task.ts';
import { Health } from '../parts/status.tsx';
import { goTo, linkTo } from '../routing.ts';
import { SchemaTab } from '../schema/schema-tab.tsx';
import { useApi, useSession } from '../session.ts';
import { VerifyTab } from '../verify/verify-tab.tsx';
import { ActivityTab } from './activity.tsx';
import { Notices } from './notices.tsx';
import { TaskActions } from './task-actions.tsx';

/** `subject` is what the tab is narrowed to: a table's dirty rows, one verify, or one cut-over. */
export function TaskPage({ id, tab = 'activity', subject }: { id: string; tab?: string; subject?: string }) {
  const api = useSession().client.task(id);
  const { data: shown, error } = useApi(['task', id], () => loadShownTask(api));
  const { opened: row, open, close, replace } = usePanel<DirtyRow>();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a row is open only beside the list that it came from
  useEffect(() => replace(undefined), [tab, subject]);

  const trail = [TASKS_CRUMB, { text: shown?.task.definition.name ?? id, href: linkTo('tasks', id) }];
  if (!shown)
    return (
      <Page trail={trail} error={error}>
        {!error && <Spinner size="large" />}
      </Page>
    );

  const { task } = shown;
  const hasSchema = joinsDatabases(task);
  const tabs = [
    { id: 'activity', label: t('activity'), content: <ActivityTab /> },
    {
      id: 'dirty',
      label: `${t('dirtyRows')} (${number(task.counters.dirty)})`,
      content: <DirtyTab key={subject} table={subject} onOpen={open} />,
    },
    ...(hasDatabaseSource(task) ? [{ id: 'verify', label: t('verify'), content: <VerifyTab chosen={subject} /> }] : []),
    ...(hasSchema ? [{ id: 'schema', label: t('schemaTab'), content: <SchemaTab /> }] : []),
    ...(hasSchema ? [{ id: 'cutover', label: t('cutoverTab'), content: <CutoverTab chosen={subject} /> }] : []),
    { id: 'alerts', label: t('alerts'), content: <AlertsTab /> },
    { id: 'logs', label: t('logs'), content: <LogsTab /> },
    { id: 'operations', label: t('operations'), content: <OperationsTab /> },
  ];
  const panel = row && <RowPanel key={row.id} opened={row} onOpen={open} onHandled={() => replace(undefined)} />;
  return (
    <ShownTaskContext.Provider value={{ ...shown, api }}>
      <Page trail={trail} error={error} panel={panel} onClosePanel={close}>
        <SpaceBetween size="s">
          <Header
            variant="h1"
            description={(shownHealth(task) ?? 'ok') !== 'ok' && <Health {...task} />}
            actions={<TaskActions />}
          >
            {task.definition.name}
          </Header>
          <div>
            <Notices>
              <RootsNotice onOpen={open} />
            </Notices>
            <Tabs activeTabId={tab} onChange={({ detail }) => goTo('tasks', id, detail.activeTabId)} tabs={tabs} />
          </div>
        </SpaceBetween>
      </Page>
    </ShownTaskContext.Provider>
  );
}
