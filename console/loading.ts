// Keeps what is shown current, or says that it is not.
import useSWR from 'swr';
import { NoAnswer, type Obstacle, type Outcome, RowkeeperError } from '../client/index.ts';
import { t, worded } from './language.ts';

const POLL_MS = 3000;
const OTHER_POLL_MS = { slowly: 30_000, quickly: 500 };
const PATIENCE_MS = 15_000;

export interface LoadOptions {
  poll?: boolean | keyof typeof OTHER_POLL_MS;
  /** Shows the last answer while the one for a new key loads. */
  keepPrevious?: boolean;
}

export const hasStatus = (error: unknown, status: number) => error instanceof RowkeeperError && error.status === status;

const OBSTACLES = {
  unreachable: 'unreachable',
  throttled: 'gatewayThrottled',
  'timed-out': 'gatewayTimedOut',
  broken: 'gatewayBroken',
} as const satisfies Record<Obstacle, string>;

const OUTCOMES = {
  'changes-nothing': 'changesNothing',
  'not-carried-out': 'notCarriedOut',
  unknown: 'mayBeCarriedOut',
  'under-way': 'operationGoesOn',
} as const satisfies Record<Outcome, string>;

export function errorText(error: Error): string {
  if (error instanceof NoAnswer)
    return t('twoSentences', {
      first: t(OBSTACLES[error.obstacle], { status: String(error.status) }),
      second: t(OUTCOMES[error.outcome]),
    });
  return worded(error.message);
}

/** A server that hangs would otherwise leave its last answer standing as the present one. */
const giveUp = () =>
  new Promise<never>((_, reject) =>
    setTimeout(reject, PATIENCE_MS, new NoAnswer(0, 'unreachable', 'No answer.', 'changes-nothing')),
  );

export const useLoaded = <T>(key: unknown[], load: () => Promise<T>, { poll = true, keepPrevious }: LoadOptions = {}) =>
  useSWR<T, Error>(key, () => (poll ? Promise.race([load(), giveUp()]) : load()), {
    refreshInterval: typeof poll === 'string' ? OTHER_POLL_MS[poll] : poll ? POLL_MS : 0,
    refreshWhenOffline: true,
    revalidateOnFocus: Boolean(poll),
    revalidateOnReconnect: false,
    keepPreviousData: keepPrevious,
    dedupingInterval: 200,
    onErrorRetry(error, _key, _config, revalidate) {
      if (!hasStatus(error, 400) && !hasStatus(error, 401)) setTimeout(revalidate, POLL_MS);
    },
  });
