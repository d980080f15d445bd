import type { PoolClient } from 'pg';
import { chunks } from '../../../general/collections.ts';
import { hasDate, isZeroDate } from '../../../model/values/moments.ts';
import type { DirtyCause, Rejection } from '../../../model/values/rejection.ts';
import type { Phase, Write } from '../../../ports/target.ts';
import { onlyEndCounts, refersToItself, runsOfLastStates } from '../../sql/last-states.ts';
import { overtakenAmong, writeLatestFirst } from '../../sql/overtaken.ts';
import { type Run, runsByRound, runsInOrder } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { encodeWrites } from '../../sql/writes.ts';
import { encoderFor } from '../encode.ts';
import { isAboutData } from '../errors.ts';
import { confirmRowsFault, nameUnreadable } from './blame.ts';
import { judge } from './judge.ts';
import { againstConstraints, beyondColumnLimits, outOfTurn, type Prediction } from './predict.ts';
import { isResetByUpsert, statementsFor, type TableContext } from './statements.ts';
import { idOf, tryByCopy, tryWhole } from './whole.ts';

export interface WriteMode {
  mode: 'upsert' | 'copy' | 'load';
  onBatchFailure: 'isolate' | 'quarantine';
}

/** More runs than this cost less in the server's own loop than in a round trip each. */
const MOST_ROUND_TRIPS = 24;
const MOST_BRANCHES = 100;
const REWRITE_ROWS = 1024;
const OWN_FAULTS: DirtyCause[] = ['too-long', 'not-null', 'check'];

/** Tables whose last batch broke a constraint. Their next one is worth a prediction before it is tried whole. */
const troubled = new Set<string>();

/** The server's loop has a branch for each list of columns, and tries them in turn. */
function byFewShapes(runs: Run[]): Run[][] {
  const shapes = new Set<string[]>();
  const groups: Run[][] = [[]];
  for (const run of runs) {
    if (shapes.add(run.columns).size > MOST_BRANCHES) {
      shapes.clear();
      groups.push([]);
    }
    groups.at(-1)?.push(run);
  }
  return groups;
}

/** Writes one batch inside an open transaction. */
/** No row has a zero date. Rejecting its removal would leave a dirty row behind once the source has mended the date. */
const removesNothing = ({ column }: TableContext, { op, columns, values }: EncodedWrite) =>
  (op === 'delete' || op === 'mark') &&
  columns.some((name, at) => isZeroDate(values[at] ?? '') && hasDate(column(name).type));

export class BatchWriter {
  private readonly rejections = new Map<number, Rejection>();

  constructor(
    private readonly client: PoolClient,
    private readonly context: TableContext,
    private readonly settings: WriteMode,
  ) {}

  async apply(writes: Write[], phase: Phase, way?: 'at-once' | 'singly'): Promise<Map<number, Rejection>> {
    const { mode, onBatchFailure } = this.settings;
    const { client, context, rejections } = this;
    const encodable = encodeWrites(writes, (name) => encoderFor(context.column(name).type), rejections);
    const encoded = context.sourceKeys
      .writable(encodable, writes, rejections)
      .filter((one) => !removesNothing(context, one));
    if (way === 'at-once' && (await this.lastStates(encoded, phase))) return rejections;
    if (phase === 'incremental' && onBatchFailure === 'quarantine') return this.allOrNothing(writes, encoded);
    if (encoded.length === 0) return this.rejections;
    const write = (some: EncodedWrite[]) => {
      if (way === 'singly') return this.judge(this.runsOf(some), { suspects: new Set(some) });
      if (mode === 'load') return this.judge(this.runsOf(some), { staged: true });
      return mode === 'copy' ? this.copy(some, phase) : this.upsert(some);
    };
    await (this.context.isOrdered ? write(encoded) : writeLatestFirst(encoded, rejections, write));
    if (rejections.size === 0) return rejections;
    await confirmRowsFault(client, context, encoded, rejections);
    await nameUnreadable(client, context, encoded, rejections);
    return rejections;
  }

  /** Writes each key's last state, in sets. Answers false, with nothing written, where the writes must go in turn. */
  private async lastStates(writes: EncodedWrite[], phase: Phase): Promise<boolean> {
    const { client, context, settings } = this;
    const isQuarantined = phase === 'incremental' && settings.onBatchFailure === 'quarantine';
    if (!onlyEndCounts(context, writes) || writes.length === 0) return false;
    if (isQuarantined && this.rejections.size > 0) return false;
    const runs = runsOfLastStates(writes, (name) => isResetByUpsert(context, name));
    // The ordinary way sends such a run whole too, and first takes out the rows that are likely to fail.
    const isAsGiven = runs.length === 1 && runs[0]?.writes.length === writes.length && !this.oneByOne(runs[0]);
    if (isAsGiven && !this.refersToItself) return false;
    const failure = await (settings.mode === 'upsert'
      ? tryWhole(client, context, runs)
      : tryByCopy(client, context, runs));
    return failure === undefined;
  }

  private async allOrNothing(writes: Write[], encoded: EncodedWrite[]): Promise<Map<number, Rejection>> {
    const [unencodable] = this.rejections.values();
    const failure = unencodable ?? (await tryByCopy(this.client, this.context, this.runsOf(encoded)));
    if (!failure) return this.rejections;
    if (failure.code && !isAboutData(failure.code)) {
      await this.client.query('savepoint doubting');
      await this.judgeInPieces(encoded);
      await confirmRowsFault(this.client, this.context, encoded, this.rejections);
      await this.client.query('rollback to doubting; release doubting');
    }
    const message = `The batch failed as a whole: ${failure.message}`;
    return new Map(
      writes.map((_, index) => [index, { cause: 'batch', column: null, code: failure.code ?? null, message }]),
    );
  }

  private async copy(writes: EncodedWrite[], phase: Phase): Promise<void> {
    const runs = this.runsOf(writes);
    const areNew = phase === 'full';
    if (!areNew && !this.suitsWhole(runs)) await this.judge(runs, { staged: true });
    else if (await tryByCopy(this.client, this.context, runs, { areNew })) await this.judgeInPieces(writes);
  }

  private async upsert(writes: EncodedWrite[]): Promise<void> {
    const { client, context } = this;
    const tableId = idOf(client, context);
    let rest = await this.withoutInvalid(writes, beyondColumnLimits(context, writes));
    const wasTroubled = troubled.delete(tableId);
    if (!wasTroubled && (await this.latestWhole(rest))) return;
    let runs = this.runsOf(rest);
    if (rest.length === 0 || (!wasTroubled && (await this.wholeBut(runs, [])))) return;

    const known = this.rejections.size;
    const { invalid, blocked, clashing } = await this.predict(runs);
    rest = await this.withoutInvalid(rest, invalid);
    runs = invalid.length > 0 ? this.runsOf(rest) : runs;
    const isForeseen = this.rejections.size > known || blocked.length > 0;
    if (isForeseen) troubled.add(tableId);
    const suspects = new Set([...clashing, ...runs.flatMap((run) => [...outOfTurn(context, run, blocked)])]);
    const isExplained = clashing.length === 0 && (isForeseen || (wasTroubled && suspects.size > 0));
    if (rest.length === 0 || (isExplained && (await this.wholeBut(runs, blocked)))) return;
    await (context.legacy ? this.judgeInPieces(rest) : this.judge(runs, { suspects }));
    if (this.rejections.size > known) troubled.add(tableId);
  }

  /**
   * Under unique indexes, a write can be left out if its key's last one has the same unique values and nothing is then
   * refused. Answers false, with nothing written, otherwise.
   */
  private async latestWhole(writes: EncodedWrite[]): Promise<boolean> {
    const { isOrdered, hasSideEffects, table, sourceKeys } = this.context;
    const indexes = table.constraints.filter(({ kind }) => 'pux'.includes(kind));
    if (!isOrdered || hasSideEffects || this.refersToItself || sourceKeys.matchedExactly.size > 0) return false;
    if (indexes.some(({ expression }) => expression)) return false;
    const overtaken = overtakenAmong(
      writes,
      indexes.flatMap(({ columns }) => columns),
    );
    return overtaken.size > 0 && this.wholeBut(this.runsOf(writes.filter((one) => !overtaken.has(one))), []);
  }

  /**
   * Writes at once all but the rows that a unique index is bound to refuse, and has those judged afterwards. Answers
   * false, with nothing written, if it cannot.
   */
  private async wholeBut(runs: Run[], blocked: EncodedWrite[]): Promise<boolean> {
    const { client, context } = this;
    // Another run, or a trigger, could free the value before the row's turn.
    const alone = runs.length === 1 && !context.hasSideEffects ? runs[0] : undefined;
    if (!this.suitsWhole(runs) || (!alone && blocked.length > 0)) return false;
    const late = alone ? outOfTurn(context, alone, blocked) : new Set<EncodedWrite>();
    const early = alone && late.size > 0 ? [{ ...alone, writes: alone.writes.filter((one) => !late.has(one)) }] : runs;
    if (await tryWhole(client, context, early)) return false;
    if (late.size > 0) await this.judge(runsInOrder([...late]), { suspects: late });
    return true;
  }

  private get refersToItself(): boolean {
    return !this.context.asReplica && refersToItself(this.context.table);
  }

  private runsOf(writes: EncodedWrite[]): Run[] {
    return this.context.isOrdered ? runsInOrder(writes) : runsByRound(writes);
  }

  /** Only INSERT takes its rows in the order given. */
  private readonly oneByOne = (run: Run): boolean =>
    this.context.isOrdered && !statementsFor(this.context, run)('').every((sql) => sql.startsWith('insert'));

  private suitsWhole(runs: Run[]): boolean {
    return runs.length <= MOST_ROUND_TRIPS && !runs.some((run) => run.writes.length > 1 && this.oneByOne(run));
  }

  private async predict(runs: Run[]): Promise<Prediction> {
    const predictions: Prediction[] = [];
    if (runs.length <= MOST_ROUND_TRIPS && !this.context.legacy) {
      for (const run of runs) predictions.push(await againstConstraints(this.client, this.context, run));
    }
    return {
      invalid: predictions.flatMap(({ invalid }) => invalid),
      blocked: predictions.flatMap(({ blocked }) => blocked),
      clashing: predictions.flatMap(({ clashing }) => clashing),
    };
  }

  /** Has the suspects judged apart from the batch. */
  private async withoutInvalid(writes: EncodedWrite[], suspects: EncodedWrite[]): Promise<EncodedWrite[]> {
    const isWholeRow = ({ op, columns }: EncodedWrite) =>
      op === 'upsert' || columns.length === this.context.table.columns.length;
    const apart = this.context.hasSideEffects ? [] : suspects.filter(isWholeRow);
    if (apart.length === 0) return writes;
    for (const runs of byFewShapes(runsInOrder(apart))) {
      const verdicts = await judge(this.client, this.context, runs, { oneByOne: () => true, isRehearsal: true });
      for (const [index, rejection] of verdicts)
        if (OWN_FAULTS.includes(rejection.cause)) this.rejections.set(index, rejection);
    }
    return writes.filter(({ index }) => !this.rejections.has(index));
  }

  private async judge(runs: Run[], options: { staged?: boolean; suspects?: Set<EncodedWrite> } = {}): Promise<void> {
    for (const some of byFewShapes(runs)) {
      const verdicts = await judge(this.client, this.context, some, { ...options, oneByOne: this.oneByOne });
      for (const [index, rejection] of verdicts) this.rejections.set(index, rejection);
    }
  }

  private async judgeInPieces(writes: EncodedWrite[]): Promise<void> {
    for (const piece of chunks(writes, REWRITE_ROWS)) await this.judge(this.runsOf(piece));
  }
}
