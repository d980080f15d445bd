// Tables that were in different lanes got their shares of one request, or of one read of the log, in separate messages.
// Once they share a lane, those shares are written as one message again.

import { groupBy } from '../../general/collections.ts';
import type { Change } from '../../model/changes/change.ts';
import type { Batch } from '../../store/batches.ts';
import type { Input } from '../lane/backlog.ts';

interface Candidate {
  table: string;
  change: Change;
  position: string | undefined;
  acceptedAt: number;
}

/**
 * `one` is of a table that ranks before that of `other`. Without a feed's positions their order is lost, so parents go
 * first, but their deletes last: a delete would otherwise cascade over a child that the same request moved away.
 */
function goesFirst(one: Candidate, other: Candidate): boolean {
  if (one.position !== undefined && other.position !== undefined) return one.position <= other.position;
  if (one.acceptedAt !== other.acceptedAt) return one.acceptedAt < other.acceptedAt;
  return one.change.op !== 'delete';
}

/** The changes that the shares have left, in one order that keeps each table's own. */
export function* reunited(inputs: Input[], batches: Batch[], rankOf: (table: string) => number): Generator<Candidate> {
  const candidates = inputs.flatMap(({ table, done, acceptedAt }, at) => {
    const { changes, positions } = batches[at] as Batch;
    return changes.map((change, place) => ({ table, change, position: positions?.[place], acceptedAt })).slice(done);
  });
  let stacks = [...groupBy(candidates, ({ table }) => table)]
    .sort(([one], [other]) => rankOf(one) - rankOf(other))
    .map(([, own]) => own.reverse());
  const top = (stack: Candidate[]) => stack.at(-1) as Candidate;
  while (stacks.length > 0) {
    const next = stacks.reduce((best, stack) => (goesFirst(top(best), top(stack)) ? best : stack));
    yield next.pop() as Candidate;
    if (next.length === 0) stacks = stacks.filter((stack) => stack !== next);
  }
}
