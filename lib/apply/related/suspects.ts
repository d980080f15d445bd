// The children of a dirty parent are likely to be refused. Tried apart, they spare the rest of their run a search.

import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import { dirtyKeysOf } from './actions.ts';
import { referenceIn } from './orphans.ts';
import type { Pass } from './scene.ts';
import { isEnforced } from './scene.ts';

/** Fewer are searched as quickly as they are tried apart. */
const LEAST_WRITES = 100;

async function withDirtyParents(pass: Pass, { table }: Mapper, writes: Write[]): Promise<number[]> {
  const found = new Set<number>();
  for (const { parent, child, columns, parentColumns } of pass.tables.linksOf(table).from) {
    const mayBeDirty =
      pass.ledger.rejections.size > 0 || parent.members.some(({ record }) => record.counters.dirty > 0);
    // A row of its own table could be written before it in this run.
    if (!mayBeDirty || parent.name === child.name || parent.rows().keyColumns.join() !== parentColumns.join()) continue;
    const references = writes.map((write) => referenceIn(write, columns));
    const places = [...references.keys()].filter((at) => references[at]);
    const keys = await parent.rows().identify(places.map((at) => references[at] as Value[]));
    const dirty = await dirtyKeysOf(pass, parent, keys);
    for (const [at, key] of keys.entries()) if (dirty.has(key)) found.add(places[at] as number);
  }
  return [...found];
}

/** Answers the target's rejections by index, and leaves nothing written. */
export async function refusedOrphans(pass: Pass, mapper: Mapper, writes: Write[]): Promise<[number, Rejection][]> {
  const { transaction, checks, firesTriggers, phase } = pass;
  // A trigger could make the parent before the row's turn.
  if (writes.length < LEAST_WRITES || !isEnforced(pass) || checks !== 'as-set' || firesTriggers) return [];
  const places = await withDirtyParents(pass, mapper, writes);
  if (places.length === 0) return [];
  let refused = new Map<number, Rejection>();
  await transaction.attempt('as-set', async () => {
    const suspects = places.map((at) => writes[at] as Write);
    refused = await transaction.apply(mapper.table, suspects, phase, { way: 'singly' });
    return false;
  });
  return [...refused].flatMap(([at, rejection]) =>
    rejection.cause === 'foreign-key' ? [[places[at] as number, rejection]] : [],
  );
}
