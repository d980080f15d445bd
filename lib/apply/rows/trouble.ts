import { SourceFailure, TargetFailure } from '../../model/failures.ts';

/** A failure, with the tables that it sets back. The lane's others go on. */
export class TableTrouble extends Error {
  constructor(
    readonly tables: string[],
    readonly error: unknown,
    /** Giving up the tables' first held change would get past it. */
    readonly isSkippable: boolean,
  ) {
    super('A table failed');
  }
}

/** The innermost blame stands. */
export async function blaming<T>(
  tables: string[],
  work: () => T | Promise<T>,
  { isSkippable = false } = {},
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof TargetFailure || error instanceof SourceFailure)) throw error;
    throw new TableTrouble(tables, error, isSkippable || (error instanceof TargetFailure && error.kind === 'blocked'));
  }
}

/** A table's columns have changed under a step, which begins again. */
export class Reshaped extends Error {}
