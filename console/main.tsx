import './console.css';
import { TopNavigation, type TopNavigationProps } from '@cloudscape-design/components';
import { I18nProvider } from '@cloudscape-design/components/i18n';
import english from '@cloudscape-design/components/i18n/messages/all.en';
import chinese from '@cloudscape-design/components/i18n/messages/all.zh-CN';
import { useEffect, useMemo, useState } from 'react';
import { createRoot } from 'react-dom/client';
import useSWR from 'swr';
import { EditTaskPage, NewTaskPage } from './editor/editor.tsx';
import { FeedbackProvider } from './feedback.tsx';
import { language, locale, switchLanguage, t } from './language.ts';
import { SettingsPage, UsersPage } from './pages/admin.tsx';
import { InboxPage } from './pages/histories.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { TaskPage } from './pages/task.tsx';
import { TasksPage } from './pages/tasks.tsx';
import { linkTo, useSegments } from './routing.ts';
import { clientFor, currentToken, keepToken, SessionContext } from './session.ts';

function Routes() {
  const [section, id, tab, table] = useSegments();
  if (section === 'tasks' && id)
    return tab === 'edit' ? <EditTaskPage id={id} /> : <TaskPage key={id} id={id} tab={tab} table={table} />;
  if (section === 'new') return <NewTaskPage />;
  if (section === 'inbox') return <InboxPage />;
  if (section === 'users') return <UsersPage />;
  return section === 'settings' ? <SettingsPage /> : <TasksPage />;
}

function signOut(): void {
  keepToken(null);
  location.reload();
}

function App() {
  const [token, setToken] = useState(currentToken);
  // A sign-in link can be pasted into a tab that is already open.
  useEffect(() => addEventListener('hashchange', () => setToken(currentToken())), []);
  const client = useMemo(() => (token ? clientFor(token) : undefined), [token]);
  const { data, error } = useSWR(client && ['me', token], () => client?.me(), { shouldRetryOnError: false });
  const caller = error?.status === 401 ? undefined : data;
  function signIn(given: string): void {
    keepToken(given);
    setToken(given);
  }

  const sections = caller
    ? (['tasks', 'inbox', 'users', 'settings'] as const).slice(0, caller.access === 'admin' ? 4 : 2)
    : [];
  const utilities: TopNavigationProps.Utility[] = [
    ...sections.map((name) => ({ type: 'button' as const, text: t(name), href: linkTo(name) })),
    { type: 'button', text: language === 'zh' ? 'English' : '中文', onClick: switchLanguage },
  ];
  if (caller)
    utilities.push({
      type: 'menu-dropdown',
      text: caller.id,
      iconName: 'user-profile',
      items: [{ id: 'out', text: t('signOut') }],
      onItemClick: signOut,
    });
  return (
    <I18nProvider locale={locale} messages={[english, chinese]}>
      <div id="top">
        <TopNavigation identity={{ title: 'Rowkeeper', href: linkTo() }} utilities={utilities} />
      </div>
      {client && caller ? (
        <SessionContext.Provider value={{ client, caller }}>
          <FeedbackProvider>
            <Routes />
          </FeedbackProvider>
        </SessionContext.Provider>
      ) : (
        (!token || error) && <SignInPage error={error?.message} onSubmit={signIn} />
      )}
    </I18nProvider>
  );
}

document.documentElement.lang = locale;
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
