import { FIRST_RELEASE } from './release.ts';
import {
  dirtyKeys,
  dirtyRows,
  finishedOperations,
  fullSync,
  heldBatches,
  idleFamily,
  loggedFamily,
  logicalTask,
  MYSQL_KEYS,
  openAlertWindow,
  openIntent,
  operationInProgress,
  POSTGRES_KEYS,
  pushedFamily,
  timers,
  usersAndAlerts,
} from './stories.ts';
import { upgradeFrom } from './upgrading.ts';

// Each stage takes them in this order, so those that move the clock come before or after those that it would disturb.
await upgradeFrom(FIRST_RELEASE, {
  'users, tokens, settings and alerts': usersAndAlerts,
  'dirty rows, a large one too, and changes and an ignore in the queue': dirtyRows,
  "dirty rows are superseded under every type of PostgreSQL's keys": dirtyKeys('postgres', POSTGRES_KEYS),
  "dirty rows are superseded under every type of MySQL's keys": dirtyKeys('mysql', MYSQL_KEYS),
  'finished operations': finishedOperations,
  'held batches': heldBatches,
  'related tables in mid full sync': fullSync,
  'an open intent that the target committed': openIntent(true),
  'an open intent that the target never committed': openIntent(false),
  'an operation in progress': operationInProgress,

  'a logical task': logicalTask,
  'pushed changes of related tables, held and queued': pushedFamily,
  'logged changes of related tables, held and queued': loggedFamily,
  'related tables that nothing wakes': idleFamily,

  'an alert whose window is open': openAlertWindow,
  'a timer': timers,
});
