import type { PoolClient } from 'pg';
import type { Value } from '../../../model/values/image.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import type { Write } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { encodeWrites } from '../../sql/writes.ts';
import { encodeOrNull, encoderFor } from '../encode.ts';
import { isRowsFault } from '../errors.ts';
import { arrayLiteral, quote } from '../pool.ts';
import { rejectionFor } from './rejections.ts';
import type { TableContext } from './statements.ts';
import { hasValue, statementsFor } from './statements.ts';
/** See `TargetTransaction.move`. */
export async function moveRow(
  client: PoolClient,
  context: TableContext,
  { from, write }: { from: Value[]; write: Write },
  children: [TableContext, Write[]][],
): Promise<Rejection | undefined> {
  const rejections = new Map<number, Rejection>();
  const [encoded] = encodeWrites([write], (name) => encoderFor(context.column(name).type), rejections);
  if (!encoded) return rejections.get(0);
  const refusal = context.sourceKeys.refusalOf(write);
  if (refusal) return refusal;
  const { columns, values } = encoded;
  const assignments = columns.map((name, at) => `${quote(name)} = $${at + 1}::text::${context.column(name).cast}`);
  const matches = context.key.map((column, at) => hasValue(context, column, `$${columns.length + at + 1}::text`));
  const parameters = [...values, ...context.key.map((column, at) => encodeOrNull(column, from[at]))];
  const along = children.map(([child, writes], at) => {
    const names = writes[0]?.columns ?? [];
    const fields = names.map((name, place) => {
      const texts = writes.map((one) => encodeOrNull(child.column(name), one.values[place]));
      return `unnest($${parameters.push(arrayLiteral(texts))}::text[]) as c${place}`;
    });
    return `child_${at} as (${statementsFor(child, { op: 'mark', columns: names })(`select ${fields}`)})`;
  });
  const update = `update ${context.table.sql} t set ${assignments} where ${matches.join(' and ')}`;
  await client.query('savepoint moving');
  try {
    await client.query(along.length > 0 ? `with ${along} ${update}` : update, parameters);
    await client.query('release moving');
    return undefined;
  } catch (error) {
    const { code = '', message } = error as DriverError;
    if (!isRowsFault(error as DriverError)) throw error;
    await client.query('rollback to moving; release moving');
    return rejectionFor(context, encoded, code, message);
  }
}
