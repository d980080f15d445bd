// One cut-over: its steps as they go, and then its verdict.
import { Alert, Container, Header, Link, ProgressBar, Steps, type StepsProps } from '@cloudscape-design/components';
import { useEffect, useRef } from 'react';
import type { CutoverStep, Operation } from '../../client/index.ts';
import { percentOf } from '../feedback/operation.tsx';
import { comparedText } from '../feedback/outcome.ts';
import { t, time } from '../language.ts';
import { useIsStale } from '../parts/current.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Verbatim } from '../parts/text.tsx';
import { linkTo } from '../routing.ts';

interface Props {
  operation: Operation;
  isLast: boolean;
  /** It was ready, and there has been no other cut-over and no start since. */
  stands: boolean;
}

function stepOf({ name, status }: CutoverStep, { progress, result }: Operation): StepsProps.Step {
  const header = t(`step-${name}`);
  if (status === 'skipped' || (result && status === 'waiting'))
    return { status: 'stopped', header: t('labelled', { label: header, text: t('stepSkipped') }) };
  if (status === 'waiting') return { status: 'pending', statusIconAriaLabel: t('pending'), header };
  if (status === 'running' && result) return { status: 'error', statusIconAriaLabel: t('failed'), header };
  if (status === 'running') {
    const details = name === 'verify' && progress.total > 0 && (
      <ProgressBar ariaLabel={header} value={percentOf(progress)} additionalInfo={t('copiedOf', progress)} />
    );
    return { status: 'loading', statusIconAriaLabel: t('running'), header, details };
  }
  // A step that is done may have found problems, so it is green only once the answer is Ready.
  const details = name === 'verify' && result && !result.error && <Verbatim>{comparedText(result)}</Verbatim>;
  return { status: result?.ready ? 'success' : 'info', statusIconAriaLabel: t('done'), header, details };
}

function Verdict({ operation: { status, result }, stands }: Props) {
  const isStale = useIsStale();
  if (!result) return <Alert header={t('cutoverUnderWay')} />;
  if (status === 'failed')
    return (
      <Alert type="error" header={t('failed')}>
        <Verbatim>{result.error}</Verbatim>
      </Alert>
    );
  if (!result.ready)
    return (
      <Alert type="error" header={t('cutoverNotReady', { count: result.problems?.length ?? 0 })}>
        {t('mendAndRepeat')}
      </Alert>
    );
  if (!result.finished && (!stands || isStale))
    return <Alert header={t('cutoverWasReady')}>{t('cutoverOutdated')}</Alert>;
  return (
    <Alert type="success" header={t('cutoverReady')}>
      {result.finished ? t('sentence', { text: t('taskFinished') }) : t('stillCopies')}
    </Alert>
  );
}

export function CutoverRun(props: Props) {
  const { operation, isLast } = props;
  const { task } = useShownTask();
  const element = useRef<HTMLDivElement>(null);
  const isUnderWay = !operation.result;
  // On a phone it begins below the screen.
  useEffect(() => {
    if (isUnderWay) element.current?.scrollIntoView({ block: 'nearest' });
  }, [isUnderWay]);
  const toLast = !isLast && (
    <Link variant="primary" href={linkTo('tasks', task.id, 'cutover')}>
      {t('showLastCutover')}
    </Link>
  );
  const header = (
    <Header description={`${time(operation.createdAt)} · ${operation.by}`} actions={toLast}>
      {t(isLast ? 'lastCutover' : 'earlierCutover')}
    </Header>
  );
  return (
    <Container header={header}>
      <div className="halves" ref={element}>
        <div role="status">
          <Verdict {...props} />
        </div>
        <Steps ariaLabel={t('steps')} steps={(operation.steps ?? []).map((step) => stepOf(step, operation))} />
      </div>
    </Container>
  );
}
