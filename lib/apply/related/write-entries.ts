// Writes a step's entries, and judges constraints no earlier than the source did: rows that only fit together are
// tried together before any of them is called dirty.

import { chunks, getOrMake, groupBy } from '../../general/collections.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import type { Checks } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { Ledger } from './ledger.ts';
import { findRekeys } from './moves.ts';
import { breakingLinks } from './orphans.ts';
import type { Pass, Scene } from './scene.ts';
import { isJudgedHere } from './scene.ts';
import { writeInOrder } from './stages.ts';
import { untangle } from './untangle.ts';

const MOST_PRUNINGS = 8;
const MOST_PASSES = 20;

/** Without a source there is no copy that changes could be older than, and nobody to ask about children. */
const mayBeTangled = ({ phase, sourceRows }: Scene) => phase === 'retry' && sourceRows !== undefined;

/** A pushed change is judged in its place. A log's may rest on the remainder of its transaction, and a copy has no order. */
function causesJudgedLate(scene: Scene): DirtyCause[] {
  const { lane, phase } = scene;
  if (mayBeTangled(scene) || (phase !== 'full' && readsLog(lane.task.definition))) return ['foreign-key', 'unique'];
  return phase === 'incremental' ? [] : ['foreign-key'];
}

/** Answers the entries that it could not write. */
type Way = (pass: Pass, entries: Entry[]) => Promise<Entry[]>;

const asTheyCome: Way = async (pass, entries) => {
  await writeInOrder(pass, entries);
  return entries.filter((entry) => pass.ledger.rejections.has(entry));
};

class EntryWriter {
  constructor(
    private readonly scene: Scene,
    private readonly rekeys: Set<Entry>,
    public ledger: Ledger,
  ) {}

  private pass(checks: Checks, ledger: Ledger, isRetried = false): Pass {
    return { ...this.scene, rekeys: this.rekeys, checks, ledger, isRetried, givenUp: [] };
  }

  inOrder(entries: Entry[]): Promise<void> {
    return writeInOrder(this.pass('as-set', this.ledger), entries);
  }

  /** Answers false, having written nothing, if a constraint is broken at the end. */
  async deferred(entries: Entry[]): Promise<boolean> {
    const pass = this.pass('deferred', this.ledger.copy());
    const isKept = await pass.transaction.attempt('deferred', async () => {
      await writeInOrder(pass, entries);
      return (await breakingLinks(pass, entries, (link) => isJudgedHere(pass, link))).size === 0;
    });
    if (isKept) this.ledger = pass.ledger;
    return isKept;
  }

  /** Writes all of the entries or none. Answers those to blame, which a deferred unique constraint does not name. */
  private async together(checks: Checks, entries: Entry[], way: Way) {
    const pass = this.pass(checks, this.ledger.copy(), true);
    // A parent's key change and its dirty child's move to the new key would otherwise each wait for the other.
    for (const entry of entries) pass.ledger.record(entry, undefined);
    let culprits = new Set<Entry>();
    const isKept = await pass.transaction.attempt(checks, async () => {
      culprits = new Set(await way(pass, entries));
      const isJudged = (link: Link) => isJudgedHere(pass, link) || (link.deferrable && !link.isPartial);
      if (culprits.size === 0) culprits = await breakingLinks(pass, entries, isJudged);
      return culprits.size === 0;
    });
    if (isKept) this.ledger = pass.ledger;
    return { isKept, culprits };
  }

  /** Writes as many of the entries together as it can find a way to. */
  async mostTogether(checks: Checks, all: Entry[], way = asTheyCome): Promise<void> {
    let entries = all;
    for (let round = 0; round < MOST_PRUNINGS && entries.length > 0; round++) {
      const { isKept, culprits } = await this.together(checks, entries, way);
      if (isKept) return;
      if (culprits.size === 0) break;
      entries = entries.filter((entry) => !culprits.has(entry));
    }
    const transactions = [...groupBy(entries, ({ given }) => given.transaction?.id).values()];
    if (transactions.length < 2) return;
    for (const half of chunks(transactions, Math.ceil(transactions.length / 2)))
      await this.mostTogether(checks, half.flat(), way);
  }

  /** The rejected entries that no later one supersedes. */
  leftOver(entries: Entry[], causes: DirtyCause[]): Entry[] {
    const isLate = (entry: Entry) =>
      causes.includes(this.ledger.rejections.get(entry)?.cause as DirtyCause) && !entry.rejection;
    if (![...this.ledger.rejections.keys()].some(isLate)) return [];
    const last = new Map<Mapper, Map<string, Entry>>();
    for (const entry of entries) getOrMake(last, entry.mapper, () => new Map()).set(entry.key, entry);
    return entries.filter((entry) => isLate(entry) && last.get(entry.mapper)?.get(entry.key) === entry);
  }
}

/** Gives each entry that is not written its rejection, and its origin if it is a key change. */
export async function writeEntries(scene: Scene, entries: Entry[], vacating: Map<string, Set<string>>): Promise<void> {
  const mappers = new Set<Mapper>();
  for (const { mapper } of entries) mappers.add(mapper);
  const isLinked = [...mappers].some((mapper) => scene.tables.isLinked(mapper));
  const canDefer = [...mappers].some(({ table }) => table.description.canDefer);
  const causes = causesJudgedLate(scene);
  const writer = new EntryWriter(
    scene,
    isLinked ? await findRekeys(scene, entries) : new Set(),
    Ledger.before(entries, vacating),
  );

  if (!(canDefer && causes.includes('unique') && (await writer.deferred(entries)))) await writer.inOrder(entries);
  let left = writer.leftOver(entries, causes);
  if (scene.phase === 'incremental') await scene.cascades?.bringRefusedUpToDate(left);
  if (left.length > 0 && (isLinked || canDefer)) {
    await writer.mostTogether('deferred', left);
    if (scene.mayUncheck && !scene.isUnchecked)
      await writer.mostTogether('off', writer.leftOver(left, ['foreign-key']));
  }
  // In a chain, such as `pos = pos + 1`, each row waits for its neighbour on one side.
  for (let round = 0; round < MOST_PASSES; round++) {
    left = writer.leftOver(left, causes);
    await writer.inOrder(round % 2 === 0 ? left.toReversed() : left);
    if (left.every((entry) => writer.ledger.rejections.has(entry))) break;
  }
  left = writer.leftOver(left, causes);
  // A key change can be in a ring with the row that it leaves, and with other key changes of its own transaction.
  const hasMoves = scene.sourceRows !== undefined && left.some((entry) => writer.ledger.originOf(entry));
  if (hasMoves || (mayBeTangled(scene) && left.length > 1))
    await writer.mostTogether(scene.mayUncheck ? 'off' : 'deferred', left, untangle);
  for (const [entry, rejection] of writer.ledger.rejections)
    Object.assign(entry, { rejection, origin: writer.ledger.originOf(entry) });
}
