// Order need not mean one statement a change. Entries are gathered for as long as writing them table by table, parents'
// rows first and parents' deletes last, comes to the same as writing them in order.

import { getOrMake, memoized } from '../../general/collections.ts';
import { reachOf, relationsOf } from '../../model/relations/relations.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { blaming } from '../rows/trouble.ts';
import type { Attempt } from './attempt.ts';
import { holdBack } from './live-actions.ts';
import { findRekeys, isMove, writeMove } from './moves.ts';
import { writeRun } from './run.ts';
import { rejectOrphans } from './suspects.ts';

class Stage {
  private readonly growing = new Map<Mapper, Entry[]>();
  private readonly removals = new Map<Mapper, { entries: Entry[]; keys: Set<string> }>();
  private last: Mapper | undefined;
  private readonly relationsOf = memoized(({ planned }: Mapper) => relationsOf(this.attempt.lane.task, planned.id));

  constructor(private readonly attempt: Attempt) {}

  /** A trigger may read any table, and in a cycle neither table can go first. */
  private keepsOrder(earlier: Mapper, later: Mapper): boolean {
    return this.attempt.firesTriggers || this.relationsOf(earlier).refersAhead || this.relationsOf(later).refersAhead;
  }

  /** A delete that is put off would take a child that was written after it, or find a row that was made again. */
  private mustFollowRemoval(removed: Mapper, keys: Set<string>, { mapper, key }: Entry): boolean {
    const { lane, firesTriggers, hasSource } = this.attempt;
    if (removed === mapper && (keys.has(key) || firesTriggers)) return true;
    // With a source, no key that is on has an action.
    if (hasSource) return false;
    return removed === mapper
      ? mapper.table.isOrdered
      : reachOf(lane.task, removed.planned.id).includes(mapper.planned.id);
  }

  admits(entry: Entry): boolean {
    const { mapper, change } = entry;
    if (this.last && this.last !== mapper && this.keepsOrder(this.last, mapper)) return false;
    if (this.removals.size === 0 || change.op === 'delete') return true;
    for (const [removed, { keys }] of this.removals) if (this.mustFollowRemoval(removed, keys, entry)) return false;
    return true;
  }

  add(entry: Entry): void {
    const { mapper } = entry;
    const { tables, asReplica } = this.attempt;
    this.last = mapper;
    if (entry.change.op !== 'delete' || asReplica || tables.linksOf(mapper.table).to.length === 0)
      (this.growing.get(mapper) ?? getOrMake(this.growing, mapper, () => [])).push(entry);
    else {
      const { entries, keys } = getOrMake(this.removals, mapper, () => ({ entries: [], keys: new Set<string>() }));
      entries.push(entry);
      keys.add(entry.key);
    }
  }

  private async writeRun(mapper: Mapper, entries: Entry[], prepare: () => Promise<unknown>): Promise<void> {
    if (!this.attempt.asReplica) await blaming([mapper.planned.id], prepare);
    await writeRun(this.attempt, mapper, entries);
    this.attempt.ledger.record(entries);
  }

  async write(): Promise<void> {
    const { attempt } = this;
    const byRank = <T>(some: Map<Mapper, T>) =>
      [...some].sort(([a], [b]) => this.relationsOf(a).rank - this.relationsOf(b).rank);
    for (const [mapper, entries] of byRank(this.growing))
      await this.writeRun(mapper, entries, () => rejectOrphans(attempt, mapper, entries));
    for (const [mapper, { entries }] of byRank(this.removals).reverse()) {
      const deletes = entries.flatMap((entry) => (entry.keyValues ? { entry, keyValues: entry.keyValues } : []));
      await this.writeRun(mapper, entries, () => holdBack(attempt, mapper, deletes));
    }
    this.growing.clear();
    this.removals.clear();
    this.last = undefined;
  }
}

/** Has the result of writing the entries one at a time, in order. */
export async function writeInOrder(attempt: Attempt, entries: Entry[]): Promise<void> {
  const stage = new Stage(attempt);
  const isInPlace = !attempt.hasSource && !attempt.asReplica;
  const rekeys = isInPlace ? await findRekeys(attempt, entries) : new Set<Entry>();
  for (const entry of entries) {
    const isAlone = isInPlace && (rekeys.has(entry) || isMove(attempt, entry));
    if (isAlone || !stage.admits(entry)) await stage.write();
    if (!isAlone) stage.add(entry);
    else
      await blaming([entry.mapper.planned.id], async () => {
        await rejectOrphans(attempt, entry.mapper, [entry]);
        await writeMove(attempt, entry);
      });
  }
  await stage.write();
}
