import { Box } from '@cloudscape-design/components';
import type { Table } from '../../client/index.ts';
import { referrersOf } from '../../client/resync.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import type { MenuItem } from '../parts/action.tsx';
import { namesOf, useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Listing } from '../parts/text.tsx';

const lineOf = ({ source, target, counters }: Table) => t('resyncLine', { source, target, ...counters });

export function useResync(): (tables: Table[]) => MenuItem {
  const { api, task, tables: all } = useShownTask();
  const barred = useRefusal(task);
  const { ask, attempt, follow } = useFeedback();

  async function confirmAndRun(tables: Table[], referrers: Table[]) {
    const warning = (
      <>
        <Listing lead={t('resyncWarning')} lines={tables.map(lineOf)} />
        {referrers.length > 0 && <Listing lead={t('resyncReferrers')} lines={referrers.map(lineOf)} />}
        {task.definition.softDeleteColumn && <Box variant="p">{t('softDeleteWarning')}</Box>}
        {task.status !== 'running' && <Box variant="p">{t('resyncLater')}</Box>}
        <Box variant="p">{t('repairInstead')}</Box>
      </>
    );
    if (await ask(warning, t('resync')))
      await follow(api, () => api.resync({ tables: namesOf([...tables, ...referrers]), confirm: true }));
  }

  const resync = (tables: Table[]) =>
    attempt(async () => {
      const names = await referrersOf(api, namesOf(tables));
      await confirmAndRun(
        tables,
        all.filter(({ source }) => names.includes(source)),
      );
    });

  return (tables) => {
    const [refusal] = tables.flatMap(({ refusals }) => refusals.resync ?? []);
    return { text: t('resync'), refusal: barred ?? (refusal && t(refusal)), onClick: () => resync(tables) };
  };
}
