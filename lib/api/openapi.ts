import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { createDocument, type ZodOpenApiOperationObject, type ZodOpenApiPathsObject } from 'zod-openapi';
import { taskIdSchema } from '../model/definition/definition.ts';
import type { Route } from './route.ts';
import { problemSchema } from './schemas.ts';

const REFUSALS = [400, 401, 403, 404, 409, 412, 413, 503];

function operationOf(route: Route): ZodOpenApiOperationObject {
  const { at, summary, access, query, body, answer, contentType = 'application/json', statuses = [200] } = route;
  const names = [...at.matchAll(/\{(\w+)\}/g)].map(([, name]) => [
    name,
    name === 'task' ? taskIdSchema : z.string().min(1),
  ]);
  const responses = (codes: number[], type: string, schema: z.ZodType) =>
    Object.fromEntries(
      codes.map((code) => [code, { description: String(STATUS_CODES[code]), content: { [type]: { schema } } }]),
    );
  return {
    summary,
    description: `Access: ${access}.`,
    security: access === 'anyone' ? [] : [{ token: [] }],
    requestParams: { path: z.object(Object.fromEntries(names)), ...(query && { query }) },
    requestBody: body && { content: { 'application/json': { schema: body } } },
    responses: {
      ...responses(statuses, contentType, answer),
      ...responses(REFUSALS, 'application/problem+json', problemSchema),
    },
  };
}

export function openApiDocument(routes: Route[], url: string): object {
  const paths: ZodOpenApiPathsObject = {};
  for (const route of routes) {
    const [method = '', path = ''] = route.at.split(' ');
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(route) };
  }
  return createDocument({
    openapi: '3.1.0',
    info: { title: 'Rowkeeper', version: '1' },
    servers: [{ url: url.replace(/\/$/, '') }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  });
}
