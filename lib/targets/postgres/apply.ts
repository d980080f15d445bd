import type { PoolClient } from 'pg';
import type { Rejection } from '../../changes/change.ts';
import { chunks } from '../../collections.ts';
import type { DriverError } from '../../databases/faults.ts';
import { arrayLiteral, quote } from '../../databases/postgres.ts';
import { type Run, runsByRound, runsInOrder } from '../runs.ts';
import type { Phase, Write } from '../target.ts';
import { type EncodedWrite, encodeWrites, isTooLong } from '../values.ts';
import { copyInto, STAGING, stage } from './copy.ts';
import { encoderFor } from './encode.ts';
import { judge } from './judge.ts';
import { isRowsFault, MISSING_ROW_STATE } from './rejections.ts';
import { statementsFor, type TableContext } from './statements.ts';

export interface WriteMode {
  mode: 'upsert' | 'copy' | 'load';
  onBatchFailure: 'isolate' | 'quarantine';
}

/** More runs than this cost less in the server's own loop than in a round trip each. */
const MOST_ROUND_TRIPS = 24;
const REWRITE_ROWS = 1024;

/** Tables whose last batch had rows that could not be predicted. Trying their next one whole would be wasted. */
const troubled = new Set<string>();

/** Writes one batch inside an open transaction. */
export class BatchWriter {
  /** One row can decide another's fate, so rows keep their order. */
  private readonly isOrdered: boolean;

  constructor(
    private readonly client: PoolClient,
    private readonly context: TableContext,
    private readonly settings: WriteMode,
  ) {
    const { table, key } = context;
    const coversKey = (columns: string[]) => key.every(({ name }) => columns.includes(name));
    this.isOrdered =
      table.hasTriggers ||
      table.references.includes(table.name) ||
      table.constraints.some(({ kind, columns }) => kind === 'x' || ('pu'.includes(kind) && !coversKey(columns)));
  }

  async apply(writes: Write[], phase: Phase): Promise<Map<number, Rejection>> {
    const { mode, onBatchFailure } = this.settings;
    const rejections = new Map<number, Rejection>();
    const note = (found: Map<number, Rejection>) => {
      for (const [index, rejection] of found) rejections.set(index, rejection);
      return found.size;
    };
    let rest = encodeWrites(writes, (name) => encoderFor(this.context.column(name).type), rejections);
    if (phase === 'incremental' && onBatchFailure === 'quarantine') {
      const failure = [...rejections.values()][0] ?? (await this.tryWhole(this.runsOf(rest), phase));
      if (!failure) return rejections;
      const message = `The batch failed as a whole: ${failure.message}`;
      const rejection: Rejection = { cause: 'batch', column: null, code: failure.code ?? null, message };
      return new Map(writes.map((_, index) => [index, rejection]));
    }
    if (mode === 'upsert' && note(await this.judgeSuspects(rest)))
      rest = rest.filter(({ index }) => !rejections.has(index));
    if (rest.length === 0) return rejections;

    const runs = this.runsOf(rest);
    const tableId = `${this.client.database} ${this.context.table.oid}`;
    const suitsWhole =
      runs.length <= MOST_ROUND_TRIPS && !runs.some((run) => run.writes.length > 1 && this.oneByOne(run));
    const triesWhole = suitsWhole && (mode === 'copy' || (mode === 'upsert' && !troubled.has(tableId)));
    if (triesWhole && !(await this.tryWhole(runs, phase))) return rejections;

    const isStaged = mode === 'load' || (mode === 'copy' && !triesWhole);
    const inPieces = !isStaged && (mode === 'copy' || this.context.legacy);
    let found = 0;
    for (const some of inPieces ? chunks(rest, REWRITE_ROWS).map((piece) => this.runsOf(piece)) : [runs]) {
      found += note(
        await judge(this.client, this.context, some, { oneByOne: (run) => this.oneByOne(run), staged: isStaged }),
      );
    }
    troubled[found > 0 ? 'add' : 'delete'](tableId);
    return rejections;
  }

  private runsOf(writes: EncodedWrite[]): Run[] {
    return this.isOrdered ? runsInOrder(writes) : runsByRound(writes);
  }

  /** Only INSERT takes its rows in the order given. */
  private oneByOne(run: Run): boolean {
    return this.isOrdered && !statementsFor(this.context, run)('').every((sql) => sql.startsWith('insert'));
  }

  /** Rows that look too long fail wherever they stand in the batch, so they can be judged apart from it. */
  private async judgeSuspects(writes: EncodedWrite[]): Promise<Map<number, Rejection>> {
    const suspects: EncodedWrite[] = [];
    let names: string[] = [];
    let limited: { at: number; column: ReturnType<TableContext['column']> }[] = [];
    for (const write of writes) {
      if (write.columns !== names) {
        names = write.columns;
        limited = names
          .map((name, at) => ({ at, column: this.context.column(name) }))
          .filter(({ column }) => column.type.length);
      }
      const inserts = write.op === 'upsert' || write.op === 'merge';
      if (inserts && limited.some(({ at, column }) => isTooLong(column, write.values[at]))) suspects.push(write);
    }
    if (suspects.length === 0) return new Map();
    await this.client.query('savepoint suspects');
    const found = await judge(this.client, this.context, runsInOrder(suspects), { oneByOne: () => true });
    await this.client.query('rollback to suspects; release suspects');
    return new Map([...found].filter(([, { cause }]) => cause === 'too-long'));
  }

  /** Answers the error if any row was refused, in which case nothing was written. */
  private async tryWhole(runs: Run[], phase: Phase): Promise<DriverError | undefined> {
    await this.client.query('savepoint whole');
    try {
      for (const run of runs) await this.writeRun(run, phase);
      return undefined;
    } catch (error) {
      if (!isRowsFault(error as DriverError)) throw error;
      await this.client.query('rollback to whole');
      return error as DriverError;
    }
  }

  private async writeRun(run: Run, phase: Phase): Promise<void> {
    const { client, context } = this;
    const copies = this.settings.mode === 'copy';
    const rows = run.writes.map(({ values }) => values);
    // A full sync's rows are new, and the primary key refuses the page if they are not.
    const isGuarded = context.table.primaryKey.join() === context.key.map(({ name }) => name).join();
    if (copies && phase === 'full' && isGuarded)
      return copyInto(client, `${context.table.sql} (${run.columns.map(quote)})`, rows);

    if (copies) await stage(client, run.columns.length, rows);
    const source = copies
      ? `select * from ${STAGING}`
      : `select ${run.columns.map((_, at) => `unnest($${at + 1}::text[]) as c${at}`)}`;
    const values = copies ? [] : run.columns.map((_, at) => arrayLiteral(rows.map((row) => row[at] ?? null)));
    for (const sql of statementsFor(context, run)(source)) {
      const { rows: missing } = await client.query(sql, values);
      if (missing.length > 0)
        throw Object.assign(new Error('a row to update is missing'), { code: MISSING_ROW_STATE, severity: 'ERROR' });
    }
    if (copies) await client.query(`drop table ${STAGING}`);
  }
}
