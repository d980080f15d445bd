// The typed client for Rowkeeper's API. It runs in Node and in a browser.
import { NoAnswer } from './errors.ts';
import { type ClientOptions, type Expecting, type RequestOptions, request } from './transport.ts';
import type * as Api from './types.ts';

export { NoAnswer, type Obstacle, type Outcome, RowkeeperError } from './errors.ts';
export type { ClientOptions, Expecting } from './transport.ts';
export type * from './types.ts';

type Confirm = { confirm?: boolean };
type AsOf = { asOf: string };

const POLL_MS = 300;

/** JSON would refuse a bigint, spell bytes out as an object, and turn NaN into null. */
function exactly(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const original = this[name];
  if (original instanceof Uint8Array) return btoa(Array.from(original, (byte) => String.fromCharCode(byte)).join(''));
  return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value;
}

/** Follows a list's cursors. */
export async function* everyItem<T>(list: (page: Api.PageOptions) => Promise<Api.Page<T>>): AsyncGenerator<T> {
  let cursor: string | undefined;
  do {
    const page = await list({ limit: 1000, cursor });
    yield* page.items;
    cursor = page.cursor ?? undefined;
  } while (cursor);
}

export async function allItems<T>(list: (page: Api.PageOptions) => Promise<Api.Page<T>>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of everyItem(list)) items.push(item);
  return items;
}

function at(client: ClientOptions, ...segments: string[]) {
  const base = `/v1${segments.map((segment) => `/${encodeURIComponent(segment)}`).join('')}`;
  const call = <T>(method: string, path: string, options?: RequestOptions) =>
    request<T>(client, method, base + path, options);
  return {
    call,
    get: <T>(path = '', query?: object) => call<T>('GET', path, { query }),
    post: <T>(path: string, body: object = {}) => call<T>('POST', path, { body }),
    list:
      <T, Filter = unknown, Beside = unknown>(path: string) =>
      (query?: Api.PageOptions & Filter) =>
        call<Api.Page<T> & Beside>('GET', path, { query }),
  };
}

function taskClient(client: ClientOptions, id: string) {
  const { call, get, post, list } = at(client, 'tasks', id);
  const operation = (name: string) => get<Api.Operation>(`/operations/${encodeURIComponent(name)}`);
  return {
    get: () => get<Api.Task>(),
    put: (definition: Api.DefinitionInput, { confirm, ...expecting }: Confirm & Expecting = {}) =>
      call<Api.Task>('PUT', '', { body: definition, query: { confirm }, ...expecting }),
    delete: (query: Confirm = {}) => call<object>('DELETE', '', { query }),
    /** What a start of this definition would do. It changes nothing, and the task need not exist. */
    plan: (definition: Api.DefinitionInput) =>
      call<Api.StartPlan>('POST', '/plan', { body: definition, changesNothing: true }),
    start: (body?: Confirm) => post<Api.Task>('/start', body),
    pause: () => post<Api.Task>('/pause'),

    /** Resolves once the changes are durable. Text is sent as it is, for any format. */
    send(changes: Api.Change[] | string, idempotencyKey: string = crypto.randomUUID()) {
      const body =
        typeof changes === 'string' ? changes : changes.map((change) => JSON.stringify(change, exactly)).join('\n');
      return call<{ accepted: number; skipped: number }>('POST', '/events', { body, idempotencyKey });
    },

    tables: list<Api.Table, { dirty?: boolean }, AsOf>('/tables'),
    table(source: string) {
      const table = at(client, 'tasks', id, 'tables', source);
      return {
        get: () => table.get<Api.Table>(),
        start: () => table.post<object>('/start'),
        pause: () => table.post<object>('/pause'),
        dismiss: () => table.post<object>('/dismiss'),
        columns: table.list<Api.Column>('/columns'),
        skip: (body?: Confirm) => table.post<Api.Operation>('/skip', body),
      };
    },

    dirty: list<Api.DirtyRow, Api.DirtyQuery, AsOf & { total?: number }>('/dirty'),
    dirtyRow: (name: string) => get<Api.DirtyRow>(`/dirty/${encodeURIComponent(name)}`),
    summary: list<Api.CauseCount, { table?: string; remedies?: boolean }, AsOf>('/dirty/summary'),
    ignore: (selection: Api.Selection) => post<Api.Operation>('/dirty/ignore', selection),
    retry: (
      body:
        | (Api.Selection & Confirm & { set?: Api.Row; fromSource?: boolean })
        | { corrections: Pick<Api.DirtyRow, 'id' | 'row'>[] },
    ) => call<Api.Operation>('POST', '/dirty/retry', { body: JSON.stringify(body, exactly) }),
    export: (selection: Api.Selection, format: Api.ExportFormat) =>
      post<Api.Operation>('/dirty/export', { ...selection, format }),
    resync: (body: Confirm & { tables?: string[] }) => post<Api.Operation>('/resync', body),
    verify: (body: Confirm & { tables?: string[]; repair?: boolean } = {}) => post<Api.Operation>('/verify', body),
    differences: (id: string, page?: Api.PageOptions) =>
      list<Api.Difference>(`/operations/${encodeURIComponent(id)}/differences`)(page),
    /** What the target's schema lacks or has otherwise, the blocking differences first. */
    schema: list<Api.SchemaDifference>('/schema'),
    applySchema: (body: Confirm & { tables?: string[] }) => post<Api.Operation>('/schema/apply', body),
    cutover: (body?: Api.CutoverOptions) => post<Api.Operation>('/cutover', body),
    catchUp: () => post<Api.Operation>('/catch-up'),

    operations: list<Api.Operation>('/operations'),
    operation,
    /** Resolves when the operation is done or has failed. */
    async wait(started: Api.Operation, onProgress?: (operation: Api.Operation) => void): Promise<Api.Operation> {
      const lostSight = (error: unknown): never => {
        throw error instanceof NoAnswer ? error.withOutcome('under-way') : error;
      };
      for (let current = started; ; current = await operation(started.id).catch(lostSight)) {
        onProgress?.(current);
        if (current.status === 'done' || current.status === 'failed') return current;
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    },

    alerts: list<Api.Alert>('/alerts'),
    testAlert: (channel?: Api.ChannelInput) => post<{ deliveries: Api.Delivery[] }>('/alerts/test', { channel }),
    logs: list<Api.LogLine, Api.LogFilter>('/logs'),
    history: (minutes?: number) => get<{ points: Api.HistoryPoint[] }>('/history', { minutes }),
  };
}

function userClient(client: ClientOptions, id: string) {
  const { call, get, post, list } = at(client, 'users', id);
  return {
    get: () => get<Api.User>(),
    put: (body: Api.UserInput, expecting?: Expecting) => call<Api.User>('PUT', '', { body, ...expecting }),
    delete: () => call<object>('DELETE', ''),
    tokens: list<Api.Token>('/tokens'),
    issueToken: () => post<{ id: string; token: string }>('/tokens'),
    revokeToken: (token: string) => call<object>('DELETE', `/tokens/${encodeURIComponent(token)}`),
  };
}

export function createClient(client: ClientOptions) {
  const { call, get, post, list } = at(client);
  return {
    me: () => get<Api.Caller>('/me'),
    /** Tries either end or both, and lists the source's tables. */
    discover: (body: Api.DiscoverInput) => call<Api.Discovery>('POST', '/discover', { body, changesNothing: true }),
    tasks: list<Api.Task>('/tasks'),
    task: (id: string) => taskClient(client, id),
    users: list<Api.User>('/users'),
    user: (id: string) => userClient(client, id),
    inbox: list<Api.InboxAlert, { unread?: boolean }, { unread: number }>('/inbox'),
    markRead: (body: ({ ids: string[] } | { all: true }) & { read?: boolean }) =>
      post<{ unread: number }>('/inbox/read', body),
    testAlert: (channel: Api.ChannelInput, language?: 'en' | 'zh') =>
      post<{ deliveries: Api.Delivery[] }>('/alerts/test', { channel, language }),
    /** Read it again with `checkup` until it is done. */
    beginCheckup: () => post<Api.Checkup>('/checkups'),
    checkup: (id: string) => get<Api.Checkup>(`/checkups/${encodeURIComponent(id)}`),
    settings: () => get<Api.Settings>('/settings'),
    putSettings: (body: Api.Settings) => call<Api.Settings>('PUT', '/settings', { body }),
  };
}

export type Client = ReturnType<typeof createClient>;
export type TaskClient = ReturnType<Client['task']>;
