import { SourceFailure, TargetFailure } from '../../model/failures.ts';

/** Turns a database's failure into one more problem. */
export async function noting<T>(
  problems: { push(problem: string): unknown },
  work: () => T | Promise<T>,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof TargetFailure || error instanceof SourceFailure)) throw error;
    problems.push(error.message);
    return undefined;
  }
}
