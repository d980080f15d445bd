import type { IncomingMessage, ServerResponse } from 'node:http';
import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { MAX_REQUEST_BYTES } from '../lib/api/limits.ts';
import { TimedOut } from './function.ts';
import { readBody } from './http.ts';

export type ApiHandler = (event: APIGatewayProxyEvent) => Promise<APIGatewayProxyResult>;

const LAMBDA_PAYLOAD_BYTES = 6 * 1024 * 1024;

function asGatewayTimeout(error: unknown): APIGatewayProxyResult {
  if (!(error instanceof TimedOut)) throw error;
  const body = JSON.stringify({ message: 'Endpoint request timed out' });
  return { statusCode: 504, headers: { 'content-type': 'application/json' }, body };
}

/** What API Gateway's proxy integration does. */
export async function proxy(request: IncomingMessage, response: ServerResponse, handler: ApiHandler): Promise<void> {
  const [path, ...query] = (request.url ?? '/').split('?');
  const body = await readBody(request, MAX_REQUEST_BYTES);
  const result = await handler({
    httpMethod: request.method,
    path,
    headers: request.headers,
    queryStringParameters: Object.fromEntries(new URLSearchParams(query.join('?'))),
    body: body.toString('base64'),
    isBase64Encoded: true,
    requestContext: { path },
  } as APIGatewayProxyEvent).catch(asGatewayTimeout);
  if (Buffer.byteLength(JSON.stringify(result)) > LAMBDA_PAYLOAD_BYTES) {
    return void response.writeHead(502).end('The response is larger than Lambda allows');
  }
  // Like LocalStack's gateway, it decodes no base64, so an answer that would break there breaks here too.
  response.writeHead(result.statusCode, result.headers as Record<string, string>).end(result.body);
}
