// A change that leaves columns out is completed from the target's row. Where that row cannot be trusted, or is missing,
// the result is in doubt.

import { readsLog } from '../../model/definition/definition.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { isAhead, oldestDoubt } from '../../model/state/doubts.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { Phase } from '../../ports/target.ts';
import type { DoubtNotes } from '../lane/doubt-notes.ts';
import type { Prepared } from './prepare.ts';

export function doubtPartialRows(
  lane: Lane,
  notes: DoubtNotes,
  { table, mapper, entries }: Prepared,
  phase: Phase,
): void {
  const { definition } = lane.task;
  if (!hasDatabaseSource(definition) || isBag(table.planned)) return;
  const { id } = table.planned;
  const ownKey = (values: Value[]) => values.slice(mapper.member.length);
  const doubt = (values: Value[], isFirm = true) => notes.doubt(id, mapper.keyColumns, ownKey(values), isFirm);
  // A key that moved during a copy may have been copied under neither name, or its old name taken by another row.
  const mayBeOlder = isAhead(table) || !readsLog(definition);
  const hasDoubts = oldestDoubt(table.record) !== undefined;
  for (const { given, keyValues, movedFrom, rejection, replaces } of entries) {
    // A key change that was rejected in place has left its row under the old key.
    if (replaces) for (const { origin } of replaces) if (origin && !origin.isDeletedApart) doubt(origin.keyValues);
    if (given.op === 'malformed' || given.op === 'delete' || !keyValues) continue;
    const mayEnter = given.shape.admission === 'if-whole';
    if (rejection?.cause === 'missing-row') {
      const isNew = phase === 'incremental' || !replaces;
      if (isNew && (mayEnter || mayBeOlder || hasDoubts)) doubt(keyValues);
    } else if (phase === 'incremental' && mapper.layoutOf(given.shape).isPartial) {
      // A row that was marked when it left the filter has missed the changes since.
      if (mayEnter && mapper.marksDeletes) doubt(keyValues);
      if (!movedFrom?.keyValues || !(mayBeOlder || hasDoubts)) continue;
      doubt(keyValues, mayBeOlder);
      notes.pass(id, mapper.keyColumns, ownKey(movedFrom.keyValues));
    }
  }
}
