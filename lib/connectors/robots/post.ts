import type { RefusalMeaning, RobotRefusal } from '../../ports/robots.ts';

const TIMEOUT_MS = 8000;
const MOST_ANSWER_BYTES = 64 * 1024;
const GONE = 410;

const STATUSES: Record<number, RefusalMeaning> = {
  400: 'content',
  401: 'denied',
  403: 'denied',
  404: 'unknown-webhook',
  405: 'stranger',
  [GONE]: 'gone',
  413: 'too-large',
  429: 'too-fast',
};

const meaningOf = (status: number): RefusalMeaning =>
  STATUSES[status] ?? (status >= 500 ? 'busy' : status < 400 ? 'redirected' : 'other');

async function startOf({ body }: Response): Promise<string> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of (body ?? []) as AsyncIterable<Uint8Array>) {
    parts.push(part);
    size += part.length;
    if (size > MOST_ANSWER_BYTES) break;
  }
  return Buffer.concat(parts).toString();
}

/** `judge` reads an answer whose status says that all is well. No refusal repeats the URL, which is a secret. */
export async function postJson(
  { url, body, headers }: { url: URL; body: string; headers?: Record<string, string> },
  judge?: (answer: string) => RobotRefusal | undefined,
): Promise<RobotRefusal | undefined> {
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const answer = await startOf(response);
    if (response.ok) return judge?.(answer);
    return {
      meaning: meaningOf(response.status),
      code: `HTTP ${response.status}`,
      passing: response.status !== GONE,
      waitSeconds: Number(response.headers.get('retry-after')) || undefined,
    };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { meaning: 'unreachable', code: cause?.code ?? name, passing: true };
  }
}
