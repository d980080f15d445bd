import { Alert, Button, CopyToClipboard, Form, Header, SpaceBetween, SplitPanel } from '@cloudscape-design/components';
import { useState } from 'react';
import type { Token, User } from '../../client/index.ts';
import { useFeedback } from '../feedback.tsx';
import { t, time } from '../language.ts';
import { ChoiceField, ListField, TextField } from '../parts/fields.tsx';
import { PagedTable } from '../parts/paged-table.tsx';
import { useSession } from '../session.ts';

const ACCESS: User['access'][] = ['producer', 'viewer', 'operator', 'admin'];

function Tokens({ user: id }: { user: string }) {
  const user = useSession().client.user(id);
  const { ask, attempt } = useFeedback();
  const [issued, setIssued] = useState<string>();
  const revoke = async (token: Token) =>
    (await ask(t('revokeWarning'), t('revoke'))) && attempt(() => user.revokeToken(token.id));
  return (
    <SpaceBetween size="s">
      <PagedTable<Token>
        source={['tokens', id]}
        load={(_, page) => user.tokens(page)}
        variant="embedded"
        header={
          <Header
            variant="h3"
            actions={
              <Button onClick={() => attempt(async () => setIssued((await user.issueToken()).token))}>
                {t('issueToken')}
              </Button>
            }
          >
            {t('tokens')}
          </Header>
        }
        columnDefinitions={[
          { header: t('id'), cell: (token) => token.id },
          { header: t('time'), cell: ({ createdAt }) => time(createdAt) },
          {
            header: t('action'),
            cell: (token) => (
              <Button variant="inline-link" wrapText={false} onClick={() => revoke(token)}>
                {t('revoke')}
              </Button>
            ),
          },
        ]}
      />
      {issued && (
        <Alert type="success" header={t('tokenOnce')}>
          <span className="verbatim">
            <CopyToClipboard
              variant="inline"
              textToCopy={issued}
              copyButtonAriaLabel={t('copy')}
              copySuccessText={t('copied')}
              copyErrorText={t('copyFailed')}
            />
          </span>
        </Alert>
      )}
    </SpaceBetween>
  );
}

/** A user without an id is a new one. */
export function UserPanel({ user, onChange }: { user: User; onChange(user: User | undefined): void }) {
  const { client } = useSession();
  const { ask, attempt, tell } = useFeedback();
  const [draft, setDraft] = useState(user);
  const [error, setError] = useState<string>();
  const set = (fields: Partial<User>) => setDraft({ ...draft, ...fields });

  async function save() {
    setError(undefined);
    const { id, name, ...fields } = draft;
    if (
      await attempt(async () => onChange(await client.user(id).put({ ...fields, name: name || undefined })), setError)
    )
      tell(t('saved'));
  }

  async function remove() {
    if (
      (await ask(t('deleteUserWarning', { name: user.name }), t('delete'))) &&
      (await attempt(client.user(user.id).delete))
    )
      onChange(undefined);
  }

  const actions = (
    <SpaceBetween direction="horizontal" size="xs">
      {user.id && <Button onClick={remove}>{t('delete')}</Button>}
      <Button variant="primary" disabled={!draft.id} onClick={save}>
        {t('save')}
      </Button>
    </SpaceBetween>
  );
  return (
    <SplitPanel header={user.name || t('addUser')} closeBehavior="hide" hidePreferencesButton>
      <SpaceBetween size="l">
        <Form actions={actions} errorText={error}>
          <SpaceBetween size="s">
            <TextField label={t('id')} value={draft.id} disabled={Boolean(user.id)} onChange={(id) => set({ id })} />
            <TextField label={t('name')} value={draft.name} onChange={(name) => set({ name })} />
            <ChoiceField
              label={t('access')}
              value={draft.access}
              choices={ACCESS.map((one) => [one, t(one)])}
              onChange={(access) => set({ access })}
            />
            <TextField label={t('email')} value={draft.email} onChange={(email) => set({ email: email || null })} />
            <TextField
              label={t('phone')}
              placeholder="+15550100001"
              value={draft.phone}
              onChange={(phone) => set({ phone: phone || null })}
            />
            <ListField
              label={t('departments')}
              value={draft.departments}
              onChange={(departments) => set({ departments })}
            />
            <ListField label={t('roles')} value={draft.roles} onChange={(roles) => set({ roles })} />
          </SpaceBetween>
        </Form>
        {user.id && <Tokens user={user.id} />}
      </SpaceBetween>
    </SplitPanel>
  );
}
