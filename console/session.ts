import { createContext, useContext } from 'react';
import useSWR from 'swr';
import { type Caller, type Client, createClient } from '../client/index.ts';
import { t } from './language.ts';

const STORED = 'rowkeeper.token';
const POLL_MS = 3000;

export const clientFor = (token: string) => createClient({ url: new URL('.', location.href).href, token });

export function keepToken(token: string | null): void {
  if (token) localStorage.setItem(STORED, token);
  else localStorage.removeItem(STORED);
}

/** A token in the link is taken out of the address at once, so that it stays out of the history. */
export function currentToken(): string | null {
  const linked = new URLSearchParams(location.hash.slice(1)).get('token');
  if (linked) {
    keepToken(linked);
    history.replaceState(null, '', '#/');
  }
  return localStorage.getItem(STORED);
}

export const SessionContext = createContext<{ client: Client; caller: Caller } | null>(null);

export function useSession() {
  const session = useContext(SessionContext) as { client: Client; caller: Caller };
  const { access: held } = session.caller;
  /** Why the caller cannot do what needs this access, if so. */
  const lacks = (access: 'operator' | 'admin') =>
    held === 'admin' || held === access ? undefined : t('needsAccess', { access: t(access) });
  return { ...session, lacks };
}

export function useApi<T>(key: unknown[], load: (client: Client) => Promise<T>, { poll = true } = {}) {
  const { client } = useSession();
  return useSWR<T, Error>(key, () => load(client), {
    refreshInterval: poll ? POLL_MS : 0,
    revalidateOnFocus: poll,
    dedupingInterval: 200,
  });
}
