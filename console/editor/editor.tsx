import {
  Button,
  ColumnLayout,
  Container,
  Form,
  Header,
  SpaceBetween,
  Spinner,
  Toggle,
} from '@cloudscape-design/components';
import { type FormEvent, useState } from 'react';
import type { DefinitionInput } from '../../client/index.ts';
import { useFeedback } from '../feedback.tsx';
import { t } from '../language.ts';
import { TASKS_CRUMB } from '../pages/tasks.tsx';
import { ChoiceField, NumberField, TextField } from '../parts/fields.tsx';
import { Page } from '../parts/page.tsx';
import { goTo, linkTo } from '../routing.ts';
import { useApi, useSession } from '../session.ts';
import { ChannelsSection } from './channels.tsx';
import { SourceSection, TargetSection } from './connections.tsx';
import { type Draft, NEW_DRAFT, type SectionProps } from './draft.ts';
import { TablesSection } from './tables.tsx';

function FailuresSection({ draft, change }: SectionProps) {
  const { retry } = draft;
  const setRetry = (fields: Draft['retry']) => change({ retry: { ...retry, ...fields } });
  return (
    <Container
      header={
        <Header
          actions={
            <Toggle checked={retry.enabled ?? true} onChange={({ detail }) => setRetry({ enabled: detail.checked })}>
              {t('retryEnabled')}
            </Toggle>
          }
        >
          {t('failures')}
        </Header>
      }
    >
      <ColumnLayout columns={4}>
        <NumberField
          label={t('dirtyThreshold')}
          hint="1 – 100,000"
          value={draft.dirtyThreshold}
          onChange={(dirtyThreshold) => change({ dirtyThreshold })}
        />
        <NumberField
          label={t('attempts')}
          hint="1 – 10"
          disabled={!retry.enabled}
          value={retry.attempts}
          onChange={(attempts) => setRetry({ attempts })}
        />
        <NumberField
          label={t('interval')}
          hint="1 – 60"
          disabled={!retry.enabled}
          value={retry.intervalMinutes}
          onChange={(intervalMinutes) => setRetry({ intervalMinutes })}
        />
        <ChoiceField<Draft['onThreshold']>
          label={t('onThreshold')}
          value={draft.onThreshold}
          choices={[
            ['abort-table', t('abort-table')],
            ['abort-task', t('abort-task')],
          ]}
          onChange={(onThreshold) => change({ onThreshold })}
        />
      </ColumnLayout>
    </Container>
  );
}

function Editor({ existing, initial, title }: { existing?: string; initial: Draft; title: string }) {
  const { client } = useSession();
  const { attempt } = useFeedback();
  const [id, setId] = useState(existing ?? '');
  const [draft, setDraft] = useState(initial);
  const [error, setError] = useState<string>();
  const [isSaving, setSaving] = useState(false);
  const section = { draft, change: (fields: Partial<Draft>) => setDraft({ ...draft, ...fields }) };

  async function save(event: FormEvent) {
    event.preventDefault();
    setSaving(true);
    const task = client.task(id);
    const isSaved = await attempt(async (confirm) => {
      if (!id) throw new Error(`${t('id')}: ${t('idHint')}`);
      // The API would replace it.
      if (!existing && (await task.get().catch(() => undefined))) throw new Error(t('idTaken'));
      await task.put(draft as DefinitionInput, confirm);
    }, setError);
    setSaving(false);
    if (isSaved) goTo('tasks', id);
  }

  const actions = (
    <SpaceBetween direction="horizontal" size="xs">
      <Button formAction="none" variant="link" href={existing ? linkTo('tasks', existing) : linkTo()}>
        {t('cancel')}
      </Button>
      <Button variant="primary" loading={isSaving}>
        {t('save')}
      </Button>
    </SpaceBetween>
  );
  return (
    <form onSubmit={save}>
      <Form
        header={<Header variant="h1">{title}</Header>}
        actions={actions}
        errorText={error && <span className="verbatim">{error}</span>}
      >
        <SpaceBetween size="l">
          <Container header={<Header>{t('general')}</Header>}>
            <ColumnLayout columns={3}>
              <TextField label={t('id')} hint={t('idHint')} value={id} onChange={setId} disabled={Boolean(existing)} />
              <TextField
                label={t('name')}
                placeholder={id}
                value={draft.name}
                onChange={(name) => section.change({ name: name || undefined })}
              />
              <ChoiceField<Draft['logLevel']>
                label={t('logLevel')}
                value={draft.logLevel}
                choices={[['INFO'], ['WARN'], ['ERROR'], [null, t('followGlobal')]]}
                onChange={(logLevel) => section.change({ logLevel })}
              />
            </ColumnLayout>
          </Container>
          <SourceSection {...section} />
          <TargetSection {...section} />
          <TablesSection {...section} />
          <FailuresSection {...section} />
          <ChannelsSection {...section} task={existing} />
        </SpaceBetween>
      </Form>
    </form>
  );
}

export const NewTaskPage = () => (
  <Page trail={[TASKS_CRUMB, { text: t('createTask'), href: linkTo('new') }]}>
    <Editor initial={NEW_DRAFT} title={t('createTask')} />
  </Page>
);

export function EditTaskPage({ id }: { id: string }) {
  // A key of its own, so that the form never starts from a definition that was cached earlier.
  const [openedAt] = useState(Date.now);
  const { data: task, error } = useApi(['definition', id, openedAt], (client) => client.task(id).get(), {
    poll: false,
  });
  const name = task?.definition.name ?? id;
  return (
    <Page
      trail={[
        TASKS_CRUMB,
        { text: name, href: linkTo('tasks', id) },
        { text: t('edit'), href: linkTo('tasks', id, 'edit') },
      ]}
      error={error}
    >
      {task ? (
        <Editor existing={id} initial={task.definition} title={t('editTask', { name })} />
      ) : (
        !error && <Spinner size="large" />
      )}
    </Page>
  );
}
