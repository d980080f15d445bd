import type { DirtyCause, Rejection } from '../../../model/values/rejection.ts';
import { takes } from '../../../model/values/takes.ts';
import { isOutOfRange, isTooLong, MISSING_ROW } from '../../../model/values/values.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import type { PostgresColumn } from '../catalog.ts';
import type { TableContext } from './statements.ts';

export const MISSING_ROW_STATE = 'RK001';

const CAUSES: Record<string, DirtyCause> = {
  '22001': 'too-long',
  '54000': 'too-long',
  '22003': 'out-of-range',
  '23502': 'not-null',
  '23503': 'foreign-key',
  '23001': 'foreign-key',
  '23505': 'unique',
  '23P01': 'unique',
  '23514': 'check',
  '44000': 'check',
};

/** PostgreSQL names no column for most errors, so it is found from the message and the values. */
function blame(
  { table, column }: TableContext,
  write: EncodedWrite,
  cause: DirtyCause,
  message: string,
): string | null {
  const first = (test: (column: PostgresColumn, value: string) => boolean) =>
    write.columns.find((name, at) => write.values[at] != null && test(column(name), write.values[at])) ?? null;
  const isTyped = ({ typeName }: PostgresColumn) => !['text', 'varchar', 'bpchar'].includes(typeName);
  const isQuoted = (one: PostgresColumn, value: string) => isTyped(one) && message.includes(`"${value}"`);
  // A row often has one value twice, such as a 2 in its id and in a boolean.
  const quoted = () =>
    first((one, value) => isQuoted(one, value) && takes(one, value) === false) ??
    first((one, value) => isQuoted(one, value) && takes(one, value) === undefined) ??
    first(isQuoted);
  if (cause === 'too-long') return first(isTooLong);
  if (cause === 'out-of-range') return quoted() ?? first(isOutOfRange);
  if (cause === 'bad-value')
    return (
      quoted() ?? first(({ type }, value) => type.kind === 'json' && /json|unicode/i.test(message) && !isJson(value))
    );
  if (cause === 'not-null') return table.columns.find(({ name }) => message.includes(`column "${name}"`))?.name ?? null;
  const constraint = table.constraints.find(({ name }) => message.includes(`constraint "${name}"`));
  return constraint?.columns.length === 1 ? (constraint.columns[0] as string) : null;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return !text.includes('\\u0000');
  } catch {
    return false;
  }
}

export function rejectionFor(context: TableContext, write: EncodedWrite, code: string, message: string): Rejection {
  if (code === MISSING_ROW_STATE) return MISSING_ROW;
  const cause = CAUSES[code] ?? (code.startsWith('22') ? 'bad-value' : 'other');
  return { cause, column: blame(context, write, cause, message), code, message };
}
