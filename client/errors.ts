import type { FieldProblem } from '../lib/model/problem.ts';

/** The API refused a request, or could not be reached (status 0). */
export class RowkeeperError extends Error {
  override readonly name: string = 'RowkeeperError';

  constructor(
    readonly status: number,
    detail: string,
    readonly problems: string[] = [],
    /** The same request would be carried out with `confirm`. */
    readonly needsConfirm = false,
    readonly fields: FieldProblem[] = [],
    /** All the tables that a resync must take as well. */
    readonly referrers: string[] = [],
  ) {
    super(detail);
  }

  /** What to ask a person before the request is sent again with `confirm`. */
  get question(): string {
    return this.message.replace(/ Send \S*confirm.*$/, '');
  }
}

/** What stood between the request and Rowkeeper's answer. All but the first are answers of API Gateway or a proxy. */
export type Obstacle = 'unreachable' | 'throttled' | 'timed-out' | 'broken';

/** What has become of the request. `under-way`: it began an operation, whose progress could then not be read. */
export type Outcome = 'changes-nothing' | 'not-carried-out' | 'unknown' | 'under-way';

const ADVICE: Record<Outcome, string> = {
  'changes-nothing': 'The request changes nothing, so it is safe to try again.',
  'not-carried-out': 'The request was not carried out, so it is safe to send again.',
  unknown:
    'The request may have been carried out, or may still be running. Wait a minute, and look at its effect before you send it again.',
  'under-way': "The operation goes on. Do not start it again; its result will be among the task's operations.",
};

/** No answer came from Rowkeeper itself. */
export class NoAnswer extends RowkeeperError {
  override readonly name = 'NoAnswer';

  constructor(
    status: number,
    readonly obstacle: Obstacle,
    /** The obstacle in words. */
    readonly reason: string,
    readonly outcome: Outcome,
    advice = ADVICE[outcome],
  ) {
    super(status, `${reason} ${advice}`);
  }

  withOutcome(outcome: Outcome, advice?: string): NoAnswer {
    return new NoAnswer(this.status, this.obstacle, this.reason, outcome, advice);
  }
}

/** Errors of a connection that was never made. A browser gives no code, so there it cannot be known. */
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ERR_INVALID_URL|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

export function unreachable(url: string, error: Error & { cause?: { code?: string } }): NoAnswer {
  const code = error.cause?.code ?? error.name;
  const outcome = NEVER_CONNECTED.test(code) ? 'not-carried-out' : 'unknown';
  return new NoAnswer(0, 'unreachable', `Rowkeeper cannot be reached at ${url} (${code}).`, outcome);
}

/** For an answer that lacks the `detail` which each of Rowkeeper's own errors has. */
export function foreignAnswer(url: string, status: number): RowkeeperError {
  if (status === 429) {
    const reason =
      "API Gateway is throttling requests (HTTP 429). If that lasts, send fewer at once or raise the account's quota.";
    return new NoAnswer(status, 'throttled', reason, 'not-carried-out');
  }
  if (status === 504) {
    const reason =
      'API Gateway stopped waiting for Rowkeeper (HTTP 504), as it does after 29 seconds. A slow or unreachable database is the usual cause.';
    return new NoAnswer(status, 'timed-out', reason, 'unknown');
  }
  if (status >= 500) {
    const reason = `API Gateway got no valid answer from Rowkeeper (HTTP ${status}). The api function may have crashed or been throttled; if that lasts, read its log.`;
    return new NoAnswer(status, 'broken', reason, 'unknown');
  }
  return new RowkeeperError(status, `${url} answered HTTP ${status}, and not as Rowkeeper does. Check the address.`);
}
