import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { serveConsole } from '../../../lib/api/console-files.ts';
import { consoleDirectory } from '../../../local/console.ts';

const get = (name, headers) =>
  serveConsole(consoleDirectory, { httpMethod: 'GET', path: `/${name}`, headers, requestContext: {} });

test.each(['index.html', 'console.js', 'console.css'])('%s needs no decoding by the gateway', async (name) => {
  const answer = await get(name, { Accept: '*/*', 'Accept-Encoding': 'gzip, br' });
  expect([answer.isBase64Encoded, answer.headers['content-encoding']]).toEqual([undefined, undefined]);
  expect(Buffer.from(answer.body).equals(readFileSync(`${await consoleDirectory()}/${name}`))).toBe(true);
  expect(Buffer.byteLength(JSON.stringify(answer))).toBeLessThan(6_000_000);
  expect(await get(name, { 'If-None-Match': answer.headers.etag })).toMatchObject({ statusCode: 304, body: '' });
});
