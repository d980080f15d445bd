import pRetry from 'p-retry';
import { foreignAnswer, NoAnswer, RowkeeperError, unreachable } from './errors.ts';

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
  /** A POST that only asks a question. */
  changesNothing?: boolean;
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
    throw unreachable(url, error);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  if (!answer?.detail) throw foreignAnswer(url, response.status);
  throw new RowkeeperError(
    response.status,
    answer.detail,
    answer.problems,
    answer.needsConfirm,
    answer.fields,
    answer.referrers,
  );
}

const isPassing = (error: Error) =>
  error instanceof NoAnswer || (error instanceof RowkeeperError && error.status === 503);

/** Only a request that is safe to repeat is tried again. One that was throttled never reached Rowkeeper, so it is. */
export async function request<T>(
  client: ClientOptions,
  method: string,
  path: string,
  options: RequestOptions = {},
): Promise<T> {
  const { idempotencyKey, changesNothing = method === 'GET' } = options;
  const isRepeatable = method === 'GET' || idempotencyKey !== undefined;
  // A last attempt that is throttled says nothing of an earlier one that timed out.
  let mayHaveArrived = false;
  try {
    return await pRetry(() => once<T>(client, method, path, options), {
      retries: idempotencyKey ? 5 : 2,
      minTimeout: 250,
      onFailedAttempt({ error }) {
        mayHaveArrived ||= !(error instanceof NoAnswer && error.outcome === 'not-carried-out');
      },
      shouldRetry: ({ error }) =>
        isRepeatable ? isPassing(error) : error instanceof NoAnswer && error.obstacle === 'throttled',
    });
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    if (changesNothing) throw error.withOutcome('changes-nothing');
    if (!mayHaveArrived || !idempotencyKey) throw error;
    throw error.withOutcome(
      'unknown',
      `The changes may have been accepted. Send them again with the idempotency key ${idempotencyKey}, which drops a repeat for 5 minutes.`,
    );
  }
}
