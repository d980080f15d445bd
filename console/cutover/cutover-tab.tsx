import { SpaceBetween, Spinner } from '@cloudscape-design/components';
import { useEffect, useState } from 'react';
import type { CutoverOptions, TaskClient } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { Current } from '../parts/current.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { goTo } from '../routing.ts';
import { useApi } from '../session.ts';
import { Differences } from '../verify/differences.tsx';
import { CutoverForm } from './form.tsx';
import { CutoverProblems } from './problems.tsx';
import { CutoverRun } from './run.tsx';

const OPERATIONS_SEARCHED = 100;

async function loadCutovers(api: TaskClient, chosen: string | undefined) {
  const last = (await api.operations({ limit: OPERATIONS_SEARCHED })).items.find(({ action }) => action === 'cutover');
  const shown = chosen && chosen !== last?.id ? await api.operation(chosen) : last;
  // Read after the operation, or a cut-over that has just ended would be one that the task knows nothing of.
  const standing = last?.result?.ready ? (await api.get()).cutover?.operation : undefined;
  return { last, shown, standing };
}

/** Shows the chosen cut-over, or else the last. */
export function CutoverTab({ chosen }: { chosen?: string }) {
  const { api, task } = useShownTask();
  const { attempt } = useFeedback();
  const [isUnderWay, setUnderWay] = useState(false);
  const { data, error, mutate } = useApi(['cutover', task.id, chosen], () => loadCutovers(api, chosen), {
    poll: isUnderWay ? 'quickly' : true,
  });
  const { last, shown, standing } = data ?? {};
  useEffect(() => setUnderWay(Boolean(last && !last.result)), [last]);

  const start = (options: CutoverOptions) =>
    attempt(async () => {
      const started = await api.cutover(options);
      // The last answer must not stand for a moment as that of this cut-over.
      if (chosen) goTo('tasks', task.id, 'cutover', started.id);
      else await mutate({ last: started, shown: started, standing: undefined }, { revalidate: false });
    });

  return (
    <Current error={error}>
      <SpaceBetween size="l">
        {task.status !== 'finished' && <CutoverForm key="form" isUnderWay={isUnderWay} onStart={start} />}
        {!data && !error && <Spinner key="loading" />}
        {shown && <CutoverRun key="run" operation={shown} isLast={shown === last} stands={shown.id === standing} />}
        {shown?.result && <CutoverProblems key="problems" {...shown.result} />}
        {shown?.result && <Differences key={shown.id} operation={shown} />}
      </SpaceBetween>
    </Current>
  );
}
