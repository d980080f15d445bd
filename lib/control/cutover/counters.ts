// Rows arrive with their keys, so nothing draws on the target's sequences until the application does.

import { both } from '../../general/concurrency.ts';
import { planCounters, refusalsOf } from '../../model/counters/plan.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { auditOf } from '../../store/credentials.ts';

async function move(services: Services, task: Task): Promise<string[]> {
  const [source, target] = [await auditOf(services, task, 'source'), await auditOf(services, task, 'target')];
  const [ofSource, ofTarget] = await both(
    source.counters(task.tables.map((table) => table.source)),
    target.counters(task.tables.map((table) => table.target)),
  );
  const { moves, problems } = planCounters(task.tables, ofSource, ofTarget);
  return moves.length > 0 ? [...problems, ...refusalsOf(await target.advance(moves))] : problems;
}

/** Moves each of the target's counters past the source's, and past the values that it holds. Answers the problems. */
export async function moveCounters(services: Services, task: Task): Promise<string[]> {
  try {
    return await move(services, task);
  } catch (error) {
    if (!(error instanceof SourceFailure || error instanceof TargetFailure)) throw error;
    return [`The sequences could not be moved. ${error.message}`];
  }
}
