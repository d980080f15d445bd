// Guesses which rows will be refused. A guess only chooses what is tried alone; the database gives every verdict.

import type { PoolClient } from 'pg';
import { unique } from '../../../general/collections.ts';

import { isTooLong } from '../../../model/values/values.ts';
import type { DriverError } from '../../sql/faults.ts';
import { withRepeats } from '../../sql/repeats.ts';
import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import type { PostgresConstraint } from '../catalog.ts';
import { mayBeRowsFault } from '../errors.ts';
import { arrayLiteral, quote, select } from '../pool.ts';
import { accessBy } from './plans.ts';
import type { TableContext } from './statements.ts';

export interface Prediction {
  /** Likely to fail on their own values, wherever they stand in the batch. */
  invalid: EncodedWrite[];
  /** They meet a row in a unique index that their run leaves as it is, so they fail after the run as they would in it. */
  blocked: EncodedWrite[];
  /** Likely to meet another row in a unique index, which depends on their place. */
  clashing: EncodedWrite[];
}

const NO_PREDICTION: Prediction = { invalid: [], blocked: [], clashing: [] };

export const inserts = ({ op }: Pick<Run, 'op'>) => op === 'upsert' || op === 'merge';

/** Costs no round trip. */
export function beyondColumnLimits(context: TableContext, writes: EncodedWrite[]): EncodedWrite[] {
  let names: string[] = [];
  let limited: { at: number; column: ReturnType<TableContext['column']> }[] = [];
  return writes.filter((write) => {
    if (write.columns !== names) {
      names = write.columns;
      limited = names
        .map((name, at) => ({ at, column: context.column(name) }))
        .filter(({ column }) => column.type.length || !column.nullable);
    }
    if (!inserts(write)) return false;
    for (const { at, column } of limited) {
      const value = write.values[at];
      if (value === null ? !column.nullable : isTooLong(column, value)) return true;
    }
    return false;
  });
}

function constraintsOn({ table, key, asReplica }: TableContext, run: Run) {
  const usable = table.constraints.filter(
    ({ columns, deferrable }) =>
      inserts(run) &&
      !(asReplica && deferrable) &&
      columns.length > 0 &&
      columns.every((name) => run.columns.includes(name)),
  );
  return {
    checks: usable.filter(({ kind }) => kind === 'c'),
    indexes: usable.filter(({ kind, columns }) => kind === 'u' && !key.every(({ name }) => columns.includes(name))),
  };
}

/** Equal values of its columns always clash, and at once. */
const isPlain = ({ expression, deferrable }: PostgresConstraint) => !expression && !deferrable;

/** The `blocked` rows and those that repeat the unique value of an earlier row, in their order. Costs no round trip. */
export function outOfTurn(context: TableContext, run: Run, blocked: EncodedWrite[]): Set<EncodedWrite> {
  const indexes = constraintsOn(context, run).indexes.filter(isPlain);
  return withRepeats(
    run.writes,
    indexes.map(({ columns }) => columns),
    new Set(blocked),
  );
}

/** Evaluates the table's checks and unique indexes over only the columns that they use. */
export async function againstConstraints(client: PoolClient, context: TableContext, run: Run): Promise<Prediction> {
  const { table, key, column } = context;
  const { checks, indexes: all } = constraintsOn(context, run);
  // A partial index cannot be searched without its condition, and the table would be read for each row.
  const indexes = all.filter(({ columns }) => accessBy(table, columns).isIndexed);
  if (checks.length + indexes.length === 0) return NO_PREDICTION;

  const keyNames = indexes.length > 0 ? key.map(({ name }) => name) : [];
  const names = unique([...[...checks, ...indexes].flatMap(({ columns }) => columns), ...keyNames]);
  const fields = names.map((name, at) => `unnest($${at + 1}::text[])::${column(name).cast} as ${quote(name)}`);
  const tuple = (alias: string, columns: string[]) => columns.map((name) => `${alias}.${quote(name)}`);
  const meetings = indexes.map((index) => {
    const stays = isPlain(index)
      ? `(${tuple('o', keyNames)}) not in (select ${tuple('w', keyNames)} from v w)`
      : 'false';
    return `(select case when ${stays} then 'blocked' else 'clashing' end from ${table.sql} o
      where (${tuple('o', index.columns)}) = (${tuple('v', index.columns)}) and (${tuple('o', keyNames)}) <> (${tuple('v', keyNames)}) limit 1)`;
  });
  const findings = [...checks.map(({ expression }) => `case when not (${expression}) then 'invalid' end`), ...meetings];
  const sql = `with v as (select ${fields}, generate_series(0, ${run.writes.length - 1}) as rowkeeper_place)
    select rowkeeper_place, coalesce(${findings}) from v where coalesce(${findings}) is not null`;
  const literals = names
    .map((name) => run.columns.indexOf(name))
    .map((at) => arrayLiteral(run.writes.map(({ values }) => values[at] ?? null)));
  await client.query('savepoint predicting');
  const rows = await select(client, sql, literals).catch((error: DriverError) => {
    if (mayBeRowsFault(error)) return [];
    throw error;
  });
  await client.query('rollback to predicting; release predicting');
  const those = (finding: keyof Prediction) =>
    rows.filter(([, found]) => found === finding).map(([at]) => run.writes[Number(at)] as EncodedWrite);
  return { invalid: those('invalid'), blocked: those('blocked'), clashing: those('clashing') };
}
