// The rows that a cascade cannot be followed to. Their table drifts.

import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { drifted } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import type { Entry } from '../rows/entries.ts';
import type { ChildLink } from './links.ts';
import { orphansOf } from './walk.ts';

/** With no key to ask the source by, a retry would write such a row as it was before the cascade. */
function hasDirtyCopies(lane: Lane, { child }: ChildLink, entries: Entry[]): boolean {
  if (!isBag(child.planned)) return false;
  const hadSome = (tableIn(lane, child.planned.id)?.record.counters.dirty ?? 0) > 0;
  return hadSome || entries.some(({ mapper, rejection }) => mapper === child && rejection);
}

/** The hash of another spelling is that of no parent. */
async function mayHideChildren(transaction: TargetTransaction, link: ChildLink): Promise<boolean> {
  if (!link.hidesSpellings) return false;
  return !link.parent || (await orphansOf(transaction, link, link.parent, link.columns)).length > 0;
}

/** For the links that a transaction's cascades went through, once it has written all of its entries. */
export async function driftOfUnreached(
  lane: Lane,
  transaction: TargetTransaction,
  links: Set<ChildLink>,
  entries: Entry[],
): Promise<Delta[]> {
  const deltas: Delta[] = [];
  for (const link of links) {
    const missed = (rows: string) =>
      deltas.push({
        ...drifted(`A cascade of the source's foreign key ${link.name} may have missed ${rows}.`),
        table: link.child.planned.id,
      });
    if (hasDirtyCopies(lane, link, entries)) missed('its dirty rows, since it has no key');
    else if (await mayHideChildren(transaction, link)) missed('rows that spell the hashed key otherwise');
  }
  return deltas;
}
