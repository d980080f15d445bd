// Corrects the changes that a cascade has passed by, before they are written.

import { groupBy } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { overlay } from '../../model/shaping/shape-change.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { Phase, TargetTransaction } from '../../ports/target.ts';
import { rowFrom, valuesIn } from '../related/reach.ts';
import type { Entry } from '../rows/entries.ts';
import { partOf, rowOf } from './effects.ts';
import type { Follower } from './follower.ts';
import type { SourceLink, SourceLinks } from './links.ts';
import { differ, findLive } from './walk.ts';

const isRow = ({ keyValues, change }: Entry) => keyValues && change.op !== 'delete';

export class PassedBy {
  constructor(
    private readonly lane: Lane,
    private readonly links: SourceLinks,
    private readonly transaction: TargetTransaction,
    private readonly follower: Follower,
    private readonly isStale: boolean,
  ) {}

  /** The links by which each of a table's entries refers to a row that neither the target nor the step has. */
  private async danglingLinks(links: SourceLink[], own: Entry[], all: Entry[]): Promise<SourceLink[][]> {
    const dangling = own.map((): SourceLink[] => []);
    const valuesOf = ({ mapper, change }: Entry, columns: string[]): Value[] =>
      valuesIn(rowOf(mapper, change as RowChange, columns), columns);
    for (const link of links) {
      const parents = all.filter(({ mapper }) => mapper === link.parent);
      const spelt = (some: Entry[]) =>
        new Set(some.map((entry) => JSON.stringify(valuesOf(entry, link.parentColumns))));
      const offered = spelt(parents.filter(({ change }) => change.op === 'insert'));
      const gone = spelt(
        parents.filter(({ change, given, movesTo }) => change.op === 'delete' && given.op !== 'delete' && !movesTo),
      );
      const groups = [...groupBy(own.keys(), (at) => JSON.stringify(valuesOf(own[at] as Entry, link.columns)))]
        .filter(([text]) => !offered.has(text))
        .map(([text, places]) => ({ values: JSON.parse(text) as Value[], places }))
        .filter(({ values }) => !values.includes(null));
      const sought = groups.map(({ values }) => values);
      const found = await findLive(this.transaction, link.parent, link.parentColumns, sought, []);
      for (const [at, { values, places }] of groups.entries())
        if (found[at]?.length === 0 || gone.has(JSON.stringify(values)))
          for (const place of places) dangling[place]?.push(link);
    }
    return dangling;
  }

  /**
   * A cascade passes by a row that is dirty, and by one whose parent the copy lacks. Writing such a row as it stands
   * would bring it back from the dead, or with its parent's old key.
   */
  async bringUpToDate(all: Entry[], { phase, isCorrected }: { phase: Phase; isCorrected?: boolean }): Promise<void> {
    if (phase === 'full') return;
    const isPushed = !readsLog(this.lane.task.definition);
    if (isPushed && phase !== 'retry') await this.correct(this.heirsOfDirty(all).filter(isRow), all, true);
    // Nothing says of a pushed change whether a cascade that asked the source has run ahead of it.
    if (!this.isStale) return isPushed ? this.complete(all) : undefined;

    // A row that turns out to be gone is no parent to the step's later rows either.
    for (let [rows, before] = [all.filter(isRow), Number.POSITIVE_INFINITY]; rows.length < before; ) {
      await this.correct(rows, all, phase === 'retry', isCorrected);
      if (phase === 'retry') return;
      [rows, before] = [rows.filter(isRow), rows.length];
    }
  }

  async bringRefusedUpToDate(refused: Entry[]): Promise<void> {
    const reached = new Set([...this.follower.acted].map(({ child }) => child));
    await this.correct(
      refused.filter((entry) => isRow(entry) && reached.has(entry.mapper)),
      refused,
      true,
    );
  }

  /** The updates that have taken a reference which they leave out from a dirty row. */
  private heirsOfDirty(entries: Entry[]): Entry[] {
    const dirty = new Set<string>();
    const nameOf = ({ mapper, key }: Entry) => `${mapper.planned.id} ${key}`;
    return entries.filter((entry) => {
      const { replaces, movedFrom, given } = entry;
      if (replaces || (movedFrom && dirty.has(nameOf(movedFrom)))) dirty.add(nameOf(entry));
      return dirty.size > 0 && given.op === 'update' && dirty.has(nameOf(entry)) && this.lacksReference(entry, given);
    });
  }

  /** If a cascade has taken its row, such an update would make one that no cascade can find. */
  private lacksReference({ mapper, change: resolved }: Entry, change = resolved): boolean {
    const { columns: given } = mapper.layoutOf((change as RowChange).shape);
    return this.links.from(mapper).some(({ columns }) => columns.some((name) => !given.includes(name)));
  }

  /** An update that has no row to keep its other columns from takes them from the source, or is dropped as its row was. */
  private async complete(entries: Entry[]): Promise<void> {
    const isPartial = ({ mapper, change, given, keyValues }: Entry) =>
      keyValues &&
      given.op === 'update' &&
      change.op !== 'delete' &&
      !isBag(mapper.planned) &&
      this.links.from(mapper).length > 0 &&
      !mapper.layoutOf((change as RowChange).shape).isWhole;
    for (const [mapper, own] of groupBy(entries.filter(isPartial), (entry) => entry.mapper)) {
      const [by, values] = [mapper.table.keyColumns, own.map(({ keyValues = [] }) => keyValues)];
      const found = await this.transaction.find(mapper.table, { by, values, columns: [] });
      const missing = own.filter(({ change }, at) => change.op === 'insert' || found[at]?.length === 0);
      const keys = missing.map(({ keyValues = [] }) => rowFrom(by, keyValues));
      const images = keys.length > 0 ? await this.follower.atSource(mapper, keys) : [];
      for (const [at, entry] of missing.entries()) {
        const [image, change] = [images[at], entry.change as RowChange];
        const absent = mapper.carried.filter((name) => !mapper.layoutOf(change.shape).columns.includes(name));
        if (image) entry.change = { ...change, ...overlay(change, partOf(mapper, image, absent)) };
        else if (!entry.movedFrom || this.lacksReference(entry)) entry.change = { ...change, op: 'delete' };
      }
    }
  }

  private async correct(rows: Entry[], all: Entry[], isRetry: boolean, isCorrected = false): Promise<void> {
    for (const [mapper, own] of groupBy(rows, (entry) => entry.mapper)) {
      const [links, outside] = [this.links.from(mapper), isRetry ? this.links.outsideColumns(mapper) : []];
      if (isBag(mapper.planned) || links.length + outside.length === 0) continue;
      const dangling = await this.danglingLinks(links, own, isRetry ? [] : all);
      // A parent that a cascade took may have been made again, so the cascade's replay would not come by this row.
      // Nor does a cascade come by a dirty row. But a reference that an operator gave stands.
      const indirect = links.filter(({ parent }) => !isCorrected && (isRetry || this.links.from(parent).length > 0));
      // A key change that leaves a reference out takes it from the old key's row, which may be a newer one.
      const isHidden = (entry: Entry, at: number) =>
        Boolean(dangling[at]?.length) || this.lacksReference(entry, entry.movedFrom ? entry.given : entry.change);
      const doubted = [...own.entries()].filter(([at, entry]) => isRetry || indirect.length > 0 || isHidden(entry, at));
      const last = new Map(all.filter((entry) => entry.mapper === mapper).map((entry) => [entry.key, entry]));
      const keys = doubted.map(([, { keyValues = [] }]) => rowFrom(mapper.table.keyColumns, keyValues));
      const images = keys.length > 0 ? await this.follower.atSource(mapper, keys) : [];
      for (const [place, [at, entry]] of doubted.entries()) {
        const [image, change] = [images[place], entry.change as RowChange];
        const columns = [...outside, ...[...(dangling[at] ?? []), ...indirect].flatMap((link) => link.columns)];
        if (image && !differ(rowOf(mapper, image, columns), rowOf(mapper, change, columns), columns)) continue;
        // The row may only have moved again, and its children must follow both changes.
        const mayStand = !this.lacksReference(entry) && (last.get(entry.key) !== entry || !isHidden(entry, at));
        if (!image && entry.movedFrom && mayStand) continue;
        this.follower.ahead.add(mapper.planned.id);
        entry.change = image
          ? { ...change, ...overlay(change, partOf(mapper, image, columns)) }
          : { ...change, op: 'delete' };
      }
    }
  }
}
