// Sends rows in as few statements as it can, and finds those that the server refuses by trying them alone.
// A refused statement undoes only itself, so no savepoints are needed.
import { chunksByWeight, unique } from '../../../general/collections.ts';
import type { DirtyCause, Rejection } from '../../../model/values/rejection.ts';
import type { Write } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { checksOf, type MysqlCheck } from '../checks.ts';
import { execute, type MysqlClient } from '../pool.ts';
import type { TableContext } from './context.ts';
import { beyondColumnLimits, Predictor, repeatsAmong } from './predict.ts';
import { assertRefusal, isAboutData, rejectionFor, SEVERAL_ROWS } from './rejections.ts';
import type { Statement } from './statements.ts';

/** In characters; well under the smallest common max_allowed_packet. */
export const STATEMENT_SIZE = 500_000;
/** Fewer rows cost less to narrow down than to ask about. */
const FEWEST_PREDICTED = 50;
const OWN_FAULTS: DirtyCause[] = ['too-long', 'out-of-range', 'not-null', 'check'];

/** By table: the causes for which its last statements were refused. Those are worth a prediction for its next ones. */
const troubled = new Map<string | undefined, Set<DirtyCause>>();

/** Where a refusal may be due to the form of the statement, it has the row written in another way. */
type SecondTry = (write: EncodedWrite, refusal: Rejection) => Promise<void> | undefined;

export function sizeOf({ values }: EncodedWrite): number {
  let size = 0;
  for (const value of values) size += (value?.length ?? 4) + 1;
  return size;
}

/** Sends statements for rows. */
export interface Sender {
  /** For statements that take any number of rows. */
  insert(writes: EncodedWrite[], statement: Statement, secondTry?: SecondTry): Promise<void>;
  /** For as many rows as one statement takes. */
  narrowDown(writes: EncodedWrite[], statement: Statement): Promise<void>;
}

export class Trials implements Sender {
  private checks: Promise<MysqlCheck[]> | undefined;

  constructor(
    private readonly client: MysqlClient,
    private readonly context: TableContext,
    private readonly given: Write[],
    private readonly rejections: Map<number, Rejection>,
  ) {}

  /** Rows that are likely to fail go alone, so that no statement of good rows is undone. */
  async insert(writes: EncodedWrite[], statement: Statement, secondTry?: SecondTry): Promise<void> {
    for (const chunk of chunksByWeight(writes, STATEMENT_SIZE, sizeOf)) {
      if (chunk.length < FEWEST_PREDICTED) await this.narrowDown(chunk, statement, secondTry);
      else await this.insertChunk(chunk, statement, secondTry);
    }
  }

  private async insertChunk(chunk: EncodedWrite[], statement: Statement, secondTry?: SecondTry): Promise<void> {
    const { context, rejections } = this;
    const { identity } = context.table;
    const [known, wasTroubled] = [rejections.size, troubled.has(identity)];
    const suspects = await this.suspectsAmong(chunk, statement);
    const some = rejections.size > known ? chunk.filter(({ index }) => !rejections.has(index)) : chunk;
    if (some.length === 0) return;
    const repeats = repeatsAmong(context, some);
    if (!wasTroubled && suspects.size + repeats.size === 0) {
      const refusal = await this.refusalOf(some, statement);
      if (!refusal) return;
      troubled.set(identity, new Set([refusal.code === String(SEVERAL_ROWS) ? 'unique' : refusal.cause]));
      return this.insertChunk(some, statement, secondTry);
    }
    const isWritten = suspects.size === 0 && (await this.wholeBut(repeats, some, statement, secondTry));
    if (!isWritten) await this.apart(new Set([...suspects, ...repeats]), some, statement, secondTry);
    const unforeseen = isWritten ? chunk.filter((write) => !repeats.has(write)) : chunk;
    const refused = rejections.size > known ? unforeseen.filter(({ index }) => rejections.has(index)) : [];
    if (refused.length > 0)
      troubled.set(identity, new Set(refused.map(({ index }) => (rejections.get(index) as Rejection).cause)));
  }

  /** Once the rows that they repeat are written, `repeats` fail as they would have in their turn. */
  private async wholeBut(
    repeats: Set<EncodedWrite>,
    writes: EncodedWrite[],
    statement: Statement,
    secondTry?: SecondTry,
  ): Promise<boolean> {
    if (repeats.size === 0 || this.context.table.triggers.length > 0) return false;
    if (
      await this.refusalOf(
        writes.filter((write) => !repeats.has(write)),
        statement,
      )
    )
      return false;
    for (const write of repeats) await this.narrowDown([write], statement, secondTry);
    return true;
  }

  private async apart(
    suspects: Set<EncodedWrite>,
    writes: EncodedWrite[],
    statement: Statement,
    secondTry?: SecondTry,
  ): Promise<void> {
    if (suspects.size === 0) return this.narrowDown(writes, statement, secondTry);
    const isInnocent = (write: EncodedWrite) => !suspects.has(write);
    const ordered = this.context.isOrdered ? writes : [...writes.filter(isInnocent), ...suspects];
    for (let start = 0, end = 1; start < ordered.length; start = end++) {
      if (isInnocent(ordered[start] as EncodedWrite))
        while (end < ordered.length && isInnocent(ordered[end] as EncodedWrite)) end++;
      await this.narrowDown(ordered.slice(start, end), statement, secondTry);
    }
  }

  private async suspectsAmong(writes: EncodedWrite[], statement: Statement): Promise<Set<EncodedWrite>> {
    const { client, context, rejections } = this;
    const { identity, triggers, columns } = context.table;
    const causes = troubled.get(identity);
    troubled.delete(identity);
    const predictor = new Predictor(client, context, writes);
    const invalid = unique([
      ...beyondColumnLimits(context, writes, this.given),
      ...(causes?.has('check') ? await predictor.failingChecks(await this.knownChecks()) : []),
    ]);
    const isWhole = columns.every(({ name, computed }) => computed || writes[0]?.columns.includes(name));
    if (context.isOrdered && isWhole && triggers.length === 0) await this.rehearse(invalid, statement);
    const suspects = [
      ...invalid,
      ...(causes?.has('foreign-key') ? await predictor.orphans() : []),
      ...(causes?.has('unique') ? await predictor.clashing() : []),
    ];
    return new Set(suspects.filter(({ index }) => !rejections.has(index)));
  }

  /** A row that fails on its own values does so in any place, so it need not cut the statement of the others in two. */
  private async rehearse(writes: EncodedWrite[], statement: Statement): Promise<void> {
    if (writes.length === 0) return;
    await execute(this.client, 'savepoint rehearsal');
    for (const write of writes) {
      const refusal = await this.refusalOf([write], statement);
      if (refusal && OWN_FAULTS.includes(refusal.cause)) this.rejections.set(write.index, refusal);
    }
    await execute(this.client, 'rollback to savepoint rehearsal');
  }

  private knownChecks(): Promise<MysqlCheck[]> {
    this.checks ??= checksOf(this.client, this.context.table);
    return this.checks;
  }

  /** Takes shorter strides after a failure and longer ones after a success. */
  async narrowDown(writes: EncodedWrite[], statement: Statement, secondTry?: SecondTry): Promise<void> {
    let stride = writes.length;
    for (let at = 0; at < writes.length; ) {
      const some = writes.slice(at, at + stride);
      const rejection = await this.refusalOf(some, statement);
      if (!rejection) [at, stride] = [at + some.length, Math.max(stride * 2, 16)];
      else if (some.length > 1) {
        const named = Number(rejection.message.match(/ at row (\d+)$/)?.[1] ?? 0);
        stride = named > 0 && named <= some.length ? Math.max(1, named - 1) : Math.ceil(some.length / 4);
      } else {
        const write = some[0] as EncodedWrite;
        await (secondTry?.(write, rejection) ?? this.rejections.set(write.index, rejection));
        [at, stride] = [at + 1, 16];
      }
    }
  }

  /** Throws what is no row's fault. */
  private async refusalOf(writes: EncodedWrite[], statement: Statement): Promise<Rejection | undefined> {
    const { client, context } = this;
    const error = await execute(client, statement(writes)).then(
      () => undefined,
      (failure: DriverError) => failure,
    );
    if (!error) return undefined;
    await assertRefusal(client, error);
    // What fails with no row to write is the statement's fault.
    if (!isAboutData(error))
      await execute(client, statement([])).catch((again) => isAboutData(again) || Promise.reject(again));
    const rejection = rejectionFor(context.table, error);
    if (rejection.cause !== 'check' || rejection.column) return rejection;
    return rejectionFor(context.table, error, await this.knownChecks());
  }
}
