// An employee and the department that she heads refer to each other. If both were dirty, the step in which one had no
// reference yet is lost, and with the keys on no order writes them. So they are written without references first.

import { memoized } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import type { Image } from '../../model/values/image.ts';
import type { Entry } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Attempt } from './attempt.ts';
import { writeInOrder } from './in-order.ts';

const MOST_ROUNDS = 20;

/** Answers a function that gives a change with NULL in each reference that it sets and that may be. */
function unlinking({ tables }: Attempt, mapper: Mapper): (change: RowChange) => RowChange {
  const { table, keyColumns, nameOf } = mapper;
  const referring = tables.linksOf(table).from.flatMap(({ columns }) => columns);
  const loose = table.description.columns
    .filter(({ name, nullable }) => nullable && referring.includes(name) && !keyColumns.includes(name))
    .map(({ name }) => name);
  const images = new Images(nameOf);
  return (change) => {
    const { shape, values } = images.only(change, loose);
    const nulls: Image = { shape, values: values.map(() => null) };
    return { ...change, ...images.overlay(nulls, change) };
  };
}

/** Plain orphans wait for a parent that is none of these entries, which no order would bring. */
const mayBeWaitedFor = ({ lane, ledger, rejections }: Attempt, entry: Entry) =>
  relationsOf(lane.task, entry.mapper.planned.id).refersAhead ||
  entry.change.op !== 'insert' ||
  ledger.originOf(entry) !== undefined ||
  rejections.get(entry)?.cause === 'unique';

/** For entries that are each their key's last, and that wait for other rows. `writeLeft` tries all that are rejected again. */
export async function linkAfterwards(
  attempt: Attempt,
  waiting: Entry[],
  writeLeft: () => Promise<void>,
): Promise<void> {
  const { transaction, rejections, ledger, hasSource, asReplica, firesTriggers } = attempt;
  // A trigger would see a row that the source never had.
  if (hasSource || asReplica || firesTriggers || waiting.length < 2) return;
  if (!waiting.some((entry) => mayBeWaitedFor(attempt, entry))) return;
  const unlinkingOf = memoized((mapper: Mapper) => unlinking(attempt, mapper));
  const unlinked = (entry: Entry) => ({ ...entry, change: unlinkingOf(entry.mapper)(entry.change as RowChange) });
  const reasons = new Map(rejections);
  let ring = waiting.filter(({ keyValues, change }) => keyValues && change.op !== 'delete');
  for (let round = 0; round < MOST_ROUNDS && ring.length > 0; round++) {
    const [rollBack, drafts] = [ledger.savepoint(), ring.map(unlinked)];
    let unfinished = new Set<Entry>();
    const isKept = await transaction.attempt('immediate', async () => {
      await writeInOrder(attempt, drafts);
      const drafted = ring.filter((_, at) => !rejections.delete(drafts[at] as Entry));
      await writeLeft();
      unfinished = new Set(drafted.filter((entry) => rejections.has(entry)));
      return unfinished.size === 0;
    });
    if (isKept) return;
    rollBack();
    for (const [entry, rejection] of reasons) rejections.set(entry, rejection);
    ring = ring.filter((entry) => !unfinished.has(entry));
  }
}
