// The actions that find out whether the target is right, and make it so.
import type { Operation, Table } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import type { MenuItem } from '../parts/action.tsx';
import { hasDatabaseSource, joinsDatabases, namesOf, useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Listing } from '../parts/text.tsx';
import { goTo } from '../routing.ts';

export function useChecks() {
  const { api, task } = useShownTask();
  const barred = useRefusal(task);
  const { ask, attempt, follow } = useFeedback();
  const needsRunning =
    barred ?? (task.status === 'running' ? undefined : t(task.status === 'ready' ? 'neverStarted' : 'notRunning'));
  const needsSource = hasDatabaseSource(task) ? needsRunning : t('no-source');
  const run = (start: () => Promise<Operation>) => follow(api, start);
  const askAbout = (tables: Table[], lead: string, verb: string) =>
    ask(<Listing lead={lead} lines={namesOf(tables)} />, verb);

  const verify = (tables: Table[]): MenuItem => ({
    text: t('verify'),
    refusal: needsSource,
    onClick: () => run(() => api.verify({ tables: namesOf(tables) })),
  });
  const repair = (tables: Table[]): MenuItem => ({
    text: t('repair'),
    refusal: needsSource,
    onClick: async () =>
      (await askAbout(tables, t('repairWarning'), t('repair'))) &&
      run(() => api.verify({ tables: namesOf(tables), repair: true, confirm: true })),
  });
  function dismiss(tables: Table[]): MenuItem {
    const drifted = tables.filter(({ drift }) => drift);
    return {
      text: t('dismiss'),
      refusal: barred ?? (drifted.length > 0 ? undefined : t('noDrift')),
      onClick: async () =>
        (await askAbout(drifted, t('dismissWarning'), t('dismiss'))) &&
        attempt(() => Promise.all(namesOf(drifted).map((name) => api.table(name).dismiss()))),
    };
  }
  const catchUp: MenuItem = { text: t('catch-up'), refusal: needsRunning, onClick: () => run(api.catchUp) };
  const cutover: MenuItem = {
    text: t('cutover'),
    refusal: joinsDatabases(task) ? needsRunning : t('needsDatabases'),
    onClick: () => goTo('tasks', task.id, 'cutover'),
  };
  return { verify, repair, dismiss, catchUp, cutover };
}
