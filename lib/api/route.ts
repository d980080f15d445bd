import type { z } from 'zod';
import { shorten } from '../general/text.ts';
import { taskIdSchema } from '../model/definition/definition.ts';
import { Problem } from '../model/problem.ts';
import type { Precondition } from '../model/state/revision.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { loadTask } from '../store/tasks.ts';
import type { Access, Caller } from '../store/users.ts';

export interface Request<Query, Body> {
  services: Services;
  caller: Caller;
  params: Record<'task' | 'table' | 'id' | 'token', string>;
  query: Query;
  body: Body;
  /** The body as it came. */
  text: string;
  header(name: string): string | undefined;
  /** The task that the path names; 404 if there is none. */
  task(): Promise<Task>;
  setStatus(status: number): void;
}

/** One description serves routing, validation and the OpenAPI document. */
export interface Route<
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodType = z.ZodType,
  Answer extends z.ZodType = z.ZodType,
> {
  at: `${'GET' | 'PUT' | 'POST' | 'DELETE'} /${string}`;
  summary: string;
  access: Access | 'anyone' | 'any token';
  query?: Query;
  body?: Body;
  /** `exact` keeps the digits of numbers; `raw` leaves the body to the route, and `body` only documents it. */
  parsing?: 'exact' | 'raw';
  statuses?: number[];
  answer: Answer;
  /** For an answer that is text, not JSON. */
  contentType?: string;
  handle(request: Request<z.output<Query>, z.output<Body>>): Promise<z.input<Answer>>;
}

export const route = <Query extends z.ZodObject, Body extends z.ZodType, Answer extends z.ZodType>(
  definition: Route<Query, Body, Answer>,
) => definition as unknown as Route;

export const preconditionOf = ({ header }: Pick<Request<0, 0>, 'header'>): Precondition => ({
  ifMatch: header('if-match'),
  ifNoneMatch: header('if-none-match'),
});

export function found<T>(value: T | undefined, what: string, name: string): T {
  if (value === undefined) throw new Problem(404, `There is no ${what} "${shorten(name, 100)}".`);
  return value;
}

export async function taskNamed(services: Services, id: string): Promise<Task> {
  return found(taskIdSchema.safeParse(id).success ? await loadTask(services, id) : undefined, 'task', id);
}
