import {
  cascadedDirtyRows,
  dirtyKeyChange,
  loggedIntent,
  pendingCatchUp,
  repairInProgress,
  waitingRows,
} from './related-stories.ts';
import { SECOND_RELEASE } from './release.ts';
import {
  dirtyKeys,
  dirtyRows,
  heldBatches,
  loggedFamily,
  logicalTask,
  MYSQL_KEYS,
  openAlertWindow,
  operationInProgress,
  POSTGRES_KEYS,
  pushedFamily,
  timers,
  usersAndAlerts,
} from './stories.ts';
import { upgradeFrom } from './upgrading.ts';

// Each stage takes them in this order, so those that move the clock come before or after those that it would disturb.
await upgradeFrom(SECOND_RELEASE, {
  'users, tokens, settings and alerts': usersAndAlerts,
  'dirty rows, a large one too, and changes and an ignore in the queue': dirtyRows,
  "dirty rows are superseded under every type of PostgreSQL's keys": dirtyKeys('postgres', POSTGRES_KEYS),
  "dirty rows are superseded under every type of MySQL's keys": dirtyKeys('mysql', MYSQL_KEYS),
  'held batches': heldBatches,
  'an open intent that PostgreSQL committed': loggedIntent('postgres', true),
  'an open intent that MariaDB never committed': loggedIntent('mysql', false),
  'an operation in progress': operationInProgress,
  'a repair in progress': repairInProgress,

  'a logical task': logicalTask,
  'pushed changes of related tables, held and queued': pushedFamily,
  'logged changes of related tables, held and queued': loggedFamily,
  'a pending catch-up': pendingCatchUp,
  'dirty rows that wait for each other': waitingRows,
  "PostgreSQL's dirty key change is retried": dirtyKeyChange('postgres', 'retried'),
  "PostgreSQL's dirty key change is superseded": dirtyKeyChange('postgres', 'superseded'),
  "MariaDB's dirty key change is retried": dirtyKeyChange('mysql', 'retried'),
  "MariaDB's dirty key change is superseded": dirtyKeyChange('mysql', 'superseded'),
  'dirty rows that a cascade has passed by': cascadedDirtyRows,

  'an alert whose window is open': openAlertWindow,
  'a timer': timers,
});
