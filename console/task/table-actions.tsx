import type { Table } from '../../client/index.ts';
import { Handling } from '../dirty/handling.tsx';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { ActionMenu } from '../parts/action.tsx';
import { hasDatabaseSource, namesOf, useRefusal, useShownTask } from '../parts/shown-task.ts';
import { useChecks } from '../verify/checks.tsx';
import { useResync } from './resync.tsx';

/** On the ticked tables, and never on others. The task's own menu has what applies to all. */
export function TableActions({ ticked }: { ticked: Table[] }) {
  const { api, task, causes, asOf } = useShownTask();
  const barred = useRefusal(task);
  const { ask, attempt, follow } = useFeedback();
  const { verify, repair, dismiss } = useChecks();
  const resync = useResync();
  const names = namesOf(ticked);
  const refusal = barred ?? (ticked.length === 0 ? t('chooseTables') : undefined);

  const switchAll = (verb: 'start' | 'pause') => ({
    text: t(verb),
    onClick: () => attempt(() => Promise.all(names.map((name) => api.table(name)[verb]()))),
  });
  const [only] = ticked.length === 1 ? ticked : [];
  const skip = {
    text: t('skip'),
    refusal: only ? only.refusals.skip && t(only.refusals.skip) : t('chooseOne'),
    onClick: async () =>
      only &&
      (await ask(t('skipWarning', { table: only.source }))) &&
      follow(api, () => api.table(only.source).skip({ confirm: true })),
  };
  const checks = hasDatabaseSource(task) ? [verify(ticked), repair(ticked)] : [dismiss(ticked)];
  return (
    <Handling
      lines={causes.filter(({ table }) => table !== null && names.includes(table))}
      selection={{ asOf }}
      refusal={refusal}
    >
      <ActionMenu refusal={refusal} items={[switchAll('start'), switchAll('pause'), ...checks, resync(ticked), skip]}>
        {t('more')}
      </ActionMenu>
    </Handling>
  );
}
