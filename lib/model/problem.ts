/** What is wrong with one field of a request, for a form to mark. */
export interface FieldProblem {
  /** Such as `tables.0.source`; empty for the whole body. */
  path: string;
  /** Zod's issue code, or `required`, `host`, `redacted`, `reserved` or `frozen`. */
  code: string;
  message: string;
  minimum?: number;
  maximum?: number;
}

export interface ProblemExtras {
  /** Several causes at once. */
  problems?: string[];
  fields?: FieldProblem[];
  /** `confirm` alone is missing. */
  needsConfirm?: true;
  /** All the tables that a resync must take as well. */
  referrers?: string[];
}

/** A request that is refused. Its message names the value, what was expected and the remedy. */
export class Problem extends Error {
  constructor(
    readonly status: 400 | 401 | 403 | 404 | 409 | 412 | 413,
    detail: string,
    readonly extras: ProblemExtras = {},
  ) {
    super(detail);
  }
}

export const badField = (path: string, code: string, message: string) =>
  new Problem(400, message, { fields: [{ path, code, message }] });
