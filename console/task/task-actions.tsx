import { SpaceBetween } from '@cloudscape-design/components';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { Action, ActionMenu } from '../parts/action.tsx';
import { isActive, useShownTask } from '../parts/shown-task.ts';
import { goTo } from '../routing.ts';
import { useSession } from '../session.ts';
import { useChecks } from '../verify/checks.tsx';
import { useResync } from './resync.tsx';

export function TaskActions() {
  const { api, task, tables } = useShownTask();
  const { lacks } = useSession();
  const { ask, attempt } = useFeedback();
  const { verify, repair, catchUp, cutover } = useChecks();
  const resync = useResync();
  const { id, status, counters, abortedTables } = task;
  const offering = tables.filter(({ actions }) => actions.includes('resync'));

  async function remove() {
    const isSure = await ask(t('deleteWarning', { ...counters, name: task.definition.name }), t('delete'));
    // The API may have more to say, such as a slot that it cannot drop.
    if (isSure && (await attempt(api.delete))) goTo();
  }

  const changing = [
    { ...verify(tables), text: t('verifyAll') },
    { ...repair(tables), text: t('repairAll') },
    { ...resync(offering.length > 0 ? offering : tables), text: t('resyncAll') },
    catchUp,
    cutover,
    { text: t('edit'), refusal: lacks('admin'), onClick: () => goTo('tasks', id, 'edit') },
  ];
  const isFinished = status === 'finished';
  const items = [
    ...(isFinished ? [] : changing),
    { text: t('delete'), refusal: lacks('admin') ?? (isActive(task) ? t('pauseFirst') : undefined), onClick: remove },
  ];
  return (
    <SpaceBetween direction="horizontal" size="xs">
      <ActionMenu key="menu" items={items}>
        {t('task')}
      </ActionMenu>
      {(isActive(task) || status === 'aborted') && (
        <Action key="pause" refusal={lacks('operator')} onClick={() => attempt(api.pause)}>
          {t('pause')}
        </Action>
      )}
      {!isFinished && (status !== 'running' || abortedTables > 0) && (
        <Action
          key="start"
          variant="primary"
          refusal={lacks('operator')}
          loadingText={t('starting')}
          onClick={() => attempt(api.start)}
        >
          {t('start')}
        </Action>
      )}
    </SpaceBetween>
  );
}
