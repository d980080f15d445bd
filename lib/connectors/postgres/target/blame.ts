// Makes sure that what the server refused is the fault of those rows, and finds the columns that it does not name.
import type { PoolClient } from 'pg';
import type { Rejection } from '../../../model/values/rejection.ts';
import { runsByRound } from '../../sql/runs.ts';
import { demandWitness } from '../../sql/witness.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { isAboutData, isAboutSetup } from '../errors.ts';
import { spellEach } from './identify.ts';
import type { TableContext } from './statements.ts';
import { tryWithoutRows } from './whole.ts';

/** Throws where the target would have refused any row. */
export async function confirmRowsFault(
  client: PoolClient,
  context: TableContext,
  writes: EncodedWrite[],
  rejections: Map<number, Rejection>,
): Promise<void> {
  const doubted = writes.filter(({ index }) => {
    const code = rejections.get(index)?.code;
    return code && !isAboutData(code);
  });
  if (doubted.length === 0) return;
  for (const run of runsByRound(doubted.map((write) => ({ ...write, key: String(write.index) }))))
    await tryWithoutRows(client, context, run);
  demandWitness(writes, rejections, isAboutSetup);
}

/** A type that Rowkeeper does not know refuses a value with any code, and often without quoting it. */
export async function nameUnreadable(
  client: PoolClient,
  context: TableContext,
  writes: EncodedWrite[],
  rejections: Map<number, Rejection>,
): Promise<void> {
  const isUnexplained = ({ index }: EncodedWrite) => {
    const rejection = rejections.get(index);
    return rejection?.column === null && (rejection.cause === 'other' || rejection.cause === 'bad-value');
  };
  let unexplained = writes.filter(isUnexplained);
  for (const column of context.table.columns.filter(({ type }) => type.kind === 'other' || type.kind === 'array')) {
    const textOf = ({ columns, values }: EncodedWrite) => values[columns.indexOf(column.name)] ?? null;
    const tried = unexplained.filter((write) => textOf(write) !== null);
    const spelt = tried.length > 0 ? await spellEach(client, column, tried.map(textOf)) : [];
    for (const { index } of tried.filter((_, at) => spelt[at] === null))
      rejections.set(index, { ...(rejections.get(index) as Rejection), cause: 'bad-value', column: column.name });
    unexplained = unexplained.filter(isUnexplained);
  }
}
