// A runtime has four writers to catch, so these stories have an upgrade of their own.
import {
  cutOffSync,
  heldBehindCopy,
  loggedIntent,
  ownTrigger,
  pushedCascades,
  withoutTheRight,
} from './related-stories.ts';
import { SECOND_RELEASE } from './release.ts';
import { upgradeFrom } from './upgrading.ts';

await upgradeFrom(SECOND_RELEASE, {
  "PostgreSQL's full sync, cut off in its first pass": cutOffSync('postgres', 'seed'),
  "MariaDB's full sync, cut off in its first pass": cutOffSync('mysql', 'seed'),
  "MariaDB's full sync, cut off in its second pass": cutOffSync('mysql', 'copy'),
  'an open intent that MariaDB committed': loggedIntent('mysql', true),
  'held cascades that are older than a finished copy': heldBehindCopy,
  "MariaDB's pushed cascades, into a target without keys": pushedCascades,
  "the target's own trigger is never skipped, and fires again once it is enabled always": ownTrigger,
  'a login without the replica role goes on after the grant and a start': withoutTheRight('start'),
  'a login without the replica role goes on by itself after the grant': withoutTheRight('attempt'),
});
