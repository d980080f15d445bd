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

/** For entries that are each their key's last, and were refused for a missing parent. */
export async function linkAfterwards(attempt: Attempt, lacking: Entry[]): Promise<void> {
  const { lane, transaction, rejections, asReplica, firesTriggers } = attempt;
  const isInCycle = ({ mapper }: Entry) => relationsOf(lane.task, mapper.planned.id).refersAhead;
  // A trigger would see a row that the source never had.
  if (asReplica || firesTriggers || !lacking.some(isInCycle)) return;
  const unlinkingOf = memoized((mapper: Mapper) => unlinking(attempt, mapper));
  const unlinked = (entry: Entry) => ({ ...entry, change: unlinkingOf(entry.mapper)(entry.change as RowChange) });
  let ring = lacking.filter(({ keyValues, change }) => keyValues && change.op !== 'delete');
  for (let round = 0; round < MOST_ROUNDS && ring.length > 1; round++) {
    const [first, second] = [ring.map(unlinked), ring.map((entry) => ({ ...entry }))];
    const trial = { ...attempt, rejections: new Map(rejections) };
    const fits = (at: number) => ![first[at], second[at]].some((entry) => trial.rejections.has(entry as Entry));
    const isKept = await transaction.attempt('immediate', async () => {
      for (const entries of [first, second]) await writeInOrder(trial, entries);
      return ring.every((_, at) => fits(at));
    });
    if (isKept) for (const entry of ring) rejections.delete(entry);
    ring = isKept ? [] : ring.filter((_, at) => fits(at));
  }
}
