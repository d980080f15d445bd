import type { ServiceFailure } from '../../../lib/model/failures.ts';

/** Thrown by a call that waits for a lock. It is made again later. */
export const MUST_WAIT = Symbol('must wait');
/** Thrown by a call, it kills the handler. */
export const OUT_OF_MEMORY = Symbol('out of memory');

export interface CallOptions {
  /** Only AWS throttles. */
  service?: ServiceFailure['service'];
  /** The fault that does the most harm here, and is therefore likelier. */
  invites?: 'kill' | 'stall';
  /** What is left of the call if it is cut short. */
  partly?(): void;
  /** It may take seconds, as a page does from a slow source. */
  mayBeSlow?: true;
  /** It sends a batch to a lane. */
  isBatch?: boolean;
}

/** How one run of a handler reaches the fakes. The world decides when each call happens, and whether it does. */
export interface Outside {
  call<T>(work: () => T, options?: CallOptions): Promise<T>;
  /** Also when the run is killed. */
  atEnd(cleanUp: () => void): void;
}

export function notSimulated(): never {
  throw new Error('The simulation has no such service');
}
