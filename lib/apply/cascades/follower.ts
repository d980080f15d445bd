import { hasFilter } from '../../model/definition/table-entry.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { drifted } from '../../model/state/gaps.ts';
import type { Image } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Source } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import type { Row, Touched } from '../related/reach.ts';
import { rowFrom, valuesIn } from '../related/reach.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowOf, writeImages, writeReached } from './effects.ts';
import type { ChildLink } from './links.ts';
import { isInKey, type SourceLinks } from './links.ts';
import type { Level, Reached, Walker } from './walk.ts';
import { differ, walk } from './walk.ts';

export interface Refusal {
  link: ChildLink;
  rejection: Rejection;
}

export class Follower {
  /** By table: why a cascade could not be written to it. */
  private readonly failures = new Map<string, string>();
  /** The tables that have been given rows as the source has them now. */
  readonly ahead = new Set<string>();
  readonly acted = new Set<ChildLink>();

  constructor(
    private readonly links: SourceLinks,
    private readonly transaction: TargetTransaction,
    private readonly source: Source,
  ) {}

  async deltas(): Promise<Delta[]> {
    const mark = this.ahead.size > 0 ? await this.source.capture([]) : undefined;
    return [
      ...[...this.failures].map(([table, message]) => ({ ...drifted(message), table })),
      ...(mark ? [...this.ahead].map((table) => ({ type: 'read-source' as const, table, mark })) : []),
    ];
  }

  atSource({ planned, keyColumns }: Mapper, rows: Row[]): Promise<(Image | undefined)[]> {
    const keys = rows.map((row) => valuesIn(row, keyColumns));
    return this.source.readRows(planned, keyColumns, keys);
  }

  /** What the source has now decides. A row that it lacks under its key may have moved with its parent. */
  private async asSourceHas(walker: Walker, { link, rows }: Reached): Promise<Reached[]> {
    const { child } = link;
    if (link.rows !== child.table) return [{ link, rows }];
    const images = await this.atSource(
      child,
      rows.map(({ row }) => row),
    );
    const [settled, lost]: [Touched[], Touched[]] = [[], []];
    for (const [at, one] of rows.entries()) {
      const { row } = one;
      const image = images[at];
      const present = image && { ...row, ...rowOf(child, image, link.columns) };
      const isLost = !present && one.after !== undefined && !isInKey(link);
      if (isLost || (present && (!one.after || differ(present, one.after, link.columns))))
        this.ahead.add(child.planned.id);
      if (isLost) lost.push({ row });
      else if (!present) settled.push(one);
      else if (!isInKey(link)) settled.push({ row, after: present });
    }
    const below =
      lost.length > 0 ? await this.effectsOf(walker, { links: this.links.to(child), touched: lost }, true) : [];
    return [{ link, rows: [...settled, ...lost] }, ...below];
  }

  async effectsOf(walker: Walker, level: Level, asksSource: boolean): Promise<Reached[]> {
    const reached = await walk(walker, level);
    if (!asksSource) return reached;
    const effects: Reached[] = [];
    for (const one of reached) effects.push(...(await this.asSourceHas(walker, one)));
    return effects;
  }

  /** A child that moves with its parent may have crossed a full sync's cursor, entered a filter, or be dirty under its old key. */
  async bringArrivals(links: ChildLink[], { row, after }: Touched, seen: ChildLink[] = []): Promise<Refusal[]> {
    const refusals: Refusal[] = [];
    for (const link of links) {
      const { child, columns, parentColumns } = link;
      const moves = after && link.onUpdate === 'cascade' && differ(row, after, parentColumns);
      const mayArrive = link.rows === child.table && (isInKey(link) || hasFilter(child.planned));
      if (!moves || !mayArrive || seen.includes(link)) continue;
      const images = (await this.source.readReferring?.(child.planned, columns, valuesIn(after, parentColumns))) ?? [];
      if (images.length > 0) this.ahead.add(child.planned.id);
      for (const rejection of await writeImages(this.transaction, link, images)) refusals.push({ link, rejection });
      // A row that was copied after this change has moved with it all the same, and no later change would take it back.
      const walker = { ...this.walker(({ isDropped }) => !isDropped), reachesAll: true };
      const strays = await this.effectsOf(walker, { links: [link], touched: [{ row: after }] }, true);
      if (strays.length > 0) this.ahead.add(child.planned.id);
      refusals.push(...(await this.write(strays.toReversed())));
      const old = rowFrom(columns, valuesIn(row, parentColumns));
      for (const image of this.links.to(child).length > 0 ? images : []) {
        const arrived = rowOf(child, image, this.links.referred(child));
        refusals.push(
          ...(await this.bringArrivals(this.links.to(child), { row: { ...arrived, ...old }, after: arrived }, [
            ...seen,
            link,
          ])),
        );
      }
    }
    return refusals;
  }

  async write(effects: Reached[]): Promise<Refusal[]> {
    const refusals: Refusal[] = [];
    for (const reached of effects)
      for (const rejection of await writeReached(this.transaction, reached))
        refusals.push({ link: reached.link, rejection });
    return refusals;
  }

  noteFailures(refusals: Refusal[]): void {
    for (const { link, rejection } of refusals) {
      const why = `The target refused a change that the source's foreign key ${link.name} cascaded (${rejection.cause})`;
      this.failures.set(link.child.planned.id, why);
    }
  }

  walker(follows: Walker['follows']): Walker {
    const { transaction, source, links, acted } = this;
    return { transaction, source, links, acted, follows };
  }
}
