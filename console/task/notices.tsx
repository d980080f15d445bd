// What stands above every tab of a task, because it needs someone.

import { Alert, Link, SpaceBetween } from '@cloudscape-design/components';
import type { ReactNode } from 'react';
import { t, time, worded } from '../language.ts';
import { ItemAction } from '../parts/action.tsx';
import { hasDatabaseSource, useShownTask } from '../parts/shown-task.ts';
import { Listing, Verbatim } from '../parts/text.tsx';
import { linkTo } from '../routing.ts';
import { useChecks } from '../verify/checks.tsx';

function DriftNotice() {
  const { task, tables } = useShownTask();
  const { verify, repair, dismiss } = useChecks();
  const drifted = tables.filter(({ drift }) => drift);
  if (drifted.length === 0) return null;
  const steps = hasDatabaseSource(task) ? [verify(drifted), repair(drifted)] : [dismiss(drifted)];
  return (
    <Alert type="warning" header={t('driftTitle')}>
      <Listing
        lines={drifted.map(({ source, drift }) => t('labelled', { label: source, text: worded(drift ?? '') }))}
      />
      <SpaceBetween direction="horizontal" size="xs">
        {steps.map((step) => (
          <ItemAction key={step.text} {...step} />
        ))}
      </SpaceBetween>
    </Alert>
  );
}

function FinishedNotice() {
  const { status, cutover } = useShownTask().task;
  if (status !== 'finished') return null;
  return (
    <Alert header={t('taskFinished')}>
      {cutover?.reverseTask && (
        <>
          {t('wayBack')}{' '}
          <Link variant="primary" href={linkTo('tasks', cutover.reverseTask)}>
            {cutover.reverseTask}
          </Link>
          <div>{t('wayBackHint')}</div>
        </>
      )}
    </Alert>
  );
}

export function Notices({ children }: { children: ReactNode }) {
  const { error, status, attempt, nextAttemptAt, notices } = useShownTask().task;
  return (
    <div className="notices">
      {children}
      {error && (
        <Alert
          type={nextAttemptAt ? 'warning' : 'error'}
          header={nextAttemptAt ? t('attemptAt', { attempt, time: time(nextAttemptAt) }) : t(status)}
        >
          <Verbatim>{worded(error)}</Verbatim>
        </Alert>
      )}
      <FinishedNotice />
      <DriftNotice />
      {notices.length > 0 && (
        <Alert header={t('notices')}>
          <Listing lines={notices} />
        </Alert>
      )}
    </div>
  );
}
