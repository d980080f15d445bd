// Sorts a driver's errors that are no row's fault, and turns them into a target's or a source's failure.
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { AddressError } from './address.ts';

export interface DriverError extends Error {
  code?: string;
  errno?: number;
  severity?: string;
  detail?: string;
  fatal?: boolean;
  /** MySQL's. */
  sqlState?: string;
  /** Where in PostgreSQL it was raised. */
  routine?: string;
}

export type Fault = 'conflict' | 'disconnected' | 'unreachable' | 'table-missing' | 'altered' | 'refused';

const DISCONNECTED = /^(ECONNRESET|EPIPE|PROTOCOL_CONNECTION_LOST|57P01|57P05|25P03|08006|08003)$/;
const UNREACHABLE = /^(E(CONN|HOST|NET|AI_|NOTFOUND|TIMEDOUT)|PROTOCOL_SEQUENCE_TIMEOUT|08|53|57|58|55P03|55006)/;

/** The code is PostgreSQL's for a server that takes no connections yet, since this too is an outage that will pass. */
export const atReader = () =>
  Object.assign(
    new Error(
      'its address leads to a standby or a reader, as it may during a failover, and Rowkeeper needs the writer',
    ),
    {
      code: '57P03',
    },
  );

const [MYSQL_SYNTAX_ERROR, MYSQL_LOCK_TIMEOUT] = [1064, 1205];

/** An error about data, one in a trigger's own words, or one that quotes the statement. */
const mayQuoteValues = ({ code = '', sqlState = code, errno, routine }: DriverError) =>
  /^(22|23|45|P0|01)...$/.test(sqlState) || routine === 'exec_stmt_raise' || errno === MYSQL_SYNTAX_ERROR;

/** PostgreSQL has text that it cannot put into the other end's encoding. */
export const isUntranslatable = ({ code }: DriverError) => code === '22021' || code === '22P05';

/** PostgreSQL prints definitions from its newest catalog, so it fails on what was dropped after the query's snapshot. */
export const isCatalogRace = ({ code, message }: DriverError) =>
  code === 'XX000' && /^(cache lookup failed|could not open relation with OID|invalid attnum)/.test(message);

/** For where PostgreSQL prints NULL instead of failing. */
export const catalogRace = (what: string): DriverError =>
  Object.assign(new Error(`cache lookup failed for ${what}`), { code: 'XX000' });

const MYSQL_FAULTS: Record<number, Fault> = {
  1213: 'conflict',
  1927: 'disconnected',
  4031: 'disconnected',
  1146: 'table-missing',
  1054: 'altered',
  1412: 'altered',
  ...Object.fromEntries([1040, 1053, 1203, 1205, 1226, 1317, 3024].map((errno) => [errno, 'unreachable'])),
};

function faultOf(error: DriverError): Fault {
  const { code = '', errno = 0, message } = error;
  if (code === '40001' || code === '40P01' || isCatalogRace(error)) return 'conflict';
  if (code === '42P01') return 'table-missing';
  if (code === '42703') return 'altered';
  if (DISCONNECTED.test(code) || /connection (terminated|error)|closed state/i.test(message)) return 'disconnected';
  if (UNREACHABLE.test(code) || /timeout/i.test(message)) return 'unreachable';
  return MYSQL_FAULTS[errno] ?? 'refused';
}

/** A migration may have dropped or renamed what the statement names since it was described, so a new description gets past it. */
export const mayBeOvertaken = (error: DriverError) => ['conflict', 'table-missing', 'altered'].includes(faultOf(error));

/** Drivers fail with a plain Error or one that has a code. Anything else is Rowkeeper's own, and is passed on. */
const isDriverError = (error: unknown): error is DriverError =>
  error instanceof Error && (error.constructor === Error || 'code' in error || error instanceof AddressError);

const told = (place: string, error: DriverError) => {
  const { code, errno, message } = error;
  const shown = errno && errno > 0 ? errno : code;
  if (isUntranslatable(error))
    return `${place}: a text cannot be translated between the database's encoding and UTF-8 (${code}). Correct the value.`;
  if (mayQuoteValues(error)) return `${place}: a value was refused (${shown})`;
  if (/SSL|certificate|secure connection/i.test(message))
    return `${place}: ${message}. TLS is verified unless the URL's sslmode says otherwise.`;
  return `${place}: ${message || code}${shown && !message.includes(String(shown)) ? ` (${shown})` : ''}`;
};

export function asTargetFailure(error: unknown): unknown {
  if (!isDriverError(error)) return error;
  if (error.code === '55P03' || error.errno === MYSQL_LOCK_TIMEOUT)
    return new TargetFailure('locked', told('Target', error));
  const isTransient = (mayBeOvertaken(error) || faultOf(error) === 'disconnected') && !/timeout/i.test(error.message);
  return new TargetFailure(isTransient ? 'transient' : 'unavailable', told('Target', error));
}

export function asSourceFailure(error: unknown): unknown {
  if (!isDriverError(error)) return error;
  // One table's text must not stop the others.
  const fault = isUntranslatable(error) ? 'table-missing' : faultOf(error);
  const isOwnKind = fault === 'refused' || fault === 'table-missing' || fault === 'altered';
  return new SourceFailure(isOwnKind ? fault : 'network', told('Source', error));
}

/** Makes every method of `api` fail through `convert`. */
export function failingAs<Api extends object>(convert: (error: unknown) => unknown, api: Api): Api {
  const guard = (member: unknown) =>
    typeof member !== 'function'
      ? member
      : async (...args: unknown[]) => {
          try {
            return await member(...args);
          } catch (error) {
            throw convert(error);
          }
        };
  return Object.fromEntries(Object.entries(api).map(([name, member]) => [name, guard(member)])) as Api;
}
