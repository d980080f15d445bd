import { Container, Header, SpaceBetween, Spinner } from '@cloudscape-design/components';
import type { Operation, TaskClient } from '../../client/index.ts';
import { shownAction } from '../../client/standing.ts';
import { comparesTables, OperationResult } from '../histories/operations.tsx';
import { t, time } from '../language.ts';
import { ItemAction } from '../parts/action.tsx';
import { Current } from '../parts/current.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Note } from '../parts/text.tsx';
import { useApi } from '../session.ts';
import { useChecks } from './checks.tsx';
import { Differences } from './differences.tsx';

const OPERATIONS_SEARCHED = 100;

async function loadVerify(api: TaskClient, id: string | undefined): Promise<Operation | null> {
  if (id) return api.operation(id);
  return (await api.operations({ limit: OPERATIONS_SEARCHED })).items.find(comparesTables) ?? null;
}

/** Shows the chosen verify or cut-over, or else the latest. */
export function VerifyTab({ chosen }: { chosen?: string }) {
  const { api, task, tables } = useShownTask();
  const { verify, repair, catchUp, cutover } = useChecks();
  const { data: operation, error } = useApi(['verify', task.id, chosen], () => loadVerify(api, chosen));
  const actions = (
    <SpaceBetween direction="horizontal" size="xs">
      {[{ ...verify(tables), text: t('verifyAll') }, { ...repair(tables), text: t('repairAll') }, catchUp, cutover].map(
        (item) => (
          <ItemAction key={item.text} {...item} />
        ),
      )}
    </SpaceBetween>
  );
  const header = (
    <Header description={t('verifyHint')} actions={actions}>
      {t(operation?.repair ? (chosen ? 'repair' : 'lastRepair') : chosen ? 'verify' : 'lastVerify')}
    </Header>
  );
  return (
    <Current error={error}>
      <SpaceBetween size="l">
        <Container header={header}>
          {operation === undefined && !error && <Spinner />}
          {operation === null && t('noVerify')}
          {operation && (
            <>
              <OperationResult {...operation} />
              <Note>{[t(shownAction(operation)), time(operation.createdAt), operation.by].join(' · ')}</Note>
            </>
          )}
        </Container>
        {operation && <Differences operation={operation} />}
      </SpaceBetween>
    </Current>
  );
}
