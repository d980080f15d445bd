import type { ServerResponse } from 'node:http';
import { XMLBuilder } from 'fast-xml-parser';

export const REGION = 'us-east-1';
export const ACCOUNT = '000000000000';

/** An error as the service would name it. */
export class AwsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function demand(condition: unknown, code: string, message: string): asserts condition {
  if (!condition) throw new AwsError(code, message);
}

export function sendJson(response: ServerResponse, body: object, status = 200): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

const xml = new XMLBuilder();

export function sendXml(response: ServerResponse, body: object, status = 200): void {
  response.writeHead(status, { 'content-type': 'text/xml' }).end(xml.build(body));
}
