// Where a task keeps things. Everything is under its incarnation, so that a task made again shares nothing with the old.

export interface TaskIdentity {
  id: string;
  incarnation: string;
}

/** One partition each. Deleting the task empties them all. */
export const TASK_COLLECTIONS = [
  'tables',
  'operations',
  'parts',
  'alerts',
  'logs',
  'history',
  'skipped',

  'state',
  'differences',
] as const;

export const collectionOf = (task: TaskIdentity, name: (typeof TASK_COLLECTIONS)[number]) =>
  `${name}#${task.incarnation}`;

/** Objects under it never expire, and go with the task. */
export const blobPrefixOf = (task: TaskIdentity) => `tasks/${task.incarnation}/`;

/** Sorts as the number does. */
export const sortable = (number: number | string, digits = 15) => String(number).padStart(digits, '0');

/** The expiry, in epoch seconds, of what is kept for this many days. */
export const expiryAfter = (now: number, days: number) => Math.ceil(now / 1000) + days * 86_400;

export const identityOf = ({ id, incarnation }: TaskIdentity): TaskIdentity => ({ id, incarnation });
