import { z } from 'zod';
import { type Route, route } from '../route.ts';
import { activityRoutes } from './activity.ts';
import { checkupRoutes } from './checkups.ts';
import { dirtyRoutes } from './dirty.ts';
import { eventsRoute } from './events.ts';
import { planningRoutes } from './planning.ts';
import { structureRoutes } from './structure.ts';
import { tableRoutes } from './tables.ts';
import { taskRoutes } from './tasks.ts';
import { testAlertRoutes } from './test-alerts.ts';
import { userRoutes } from './users.ts';
import { verifyRoutes } from './verify.ts';

export const ROUTES: Route[] = [
  route({
    at: 'GET /v1/health',
    summary: 'Check that the API answers',
    access: 'anyone',
    answer: z.object({ status: z.literal('ok') }),
    handle: async () => ({ status: 'ok' as const }),
  }),
  route({
    at: 'GET /v1/openapi.json',
    summary: 'This document',
    access: 'anyone',
    answer: z.unknown(),
    handle: async ({ services }) =>
      (await import('../openapi.ts')).openApiDocument(ROUTES, services.deployment.consoleUrl),
  }),
  ...taskRoutes,
  ...planningRoutes,
  eventsRoute,
  ...tableRoutes,
  ...dirtyRoutes,
  ...verifyRoutes,
  ...structureRoutes,
  ...activityRoutes,
  ...testAlertRoutes,
  ...userRoutes,
  ...checkupRoutes,
];
