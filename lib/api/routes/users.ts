import { z } from 'zod';
import { isoTime } from '../../general/text.ts';
import { badField } from '../../model/problem.ts';
import { checkPrecondition, revisionOf } from '../../model/state/revision.ts';
import type { Services } from '../../ports/services.ts';
import { readSettings, settingsSchema, writeSettings } from '../../store/settings.ts';
import { updateItem } from '../../store/update.ts';
import {
  FIRST_ADMIN,
  issueToken,
  loadUser,
  removeUser,
  type TokenItem,
  tokensOf,
  USERS,
  type UserItem,
  userIdSchema,
  userSchema,
} from '../../store/users.ts';
import { listItems, pageOf, pageQuery } from '../paging.ts';
import { found, preconditionOf, route } from '../route.ts';
import { callerSchema, nothing, tokenSchema, userViewSchema } from '../schemas.ts';
import { validate } from '../validate.ts';
import { inboxRoutes } from './inbox.ts';

function viewUser({ sk: id, name = id, email = null, phone = null, departments, roles, access }: UserItem) {
  const shown = { id, name, email, phone, departments, roles, access };
  return { ...shown, revision: revisionOf(shown) };
}

const ignored = z.string().optional().describe('Ignored, so that an answer can be sent back');

const userNamed = async (services: Services, id: string) => found(await loadUser(services, id), 'user', id);

export const userRoutes = [
  route({
    at: 'GET /v1/me',
    summary: "Show the token's user and access",
    access: 'any token',
    answer: callerSchema,
    handle: async ({ caller }) => caller,
  }),
  route({
    at: 'GET /v1/users',
    summary: 'List the users',
    access: 'admin',
    query: pageQuery,
    answer: pageOf(userViewSchema),
    handle: ({ services, query }) => listItems(services, USERS, query, viewUser),
  }),
  route({
    at: 'PUT /v1/users/{id}',
    summary: 'Define or change a user',
    access: 'admin',
    body: userSchema.extend({ id: ignored, revision: ignored }),
    statuses: [200, 201],
    answer: userViewSchema,
    async handle({ services, params, body: { id: _, revision: __, ...fields }, setStatus, header }) {
      const id = validate(z.object({ id: userIdSchema }), { id: params.id }, 'The user id').id;
      if (id.toLowerCase() === FIRST_ADMIN)
        throw badField('id', 'reserved', `The id "${id}" belongs to the deployment's first token. Choose another.`);
      const user = { pk: USERS, sk: id, ...fields };
      await updateItem<UserItem>(services, user, (stored) => {
        checkPrecondition(preconditionOf({ header }), stored && viewUser(stored).revision, `The user "${id}"`);
        setStatus(stored ? 200 : 201);
        return user;
      });
      return viewUser(user);
    },
  }),
  route({
    at: 'GET /v1/users/{id}',
    summary: 'Show a user',
    access: 'admin',
    answer: userViewSchema,
    handle: async ({ services, params }) => viewUser(await userNamed(services, params.id)),
  }),
  route({
    at: 'DELETE /v1/users/{id}',
    summary: 'Delete a user, with their tokens',
    access: 'admin',
    answer: nothing,
    handle: async ({ services, params }) =>
      removeUser(services, (await userNamed(services, params.id)).sk).then(() => ({})),
  }),
  route({
    at: 'POST /v1/users/{id}/tokens',
    summary: 'Issue a token, which is shown once',
    access: 'admin',
    body: z.strictObject({}),
    statuses: [201],
    answer: z.object({ id: z.string(), token: z.string() }),
    handle: async ({ services, params }) => issueToken(services, (await userNamed(services, params.id)).sk),
  }),
  route({
    at: 'GET /v1/users/{id}/tokens',
    summary: "List a user's tokens",
    access: 'admin',
    query: pageQuery,
    answer: pageOf(tokenSchema),
    handle: async ({ services, params, query }) =>
      listItems(
        services,
        tokensOf((await userNamed(services, params.id)).sk),
        query,
        ({ sk, createdAt }: TokenItem) => ({ id: sk, createdAt: isoTime(createdAt) as string }),
      ),
  }),
  route({
    at: 'DELETE /v1/users/{id}/tokens/{token}',
    summary: 'Revoke a token',
    access: 'admin',
    answer: nothing,
    async handle({ services: { items }, params }) {
      // The name is left out of the refusal, in case it is the token itself.
      await items.remove(
        found(
          await items.get({ pk: tokensOf(params.id), sk: params.token }),
          'token with this id for the user',
          params.id,
        ),
      );
      return {};
    },
  }),
  ...inboxRoutes,
  route({
    at: 'GET /v1/settings',
    summary: 'Show the global settings',
    access: 'viewer',
    answer: settingsSchema,
    handle: ({ services }) => readSettings(services),
  }),
  route({
    at: 'PUT /v1/settings',
    summary: 'Change the global settings',
    access: 'admin',
    body: settingsSchema,
    answer: settingsSchema,
    handle: ({ services, body }) => writeSettings(services, body).then(() => body),
  }),
];
