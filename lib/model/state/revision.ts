// A revision names what an editor can change, so that a start or a resync does not make an open form stale.
import { digest } from '../../general/text.ts';
import { Problem } from '../problem.ts';
import type { Task } from './task.ts';

export const revisionOf = (content: unknown) => digest(JSON.stringify(content)).slice(0, 16);

/** A secret that changes gets a new name. */
export const taskRevision = ({ incarnation, plan }: Task) => revisionOf([incarnation, plan.definition, plan.secret]);

/** The headers If-Match and If-None-Match, as they came. */
export interface Precondition {
  ifMatch?: string;
  ifNoneMatch?: string;
}

const names = (header: string, revision: string | undefined) =>
  revision !== undefined && header.split(',').some((tag) => ['*', revision].includes(tag.replace(/W\/|["\s]/g, '')));

/** `revision` is undefined where `subject` does not exist. */
export function checkPrecondition(
  { ifMatch, ifNoneMatch }: Precondition,
  revision: string | undefined,
  subject: string,
) {
  if (ifNoneMatch !== undefined && names(ifNoneMatch, revision))
    throw new Problem(412, `${subject} exists already, and nothing was changed. Choose another id.`);
  if (ifMatch === undefined || names(ifMatch, revision)) return;
  throw new Problem(
    412,
    revision
      ? `${subject} has been changed since it was read, and is at revision "${revision}". Read it again, and make your change to that.`
      : `${subject} does not exist, or has been deleted since it was read. Leave out If-Match to make it.`,
  );
}
