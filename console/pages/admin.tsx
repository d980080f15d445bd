import { Button, ColumnLayout, Container, Header, Link, SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import type { Settings, User } from '../../client/index.ts';
import { useFeedback } from '../feedback.tsx';
import { t } from '../language.ts';
import { ChoiceField } from '../parts/fields.tsx';
import { Page } from '../parts/page.tsx';
import { PagedTable } from '../parts/paged-table.tsx';
import { linkTo } from '../routing.ts';
import { useApi, useSession } from '../session.ts';
import { UserPanel } from './user-panel.tsx';

const NEW_USER: User = { id: '', name: '', email: null, phone: null, departments: [], roles: [], access: 'viewer' };

export function UsersPage() {
  const [open, setOpen] = useState<User>();
  return (
    <Page
      trail={[{ text: t('users'), href: linkTo('users') }]}
      panel={open && <UserPanel key={open.id} user={open} onChange={setOpen} />}
      onClosePanel={() => setOpen(undefined)}
    >
      <PagedTable<User>
        source={['users']}
        load={(client, page) => client.users(page)}
        variant="full-page"
        header={
          <Header
            variant="h1"
            actions={
              <Button variant="primary" onClick={() => setOpen(NEW_USER)}>
                {t('addUser')}
              </Button>
            }
          >
            {t('users')}
          </Header>
        }
        columnDefinitions={[
          {
            header: t('id'),
            isRowHeader: true,
            cell: (user) => (
              <Link variant="primary" onFollow={() => setOpen(user)}>
                {user.id}
              </Link>
            ),
          },
          { header: t('name'), cell: ({ name }) => name },
          { header: t('access'), cell: ({ access }) => t(access) },
          { header: t('email'), cell: ({ email }) => email },
          { header: t('departments'), cell: ({ departments }) => departments.join(', ') },
          { header: t('roles'), cell: ({ roles }) => roles.join(', ') },
        ]}
      />
    </Page>
  );
}

export function SettingsPage() {
  const { client } = useSession();
  const { attempt, tell } = useFeedback();
  const { data, error } = useApi(['settings'], () => client.settings());
  const save = async (logLevel: Settings['logLevel']) =>
    (await attempt(() => client.putSettings({ logLevel }))) && tell(t('saved'));
  return (
    <Page trail={[{ text: t('settings'), href: linkTo('settings') }]} error={error}>
      <SpaceBetween size="m">
        <Header variant="h1">{t('settings')}</Header>
        <Container>
          <ColumnLayout columns={3}>
            {data && (
              <ChoiceField
                label={t('logLevel')}
                hint={t('globalLevelHint')}
                value={data.logLevel}
                choices={[['INFO'], ['WARN'], ['ERROR']]}
                onChange={save}
              />
            )}
          </ColumnLayout>
        </Container>
      </SpaceBetween>
    </Page>
  );
}
