import { Alert, Button, Header, SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import type { Task } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { ChoiceField, Locked, TextField } from '../parts/fields.tsx';
import { SaveForm } from '../parts/form.tsx';
import { type Rejection, rejectField, rejectionOf } from '../parts/rejection.tsx';
import { isActive, useRefusal } from '../parts/shown-task.ts';
import { goTo, linkTo } from '../routing.ts';
import { useSession } from '../session.ts';
import { forgetUnsavedWork, useUnsavedWork } from '../unsaved.ts';
import { ChannelsSection } from './channels.tsx';
import { type Draft, definitionOf, draftOf, NEW_DRAFT } from './draft.ts';
import { PlanSection } from './plan.tsx';
import { Fields, Section } from './section.tsx';
import { SourceSection } from './source.tsx';
import { repeatedRule } from './table-draft.ts';
import { TablesSection } from './tables.tsx';
import { TargetSection } from './target.tsx';
import { ChecksSection, FailuresSection } from './upkeep.tsx';

const TASK_ID = /^[a-z0-9][a-z0-9-]{0,39}$/;
/** A plan needs an id, though no task need have it. */
const UNNAMED = 'not-yet-named';

/** What the API could not place at a field: the id is in the address, and a repeated rule never reaches it. */
function ownRejection(id: string, { tables }: Draft): Rejection | undefined {
  if (!TASK_ID.test(id)) return rejectField('id');
  if (tables.length === 0) return { summary: t('needsTable'), fields: {} };
  const [repeated] = tables.map(repeatedRule).flatMap((path, place) => (path ? `tables.${place}.${path}` : []));
  return repeated ? rejectField(repeated, t('repeatedRule')) : undefined;
}

function RunningNotice({ task }: { task: string }) {
  const { client, lacks } = useSession();
  const { attempt } = useFeedback();
  const pause = (
    <Action refusal={lacks('operator')} onClick={() => attempt(client.task(task).pause)}>
      {t('pause')}
    </Action>
  );
  return <Alert action={pause}>{t('frozenWhileRunning')}</Alert>;
}

interface Props {
  title: string;
  /** As it is now. The form starts from it once, and saves only over that revision. */
  stored?: Task;
  dirtyTables?: string[];
  reload?(): unknown;
}

export function Editor({ title, stored, dirtyTables = [], reload }: Props) {
  const { client } = useSession();
  const barred = useRefusal(stored, 'admin');
  const { attempt } = useFeedback();
  const [opened] = useState(() => ({
    id: stored?.id ?? '',
    revision: stored?.revision,
    draft: stored ? draftOf(stored.definition) : NEW_DRAFT,
  }));
  const [id, setId] = useState(opened.id);
  const [draft, setDraft] = useState(opened.draft);
  const [rejection, setRejection] = useState<Rejection>();
  useUnsavedWork(id !== opened.id || JSON.stringify(draft) !== JSON.stringify(opened.draft));
  const isRunning = stored !== undefined && isActive(stored);
  const change = (fields: Partial<Draft>) => setDraft({ ...draft, ...fields });
  const section = { draft, change, isRunning, dirtyTables, task: stored?.id };

  async function save() {
    const own = ownRejection(id, draft);
    setRejection(own);
    if (own) return;
    const isSaved = await attempt(
      (confirm) => client.task(id).put(definitionOf(draft), { ...confirm, revision: opened.revision, isNew: !stored }),
      (error) => setRejection(rejectionOf(error, reload)),
    );
    if (!isSaved) return;
    forgetUnsavedWork();
    goTo('tasks', id);
  }

  const cancel = (
    <Button variant="link" href={stored ? linkTo('tasks', id) : linkTo()}>
      {t('cancel')}
    </Button>
  );
  return (
    <SaveForm
      header={
        <Header variant="h1" description={barred}>
          {title}
        </Header>
      }
      otherActions={cancel}
      refusal={barred}
      rejection={rejection}
      onSave={save}
    >
      <Locked when={Boolean(barred)}>
        <SpaceBetween size="l">
          {isRunning && <RunningNotice key="running" task={id} />}
          <Section title={t('general')}>
            <Fields>
              <TextField
                label={t('id')}
                path="id"
                hint={t('idHint')}
                rule={t('idHint')}
                locked={Boolean(stored)}
                value={id}
                onChange={setId}
              />
              <TextField
                label={t('name')}
                path="name"
                placeholder={id}
                value={draft.name}
                onChange={(name) => change({ name: name || undefined })}
              />
              <ChoiceField
                label={t('logLevel')}
                locked={isRunning}
                value={draft.logLevel}
                choices={[['INFO'], ['WARN'], ['ERROR'], [null, t('followGlobal')]]}
                onChange={(logLevel) => change({ logLevel })}
              />
            </Fields>
          </Section>
          <SourceSection {...section} />
          <TargetSection {...section} />
          <TablesSection {...section} />
          <FailuresSection {...section} />
          <ChecksSection {...section} />
          <ChannelsSection {...section} />
          <PlanSection id={TASK_ID.test(id) ? id : UNNAMED} draft={draft} />
        </SpaceBetween>
      </Locked>
    </SaveForm>
  );
}
