import { TopNavigation, type TopNavigationProps } from '@cloudscape-design/components';
import type { Caller } from '../../client/index.ts';
import { language, number, switchLanguage, t } from '../language.ts';
import { linkTo } from '../routing.ts';
import { useApi, useSession } from '../session.ts';
import { keepToken } from '../token.ts';
import { mayLeave } from '../unsaved.ts';

type Utility = TopNavigationProps.Utility;

const LANGUAGE: Utility = { type: 'button', text: language === 'zh' ? 'English' : '中文', onClick: switchLanguage };

const link = (name: 'tasks' | 'inbox' | 'users' | 'settings', count = 0): Utility => ({
  type: 'button',
  text: count > 0 ? `${t(name)} (${number(count)})` : t(name),
  href: linkTo(name),
  // On a phone, the count would hide in a menu.
  disableUtilityCollapse: count > 0,
});

const utilitiesOf = ({ id, access }: Caller, unread?: number): Utility[] => [
  link('tasks'),
  link('inbox', unread),
  ...(access === 'admin' ? [link('users'), link('settings')] : []),
  LANGUAGE,
  {
    type: 'menu-dropdown',
    text: id,
    ariaLabel: id,
    iconName: 'user-profile',
    // In a phone's overflow menu, the items of a menu take no keys.
    disableUtilityCollapse: true,
    items: [{ id: 'out', text: t('signOut') }],
    onItemClick: () => mayLeave() && keepToken(null),
  },
];

export const TopBar = ({ utilities = [LANGUAGE] }: { utilities?: Utility[] }) => (
  <div id="top">
    <TopNavigation identity={{ title: 'Rowkeeper', href: linkTo() }} utilities={utilities} />
  </div>
);

export function SignedInBar() {
  const { caller } = useSession();
  const { data: inbox } = useApi(['unread'], (client) => client.inbox({ limit: 1 }), { poll: 'slowly' });
  return <TopBar utilities={utilitiesOf(caller, inbox?.unread)} />;
}
