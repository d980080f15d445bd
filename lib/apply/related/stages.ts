// Order need not mean one statement a change. Entries are gathered for as long as writing them table by table, parents'
// rows first and parents' deletes last, comes to the same as writing them in order.

import { getOrMake, memoized } from '../../general/collections.ts';
import { listsCascades, readsLog } from '../../model/definition/definition.ts';
import { reachOf, relationsOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { blaming } from '../rows/trouble.ts';
import { separateMovesAt, writeMoves } from './bulk-moves.ts';
import { isMove, writeMove } from './moves.ts';
import { writeRemovals, writeRun } from './runs.ts';
import type { Pass } from './scene.ts';
import { withCascades } from './scene.ts';

const setsOffCascades = ({ cascades }: Pass, mapper: Mapper) => cascades?.startsAt(mapper) === true;

class Stage {
  private readonly growing = new Map<Mapper, Entry[]>();
  private readonly removals = new Map<Mapper, { entries: Entry[]; keys: Set<string> }>();
  private last: Mapper | undefined;
  private readonly isLogged: boolean;
  private readonly isReferredTo = memoized(
    (mapper: Mapper) => this.pass.tables.linksOf(mapper.table).to.length > 0 || setsOffCascades(this.pass, mapper),
  );

  constructor(private readonly pass: Pass) {
    this.isLogged = readsLog(pass.lane.task.definition);
  }

  private readonly relationsOf = memoized(({ planned }: Mapper) => relationsOf(this.pass.lane.task, planned.id));

  /** A trigger may read any table, and in a cycle neither table can go first. A log has no child before its parent. */
  private keepsOrder(earlier: Mapper, later: Mapper): boolean {
    if (this.pass.firesTriggers) return true;
    return !this.isLogged && (this.relationsOf(earlier).refersAhead || this.relationsOf(later).refersAhead);
  }

  /** Its row would be refused, and the key's next change may close a ring of rows that no order can write. */
  private wouldPassParent(child: Mapper): boolean {
    const { refersAhead, parents, rank } = this.relationsOf(child);
    return (
      refersAhead &&
      [...this.growing.keys()].some(
        (other) => parents.includes(other.planned.id) && this.relationsOf(other).rank > rank,
      )
    );
  }

  /**
   * A delete that is put off would take a child that was written after it, or find a row that was made again. From a
   * log, no later row refers to a deleted parent, but a cascade that the log leaves out must come before the child's next change.
   */
  private mustFollowRemoval(removed: Mapper, keys: Set<string>, { mapper, key }: Entry): boolean {
    const { task } = this.pass.lane;
    if (removed === mapper && (keys.has(key) || this.pass.firesTriggers)) return true;
    if (listsCascades(task.definition)) return false;
    if (this.pass.cascades?.mayPassDelete(mapper, removed) === false) return true;
    const isFelt =
      removed === mapper ? mapper.table.isOrdered : reachOf(task, removed.planned.id).includes(mapper.planned.id);
    return isFelt && (!this.isLogged || this.pass.tables.linksOf(removed.table).to.some(hasAction));
  }

  admits(entry: Entry): boolean {
    const { mapper, change } = entry;
    if (this.last && this.last !== mapper && (this.keepsOrder(this.last, mapper) || this.wouldPassParent(mapper)))
      return false;
    if (this.removals.size === 0 || change.op === 'delete') return true;
    for (const [removed, { keys }] of this.removals) if (this.mustFollowRemoval(removed, keys, entry)) return false;
    return true;
  }

  add(entry: Entry): void {
    const { mapper } = entry;
    this.last = mapper;
    if (entry.change.op !== 'delete' || !this.isReferredTo(mapper))
      (this.growing.get(mapper) ?? getOrMake(this.growing, mapper, () => [])).push(entry);
    else {
      const { entries, keys } = getOrMake(this.removals, mapper, () => ({ entries: [], keys: new Set<string>() }));
      entries.push(entry);
      keys.add(entry.key);
    }
  }

  async write(): Promise<void> {
    const { pass } = this;
    const byRank = <T>(some: Map<Mapper, T>) =>
      [...some].sort(([a], [b]) => this.relationsOf(a).rank - this.relationsOf(b).rank);
    for (const [mapper, entries] of byRank(this.growing))
      await blaming([mapper.planned.id], () => writeRun(pass, mapper, entries));
    for (const [mapper, { entries }] of byRank(this.removals).reverse())
      await blaming([mapper.planned.id], () => withCascades(pass, entries, () => writeRemovals(pass, mapper, entries)));
    this.growing.clear();
    this.removals.clear();
    this.last = undefined;
  }
}

/** Has the result of writing the entries one at a time, in order. Their verdicts go into the pass's ledger. */
export async function writeInOrder(pass: Pass, entries: Entry[]): Promise<void> {
  const stage = new Stage(pass);
  const isLinked = memoized(
    (mapper: Mapper) =>
      pass.tables.isLinked(mapper) ||
      setsOffCascades(pass, mapper) ||
      pass.ledger.vacatingIn(mapper.planned.id).size > 0,
  );
  for (let at = 0; at < entries.length; at++) {
    const entry = entries[at] as Entry;
    const isAlone = isLinked(entry.mapper) && isMove(pass, entry);
    if (isAlone || !stage.admits(entry)) await stage.write();
    if (!isAlone) {
      stage.add(entry);
      continue;
    }
    const moves = separateMovesAt(pass, entries, at);
    await blaming([entry.mapper.planned.id], () =>
      moves.length > 0 ? writeMoves(pass, moves) : writeMove(pass, entry),
    );
    at += Math.max(0, 2 * moves.length - 1);
  }
  await stage.write();
}
