import { SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import type { User } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { named, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { ChoiceField, ListField, TextField } from '../parts/fields.tsx';
import { SaveForm } from '../parts/form.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Rejection, rejectField, rejectionOf } from '../parts/rejection.tsx';
import { useSession } from '../session.ts';
import { mayLeave, useUnsavedWork } from '../unsaved.ts';
import { Tokens } from './tokens.tsx';

type Draft = Omit<User, 'revision'>;

const NEW_USER: Draft = { id: '', name: '', email: null, phone: null, departments: [], roles: [], access: 'viewer' };

interface Props {
  stored?: User;
  /** With the user as now stored, or with nothing once deleted. */
  onChange(user: User | undefined): void;
}

export function UserPanel({ stored, onChange }: Props) {
  const { client, caller } = useSession();
  const { ask, attempt, tell } = useFeedback();
  const opened = stored ?? NEW_USER;
  const [draft, setDraft] = useState<Draft>(opened);
  const [rejection, setRejection] = useState<Rejection>();
  const [draftedFrom, setDraftedFrom] = useState(opened);
  // Only the form starts again after a save. A new panel would wipe a token that is shown only once.
  if (draftedFrom !== opened) {
    setDraftedFrom(opened);
    setDraft(opened);
    setRejection(undefined);
  }
  const isCaller = stored?.id === caller.id;
  useUnsavedWork(JSON.stringify(draft) !== JSON.stringify(opened));
  const set = (fields: Partial<Draft>) => setDraft({ ...draft, ...fields });
  const user = client.user(draft.id);
  const reload = stored && (() => mayLeave() && attempt(async () => onChange(await user.get())));

  async function save() {
    setRejection(draft.id ? undefined : rejectField('id'));
    if (!draft.id) return;
    if (isCaller && draft.access !== 'admin' && !(await ask(t('ownAccessWarning'), t('save')))) return;
    const expecting = { revision: stored?.revision, isNew: !stored };
    const isSaved = await attempt(
      async () => onChange(await user.put({ ...draft, name: draft.name || undefined }, expecting)),
      (error) => setRejection(rejectionOf(error, reload)),
    );
    if (isSaved) tell(t('saved'));
  }

  async function remove() {
    const isSure = await ask(
      t(isCaller ? 'deleteSelfWarning' : 'deleteUserWarning', { name: opened.name }),
      t('delete'),
    );
    if (isSure && (await attempt(user.delete))) onChange(undefined);
  }

  return (
    <Panel header={stored?.name ?? t('addUser')}>
      <SpaceBetween size="l">
        <SaveForm
          rejection={rejection}
          otherActions={stored && <Action onClick={remove}>{t('delete')}</Action>}
          onSave={save}
        >
          <SpaceBetween size="s">
            <TextField
              label={t('id')}
              path="id"
              rule={t('userIdRule')}
              locked={Boolean(stored)}
              value={draft.id}
              onChange={(id) => set({ id })}
            />
            <TextField label={t('name')} path="name" value={draft.name} onChange={(name) => set({ name })} />
            <ChoiceField
              label={t('access')}
              value={draft.access}
              choices={named('producer', 'viewer', 'operator', 'admin')}
              onChange={(access) => set({ access })}
            />
            <TextField
              label={t('email')}
              path="email"
              rule={t('emailRule')}
              value={draft.email}
              onChange={(email) => set({ email: email || null })}
            />
            <TextField
              label={t('phone')}
              path="phone"
              rule={t('phoneRule')}
              placeholder="+15550100001"
              value={draft.phone}
              onChange={(phone) => set({ phone: phone || null })}
            />
            <ListField
              label={t('departments')}
              path="departments"
              value={draft.departments}
              onChange={(departments) => set({ departments })}
            />
            <ListField label={t('roles')} path="roles" value={draft.roles} onChange={(roles) => set({ roles })} />
          </SpaceBetween>
        </SaveForm>
        {stored && <Tokens user={stored.id} />}
      </SpaceBetween>
    </Panel>
  );
}
