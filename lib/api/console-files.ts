import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { digest } from '../general/text.ts';
import { headerOf } from './serve.ts';

/** Text only, and API Gateway compresses it. LocalStack's gateway would pass a binary answer on as base64. */
const CONSOLE_FILES = new Map([
  ['index.html', 'text/html; charset=utf-8'],
  ['console.js', 'text/javascript; charset=utf-8'],
  ['console.css', 'text/css; charset=utf-8'],
]);

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  'font-src data:',
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** Undefined if the request is not for one of the console's files. */
export async function serveConsole(
  directory: () => Promise<string>,
  event: APIGatewayProxyEvent,
): Promise<APIGatewayProxyResult | undefined> {
  const name = event.path.slice(1) || 'index.html';
  const type = CONSOLE_FILES.get(name);
  if (!type || event.httpMethod !== 'GET') return undefined;
  // The page's links are relative, so a stage's address needs its closing slash.
  const asked = event.requestContext.path ?? '/';
  if (event.path === '/' && !asked.endsWith('/'))
    return { statusCode: 302, headers: { location: `${path.posix.basename(asked)}/` }, body: '' };

  const body = await readFile(path.join(await directory(), name), 'utf8');
  const headers = {
    'content-type': type,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
    etag: `W/"${digest(body)}"`,
  };
  if (headerOf(event, 'if-none-match') === headers.etag) return { statusCode: 304, headers, body: '' };
  return { statusCode: 200, headers, body };
}
