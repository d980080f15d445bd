// Makes one alteration: asks what is left of it, sends that, and judges a failure.

import type { Dialect } from '../../../model/structure/structure.ts';
import type { Refusal } from '../../../ports/structure.ts';
import type { DriverError } from '../../sql/faults.ts';
import { UnsafeSql } from '../expressions.ts';
import { isAboutData, SEVERAL_ROWS } from '../target/rejections.ts';
import { probeFor } from './probes.ts';
import type { Remaining } from './remaining.ts';
import { settingsFor } from './session.ts';
import { statementsOf } from './statements.ts';

export const DONE = { kind: 'done' } as const;

const LOCKED = [1205, 1213];
const STOPPED = [1053, 1927, 4031];
const [INDEX_NEEDED, LABEL_TWICE] = [1553, 1291];
/** The new partition's bounds are not the last, or its rows are in one that takes all others. */
const OUT_OF_ORDER = [1481, 1493, 4030];
/** These name a column or a constraint, and quote no value. */
const WITHOUT_VALUES = [
  1048,
  1067,
  1101,
  1138,
  1263,
  1264,
  1265,
  LABEL_TWICE,
  1406,
  1451,
  1452,
  3819,
  4025,
  ...OUT_OF_ORDER,
];

function messageOf(error: DriverError): string {
  const { errno = 0, sqlState = '', message } = error;
  const mayQuoteValues = isAboutData(error) || /^(01|22|23)/.test(sqlState) || /value|entry|argument/i.test(message);
  return `${mayQuoteValues && !WITHOUT_VALUES.includes(errno) ? message.replace(/(['"]|(?<= )-?\d).*/s, '…') : message} (${errno})`;
}

export const refusal = (statements: string[], message: string, isLocked = false): Refusal => ({
  kind: 'refused',
  sql: statements.map((sql) => `${sql};`).join('\n'),
  message,
  isLocked,
});

/** A way to spell it, which is tried first or after one of the errors `after`. */
interface Way {
  statements: string[];
  after?: number[];
  isStrict?: boolean;
}

function waysOf({ alteration, current }: Remaining, dialect: Dialect): Way[] {
  const ways: Way[] = [{ statements: statementsOf(alteration, dialect, { current }) }];
  // A foreign key from another table may need it.
  if (alteration.kind === 'drop-index')
    ways.push({
      after: [INDEX_NEEDED],
      statements: statementsOf({ ...alteration, index: { ...alteration.index, isNeeded: true } }, dialect),
    });
  // A source may have labels that its collation takes for the same, as utf8mb4_general_ci does all emoji. These change no value.
  if (['create-table', 'add-index', 'add-check', 'add-foreign-key'].includes(alteration.kind))
    ways.push({ ...(ways[0] as Way), after: [LABEL_TWICE], isStrict: false });
  // Only the server can compare bounds, so the partitions are tried from the last.
  if (alteration.kind === 'add-partition')
    for (const splitting of current?.partitioning?.partitions.toReversed() ?? [])
      ways.push({ after: OUT_OF_ORDER, statements: statementsOf(alteration, dialect, { splitting }) });
  return ways;
}

export interface Runner<Outcome> {
  /** Answers what is left of the alteration. */
  look(): Promise<Remaining | undefined>;
  /** Runs them in order up to the first that fails, and throws its error. */
  send(statements: string[]): Promise<Outcome>;
}

async function attempt<Outcome>(
  left: Remaining,
  dialect: Dialect,
  { send }: Runner<Outcome>,
): Promise<{ outcome: Outcome } | Refusal> {
  const probe = probeFor(left.alteration);
  let [refused, lastErrno] = [refusal([], ''), 0];
  for (const { statements, after, isStrict } of waysOf(left, dialect)) {
    if (after && !after.includes(lastErrno)) break;
    try {
      return {
        outcome: await send([settingsFor(left.alteration, isStrict), ...(probe ? [probe.sql] : []), ...statements]),
      };
    } catch (caught) {
      const error = caught as DriverError;
      lastErrno = error.errno ?? 0;
      if (!error.sqlState || error.fatal || error.sqlState.startsWith('08') || STOPPED.includes(lastErrno)) throw error;
      refused = refusal(
        statements,
        probe && lastErrno === SEVERAL_ROWS ? probe.message : messageOf(error),
        LOCKED.includes(lastErrno),
      );
    }
  }
  return refused;
}

export async function make<Outcome>(
  dialect: Dialect,
  runner: Runner<Outcome>,
): Promise<Outcome | typeof DONE | Refusal> {
  try {
    const left = await runner.look();
    if (!left) return DONE;
    const first = await attempt(left, dialect, runner);
    if ('outcome' in first) return first.outcome;
    // Someone else may have made it meanwhile, or have taken its name.
    const still = await runner.look();
    if (!still) return DONE;
    if (JSON.stringify(still.alteration) === JSON.stringify(left.alteration)) return first;
    const second = await attempt(still, dialect, runner);
    return 'outcome' in second ? second.outcome : second;
  } catch (error) {
    if (error instanceof UnsafeSql) return refusal([], error.message);
    throw error;
  }
}
