// MySQL's log leaves out what a foreign key cascades, so the writer does it again, starting from the parent's logged values.

import { groupBy, unique } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import type { CascadedRows } from '../../model/schema/structure.ts';
import type { Delta } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { Row, Touched } from '../related/reach.ts';
import { rowFrom, valuesIn } from '../related/reach.ts';
import type { Cascading, Pass } from '../related/scene.ts';
import { isEnforced } from '../related/scene.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowOf } from './effects.ts';
import { Follower, type Refusal } from './follower.ts';
import type { ChildLink, SourceLink } from './links.ts';
import { SourceLinks } from './links.ts';
import { PassedBy } from './passed-by.ts';
import { driftOfUnreached } from './unreached.ts';
import type { Reached } from './walk.ts';
import { differ, findLive } from './walk.ts';

export class Cascades implements Cascading {
  private readonly links: SourceLinks;
  private readonly follower: Follower;
  private readonly passedBy: PassedBy;
  /** Entries whose cascades have been written once. A second time, they are out of their place. */
  private readonly followed = new Set<Entry>();

  constructor(
    private readonly lane: Lane,
    tables: OpenTables,
    private readonly transaction: TargetTransaction,
    private readonly source: Source,
    /** The changes may be older than the rows that they meet. */
    private readonly isStale: boolean,
  ) {
    this.links = new SourceLinks(lane, tables);
    this.follower = new Follower(this.links, transaction, source);
    this.passedBy = new PassedBy(lane, this.links, transaction, this.follower, isStale);
  }

  startsAt = (mapper: Mapper) => this.links.to(mapper).length > 0;
  isAhead = () => this.follower.ahead.size > 0 || (this.isStale && readsLog(this.lane.task.definition));
  noteAhead: Cascading['noteAhead'] = ({ planned }) => void this.follower.ahead.add(planned.id);
  mayPassDelete = (written: Mapper, deleted: Mapper) => this.links.mayPassDelete(written, deleted);
  bringUpToDate: Cascading['bringUpToDate'] = (entries, work) => this.passedBy.bringUpToDate(entries, work);
  bringRefusedUpToDate = (entries: Entry[]) => this.passedBy.bringRefusedUpToDate(entries);

  async deltas(entries: Entry[] = []): Promise<Delta[]> {
    const { lane, transaction, follower } = this;
    return [...(await driftOfUnreached(lane, transaction, follower.acted, entries)), ...(await follower.deltas())];
  }

  rekeys({ mapper, given, change }: Entry): boolean {
    const referred = this.links.referred(mapper);
    if (referred.length === 0 || change.op === 'delete' || given.op !== 'update' || !given.before) return false;
    return differ(rowOf(mapper, given.before, referred), rowOf(mapper, given, referred), referred);
  }

  /** The target's row gives what a change lacks: a filter leaves a delete only its key, and a dirty row has no old values. */
  private async touchedBy({ ledger }: Pass, entries: Entry[]): Promise<Touched[]> {
    const { mapper } = entries[0] as Entry;
    const columns = unique([...mapper.table.keyColumns, ...this.links.referred(mapper)]);
    const touched = entries.map((entry) => {
      const given = entry.given as RowChange;
      const key = rowFrom(mapper.table.keyColumns, ledger.originOf(entry)?.keyValues ?? entry.keyValues ?? []);
      if (entry.change.op === 'delete') return { row: { ...rowOf(mapper, given, columns), ...key } };
      const row = { ...key, ...(given.before && rowOf(mapper, given.before, columns)) };
      return { row, after: { ...row, ...rowOf(mapper, given, columns) } };
    });
    const partial = touched.filter(({ row }) => columns.some((name) => !(name in row)));
    const keys = partial.map(({ row }) => valuesIn(row, mapper.keyColumns));
    const found = await findLive(this.transaction, mapper, mapper.keyColumns, keys, columns);
    for (const [at, one] of partial.entries()) one.row = { ...found[at]?.[0], ...one.row };
    return touched;
  }

  async around(pass: Pass, all: Entry[], perform: () => Promise<void>): Promise<void> {
    const entries = all.filter(
      ({ given, movesTo, keyValues }) => keyValues && !movesTo && !(given as RowChange).skipsActions,
    );
    const [first] = entries;
    if (!first) return perform();
    const { mapper } = first;
    const below = this.links.below(mapper);
    const committedAt = first.given.transaction?.committedAt ?? 0;
    const isDoubted = ({ doubtedUntil = 0 }: ChildLink) => committedAt < doubtedUntil;
    const isLive = (link: ChildLink) => !link.isDropped || isDoubted(link);
    const asksSource =
      this.isStale ||
      this.follower.ahead.size + pass.ledger.rejections.size > 0 ||
      entries.some((entry) => this.followed.has(entry)) ||
      this.lane.tables.some(({ record }) => record.counters.dirty > 0) ||
      below.some((link) => isDoubted(link) || hasFilter(link.parent.planned) || hasFilter(link.child.planned));
    for (const entry of entries) this.followed.add(entry);
    const isLeftToTarget = isEnforced(pass) && !mapper.marksDeletes && !asksSource;
    if (below.filter(isLive).every(({ isMirrored }) => isMirrored && isLeftToTarget)) return perform();

    const [links, effects, touched] = [this.links.to(mapper), [] as Reached[], [] as Touched[]];
    for (const alike of groupBy(entries, (entry) =>
      below.map((link) => this.isInSnapshot(link, entry)).join(),
    ).values()) {
      const follows = (link: ChildLink) => isLive(link) && !this.isInSnapshot(link, alike[0] as Entry);
      const own = await this.touchedBy(pass, alike);
      effects.push(
        ...(await this.follower.effectsOf(this.follower.walker(follows), { links, touched: own }, asksSource)),
      );
      touched.push(own[0] as Touched);
    }
    const isDelete = first.change.op === 'delete';
    if (!isDelete) await perform();
    let refusals: Refusal[] = [];
    const follow = async () => {
      refusals = await this.follower.write(isDelete ? effects.toReversed() : effects);
      if (asksSource) refusals.push(...(await this.follower.bringArrivals(links, touched[0] as Touched)));
      return true;
    };
    // A row as the source has it now may refer to a parent that the log has yet to bring.
    const isUnchecked =
      asksSource &&
      isEnforced(pass) &&
      pass.mayUncheck &&
      !pass.firesTriggers &&
      below.every(({ isMirrored }) => isMirrored);
    await (isUnchecked ? this.transaction.attempt('off', follow) : follow());
    if (isDelete) await perform();
    // A dirty parent's retry cascades again.
    const isRetried = entries.some((entry) => pass.ledger.rejections.has(entry));
    this.follower.noteFailures(refusals.filter(({ rejection }) => !isRetried || rejection.cause !== 'foreign-key'));
  }

  /** A table without a key was copied at one moment, and takes only the cascades that came after it. */
  private isInSnapshot({ child }: ChildLink, { given: { transaction } }: Entry): boolean {
    const mark = tableIn(this.lane, child.planned.id)?.record.snapshot;
    return Boolean(mark && transaction && this.source.snapshotSaw?.(mark, transaction));
  }

  async followOutside(child: Mapper, key: string, rows: CascadedRows[]): Promise<void> {
    const columns = (rows[0] as CascadedRows).from.shape.columns.map(child.nameOf);
    const links = [this.links.fromOutside(child, key, columns)];
    const touched = rows.map(({ from, to }) => ({
      row: rowOf(child, from, columns),
      after: to && rowOf(child, to, columns),
    }));
    const walker = this.follower.walker(() => true);
    const effects = await this.follower.effectsOf(walker, { links, touched }, true);
    const refusals = await this.follower.write(touched[0]?.after ? effects : effects.toReversed());
    for (const one of touched) refusals.push(...(await this.follower.bringArrivals(links, one)));
    this.follower.noteFailures(refusals);
  }

  async settleOrphansOf(mapper: Mapper): Promise<void> {
    const walker = this.follower.walker(({ isDropped }) => !isDropped);
    const effects = await this.follower.effectsOf(
      walker,
      { links: this.links.to(mapper), touched: [], hasGaps: true },
      true,
    );
    this.follower.noteFailures(await this.follower.write(effects.toReversed()));
  }

  /** Removes those of the rows that refer to nothing by some link and that the source has lost. */
  async removeLost(mapper: Mapper, keys: Value[][]): Promise<void> {
    const links = this.links.from(mapper);
    const [link] = links;
    if (!link) return;
    const { keyColumns } = mapper;
    const columns = unique([
      ...mapper.table.keyColumns,
      ...this.links.referred(mapper),
      ...links.flatMap((one) => one.columns),
    ]);
    const own = keys.map((key) => key.slice(-keyColumns.length));
    const isStandIn =
      (row: Row) =>
      ({ columns, parentColumns }: SourceLink) =>
        valuesIn(row, columns).includes(null) || valuesIn(row, columns).join() === valuesIn(row, parentColumns).join();
    const rows = (await findLive(this.transaction, mapper, keyColumns, own, columns))
      .flat()
      .filter((row) => links.some(isStandIn(row)));
    const images = rows.length > 0 ? await this.follower.atSource(mapper, rows) : [];
    const touched = rows.filter((_, at) => !images[at]).map((row) => ({ row }));
    const below = await this.follower.effectsOf(
      this.follower.walker(({ isDropped }) => !isDropped),
      { links: this.links.to(mapper), touched },
      true,
    );
    this.follower.noteFailures(await this.follower.write([...below.toReversed(), { link, rows: touched }]));
  }
}
