import pRetry from 'p-retry';
import type { FieldProblem } from '../lib/model/problem.ts';

/** The API refused a request, or could not be reached (status 0). */
export class RowkeeperError extends Error {
  override readonly name = 'RowkeeperError';

  constructor(
    readonly status: number,
    detail: string,
    readonly problems: string[] = [],
    /** The same request would be carried out with `confirm`. */
    readonly needsConfirm = false,
    readonly fields: FieldProblem[] = [],
    /** All the tables that a resync must take as well. */
    readonly referrers: string[] = [],
  ) {
    super(detail);
  }

  /** What to ask a person before the request is sent again with `confirm`. */
  get question(): string {
    return this.message.replace(/ Send \S*confirm.*$/, '');
  }
}

export interface ClientOptions {
  /** The API's address, without `/v1`. */
  url: string;
  token: string;
}

/** A `put` that would overwrite something else fails with status 412. */
export interface Expecting {
  /** The revision that was read. */
  revision?: string;
  /** Nothing has this id yet. */
  isNew?: boolean;
}

export interface RequestOptions extends Expecting {
  query?: object;
  /** Text is sent as it is. */
  body?: unknown;
  idempotencyKey?: string;
}

/** No header can hold most of these, so `fetch` would fail as if the network had. */
function checkToken(token: string): void {
  const stray = /[^ -~¡-ÿ]/u.exec(token.trim());
  if (!stray) return;
  const code = stray[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  throw new RowkeeperError(
    401,
    `The token has a stray character (U+${code}) at place ${stray.index + 1}. Copy it again.`,
  );
}

async function once<T>(
  { url, token }: ClientOptions,
  method: string,
  path: string,
  { query = {}, body, idempotencyKey, revision, isNew }: RequestOptions,
): Promise<T> {
  checkToken(token);
  const parameters = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  const search = parameters.length > 0 ? `?${new URLSearchParams(parameters)}` : '';
  const response = await fetch(`${url.replace(/\/+$/, '')}${path}${search}`, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
      ...(revision && { 'if-match': `"${revision}"` }),
      ...(isNew && { 'if-none-match': '*' }),
    },
    body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
  }).catch((error) => {
    throw new RowkeeperError(0, `Rowkeeper cannot be reached at ${url} (${error.cause?.code ?? error.name}).`);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  const detail =
    answer?.detail ?? `${url} answered HTTP ${response.status}, and not as Rowkeeper does. Check the address.`;
  throw new RowkeeperError(
    response.status,
    detail,
    answer?.problems,
    answer?.needsConfirm,
    answer?.fields,
    answer?.referrers,
  );
}

/** Only a request that is safe to repeat is tried again. */
export function request<T>(
  client: ClientOptions,
  method: string,
  path: string,
  options: RequestOptions = {},
): Promise<T> {
  return pRetry(() => once<T>(client, method, path, options), {
    retries: options.idempotencyKey ? 5 : method === 'GET' ? 2 : 0,
    minTimeout: 250,
    shouldRetry: ({ error }) => error instanceof RowkeeperError && [0, 429, 502, 503, 504].includes(error.status),
  });
}
