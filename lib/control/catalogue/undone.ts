// The traces of what was done and undone between two looks, which would otherwise see the same table.
import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { type CatalogueEntry, lastingPartitions, type PartitionWrite } from '../../model/schema/catalogue.ts';
import type { SchemaNotice } from '../../model/schema/structure.ts';
import { partitionsGone } from '../../model/state/gaps.ts';
import type { Source } from '../../ports/source.ts';

const suspect = (reason: string): SchemaNotice => ({ kind: 'suspect', reason });

/** A table or a partition. */
type Member = Pick<CatalogueEntry, 'membership'>;

/** It was taken out of its publication, and added again. */
export function wasPutBack(before: Member | undefined, { membership: now }: Member): boolean {
  const old = before?.membership;
  return Boolean(old && now && old.publication === now.publication && old.entry !== now.entry);
}

function hasOtherOptions({ membership: old }: Member, { membership: now }: Member): boolean {
  return Boolean(old && now && (old.publication !== now.publication || old.alterations !== now.alterations));
}

const partitionsIn = ({ partitions }: CatalogueEntry) => new Map(partitions?.map((one) => [one.identity, one]));

async function ofWrites(source: Source, writes: PartitionWrite[], before: CatalogueEntry, after: CatalogueEntry) {
  const [earlier, present] = [partitionsIn(before), partitionsIn(after)];
  const gone: string[] = [];
  let emptied: string | undefined;
  for (const { partition, name, transaction } of writes.filter(({ table }) => table === after.identity)) {
    const [old, now] = [earlier.get(partition), present.get(partition)];
    // The two looks show by themselves what became of it.
    if (old && (old.id !== now?.id || old.storage !== now.storage)) continue;
    // An earlier look has seen this transaction's own truncate, as of a table that is emptied and loaded at once.
    if (old?.storedBy === transaction) continue;
    if (!now) gone.push(name);
    else if (!emptied && (await source.mayHaveLostRows?.(now, transaction))) emptied = now.name;
  }
  const found: SchemaNotice[] = gone.length > 0 ? [{ kind: 'drift', reason: partitionsGone(unique(gone)) }] : [];
  if (emptied)
    found.push(suspect(`The partition ${listed([emptied])} may have been truncated or detached for a time.`));
  return found;
}

export async function undoneBetween(
  source: Source,
  writes: PartitionWrite[],
  before: CatalogueEntry,
  after: CatalogueEntry,
): Promise<SchemaNotice[]> {
  const found = await ofWrites(source, writes, before, after);
  if (hasOtherOptions(before, after) || lastingPartitions(before, after).some((pair) => hasOtherOptions(...pair)))
    found.push(suspect('The publication was altered, and may have left changes out.'));
  if (before.namedBy && after.namedBy && before.namedBy !== after.namedBy)
    found.push(suspect('The source table may have had another name for a time, under which its changes were sent.'));
  return found;
}
