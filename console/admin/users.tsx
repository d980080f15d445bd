import { Header, Link } from '@cloudscape-design/components';
import type { User } from '../../client/index.ts';
import { t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { PagedList } from '../parts/lists.tsx';
import { Page } from '../parts/page.tsx';
import { usePanel } from '../parts/panel.tsx';
import { linkTo } from '../routing.ts';
import { useSession } from '../session.ts';
import { UserPanel } from './user-panel.tsx';

export function UsersPage() {
  const { lacks } = useSession();
  const { opened, open, close, replace } = usePanel<User | 'new'>();
  const stored = opened === 'new' ? undefined : opened;
  const panel = opened && <UserPanel key={stored?.id} stored={stored} onChange={replace} />;
  const add = (
    <Action variant="primary" refusal={lacks('admin')} onClick={() => open('new')}>
      {t('addUser')}
    </Action>
  );
  return (
    <Page trail={[{ text: t('users'), href: linkTo('users') }]} panel={panel} onClosePanel={close}>
      <PagedList<User>
        source={['users']}
        load={(client, page) => client.users(page)}
        variant="full-page"
        header={
          <Header variant="h1" actions={add}>
            {t('users')}
          </Header>
        }
        columns={[
          {
            header: t('id'),
            isRowHeader: true,
            cell: (user) => (
              <Link variant="primary" onFollow={() => open(user)}>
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
