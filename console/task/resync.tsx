import { Box } from '@cloudscape-design/components';
import type { Table } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import type { MenuItem } from '../parts/action.tsx';
import { namesOf, useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Listing } from '../parts/text.tsx';

export function useResync(): (tables: Table[]) => MenuItem {
  const { api, task } = useShownTask();
  const barred = useRefusal(task);
  const { ask, follow } = useFeedback();

  async function resync(tables: Table[]) {
    const lines = tables.map(({ source, target, counters }) => t('resyncLine', { source, target, ...counters }));
    const warning = (
      <>
        <Listing lead={t('resyncWarning')} lines={lines} />
        {task.definition.softDeleteColumn && <Box variant="p">{t('softDeleteWarning')}</Box>}
        {task.status !== 'running' && <Box variant="p">{t('resyncLater')}</Box>}
        <Box variant="p">{t('repairInstead')}</Box>
      </>
    );
    if (await ask(warning, t('resync')))
      await follow(api, () => api.resync({ tables: namesOf(tables), confirm: true }));
  }

  return (tables) => {
    const [refusal] = tables.flatMap(({ refusals }) => refusals.resync ?? []);
    return { text: t('resync'), refusal: barred ?? (refusal && t(refusal)), onClick: () => resync(tables) };
  };
}
