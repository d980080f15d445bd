import { ACTIONS } from './actions.ts';
import { COMMON } from './common.ts';
import { CUTOVER } from './cutover.ts';
import { DIRTY } from './dirty.ts';
import { EDITOR } from './editor.ts';
import { SCHEMA } from './schema.ts';
import { STATUSES } from './statuses.ts';
import { TASKS } from './tasks.ts';
import { USERS } from './users.ts';
import { VERIFY } from './verify.ts';

/** Each text in English and in Chinese. {name} is filled in. */
export const TEXTS = {
  ...ACTIONS,
  ...COMMON,
  ...CUTOVER,
  ...DIRTY,
  ...EDITOR,
  ...SCHEMA,
  ...STATUSES,
  ...TASKS,
  ...USERS,
  ...VERIFY,
} satisfies Record<string, readonly [string, string]>;

export type TextKey = keyof typeof TEXTS;
