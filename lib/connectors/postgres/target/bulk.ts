// Writes COPY's lines unread. Small sets of many tables share a statement, and a large one takes several.

import type { PoolClient } from 'pg';
import { chunksByWeight, groupBy, sum } from '../../../general/collections.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import type { BulkWrite } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { readsSameText } from '../encode.ts';
import { mayBeRowsFault } from '../errors.ts';
import { quote, select } from '../pool.ts';
import { copyLines, inPieces } from './copy.ts';
import { ANY_PLAN } from './plans.ts';
import type { TableContext } from './statements.ts';
import { accessByKey, canConflict, statementsFor } from './statements.ts';
import { textArrays } from './text-arrays.ts';

/** A statement is encoded while the server runs the one before. */
const STATEMENT_BYTES = 1_000_000;
/** Counts toward a statement's size, which keeps its parameters far below the protocol's 65,535. */
const COLUMN_BYTES = 500;
/** Fewer bytes do not pay for COPY's round trips. */
const LEAST_COPIED_BYTES = 64_000;

type Piece = Omit<BulkWrite, 'table' | 'count'> & { context: TableContext };

function takesUnread({ context, columns, rows: { types } }: Piece): boolean {
  const { table, key, isBag, asReplica } = context;
  // Nothing would judge deferrable constraints, and the rows are not read, so nobody could ask for their clashes.
  if (table.hasRules || table.hasRowSecurity || (asReplica && table.defersClashes)) return false;
  return (
    (isBag || canConflict(context)) &&
    columns.every((name, at) => {
      const [column, from] = [context.column(name), types[at] as ColumnType];
      // Padding would make one key of two.
      return readsSameText(column.type, from) && (!key.includes(column) || column.type.variant === from.variant);
    })
  );
}

function statementOf(pieces: Piece[]): { text: string; values: Buffer[] } {
  const [steps, counts, values]: [string[], string[], Buffer[]] = [[], ['0'], []];
  for (const { context, op, columns, rows } of pieces) {
    const fields = columns.map((_, at) => `unnest($${values.length + at + 1}::text[]) as c${at}`);
    values.push(...textArrays(rows.data, columns.length));
    const statements = statementsFor(context, { op: op === 'patch' ? 'mark' : op, columns })(`select ${fields}`);
    if (op === 'patch' && statements.length > 0) counts.push(`(select count(*) from s${steps.length})`);
    for (const sql of statements) steps.push(`s${steps.length} as (${sql}${op === 'patch' ? ' returning 1' : ''})`);
  }
  return { text: `${steps.length > 0 ? `with ${steps}` : ''} select ${counts.join(' + ')}`, values };
}

async function byStatements(client: PoolClient, pieces: Piece[]): Promise<number> {
  let [patched, running] = [0, Promise.resolve()];
  for (const some of chunksByWeight(
    pieces,
    STATEMENT_BYTES,
    ({ rows, columns }) => rows.data.length + COLUMN_BYTES * columns.length,
  )) {
    const { text, values } = statementOf(some);
    await running;
    running = select(client, text, values).then((rows) => {
      patched += Number(rows[0]?.[0]);
    });
  }
  await running;
  return patched;
}

async function writeStage(client: PoolClient, pieces: Piece[]): Promise<number> {
  const isCopied = ({ op, rows, context }: Piece) =>
    op === 'insert' && context.takesCopy && rows.data.length >= LEAST_COPIED_BYTES;
  for (const { context, columns, rows } of pieces.filter(isCopied))
    await copyLines(client, `${context.table.sql} (${columns.map(quote)})`, rows.data);
  const cut = pieces
    .filter((piece) => !isCopied(piece))
    .flatMap((piece) =>
      inPieces(piece.rows.data, STATEMENT_BYTES).map((data) => ({ ...piece, rows: { ...piece.rows, data } })),
    );
  let patched = 0;
  for (const [{ enter, leave }, some] of groupBy(cut, ({ context, op }) =>
    op === 'insert' ? ANY_PLAN : accessByKey(context).plan,
  )) {
    if (enter) await client.query(enter);
    patched += await byStatements(client, some);
    if (leave) await client.query(leave);
  }
  return patched;
}

/** See `TargetTransaction.writeBulk`. */
export async function writeBulk(client: PoolClient, stages: (BulkWrite & Piece)[][]): Promise<boolean> {
  if (!stages.flat().every(takesUnread)) return false;
  try {
    for (const writes of stages) {
      const wanted = sum(writes.map(({ op, count }) => (op === 'patch' ? count : 0)));
      if ((await writeStage(client, writes)) !== wanted) return false;
    }
    return true;
  } catch (error) {
    if (mayBeRowsFault(error as DriverError)) return false;
    throw error;
  }
}
