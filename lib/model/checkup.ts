// What `rowkeeper doctor` finds. A checkup is a list of checks, most of which a function answers later.
import { z } from 'zod';
import { soleField } from './stored/sole-field.ts';

export const checkSchema = z.object({
  name: z.string(),
  /** A warning does not keep changes from flowing. */
  status: z.enum(['ok', 'warning', 'failed', 'pending']),
  detail: z.string(),
  /** What to change. */
  remedy: z.string().optional(),
});
export type Check = z.output<typeof checkSchema>;
export type Finding = Omit<Check, 'name'>;

export const checkupSchema = z.object({ id: z.string(), done: z.boolean(), checks: z.array(checkSchema) });
export type Checkup = z.output<typeof checkupSchema>;

export type Examination = { kind: 'arrival' | 'bucket' | 'mail' | 'quota' } | { kind: 'task'; task: string };

/** A message that any queue can carry. The function that receives it answers one check. */
export interface Probe {
  rowkeeperProbe: { checkup: string; position: string; examination: Examination };
}

export const isProbe = (body: string) => soleField(body, 'rowkeeperProbe') !== undefined;

export const checksOf = (checkup: string) => `checkup#${checkup}`;

/** Under a prefix whose objects expire. */
export const probeBlobOf = (checkup: string) => `queued/checkups/${checkup}`;
