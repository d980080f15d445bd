// Runs the statements that mend differences, for as long as its caller has.

import { groupBy } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { digest, shorten } from '../general/text.ts';
import { TargetFailure } from '../model/failures.ts';
import type { Alteration } from '../model/structure/alterations.ts';
import type { Difference } from '../model/structure/difference.ts';
import { alterationsOf } from '../model/structure/differences.ts';
import { addsForeignKey } from '../model/structure/following.ts';
import type { Dialect } from '../model/structure/structure.ts';
import type { Clock } from '../ports/services.ts';
import type { Refusal, StructureEditor } from '../ports/structure.ts';
import type { StructureComparison } from './compare-structures.ts';

/** Fewer than a pool has connections. */
const TABLES_AT_A_TIME = 3;
const SHORTEST_WAIT_MS = 1000;
const READS_THE_TABLE: Alteration['kind'][] = ['add-index', 'add-check', 'add-foreign-key', 'alter-column'];

const readsTheTable = (one: Alteration) =>
  one.kind === 'add-column' ? Boolean(one.column.generated ?? one.column.default) : READS_THE_TABLE.includes(one.kind);

export interface Unfinished {
  /** How many of its alterations are still to be made, less those that were refused. */
  left: number;
  /** The one that the database is at. */
  running?: { name: string; share?: number };
  refusals: (Refusal & { id: string })[];
}

export const refusalText = ({ sql, message, isLocked }: Refusal) =>
  `${isLocked ? 'A lock at the target keeps back' : 'The target refuses'} ${shorten(sql, 1000)} ${shorten(message, 1000)}`;

const nameOf = (alteration: Alteration) =>
  'index' in alteration
    ? alteration.index.name
    : 'check' in alteration
      ? alteration.check.name
      : 'key' in alteration
        ? alteration.key.name
        : 'wanted' in alteration
          ? alteration.wanted.name
          : alteration.kind;

export const idOfAlteration = (
  { editor, actual }: Pick<StructureComparison, 'editor' | 'actual'>,
  alteration: Alteration,
) => digest(editor.statementsFor(alteration, actual.dialect).join());

/** Answers what is left, by the tables' `target`. `refused` are the ids of earlier refusals, which are not tried again. */
export async function mendStructure(
  clock: Clock,
  comparison: Pick<StructureComparison, 'editor' | 'actual'>,
  differences: Difference[],
  { forMs, refused = [] }: { forMs: number; refused?: string[] },
): Promise<Map<string | null, Unfinished>> {
  const [{ editor }, { dialect }] = [comparison, comparison.actual];
  const deadline = clock.now() + forMs;
  const unfinished = new Map<string | null, Unfinished>();

  async function mendTable(target: string | null, own: Difference[], mayBegin: boolean): Promise<void> {
    const state = unfinished.get(target) ?? { left: 0, refusals: [] };
    for (const alteration of alterationsOf(own)) {
      const id = idOfAlteration(comparison, alteration);
      if (refused.includes(id)) continue;
      const isHeld = !mayBegin || state.left > 0 || clock.now() > deadline;
      const result = isHeld
        ? undefined
        : await (readsTheTable(alteration)
            ? editor.build(alteration, dialect, Math.max(SHORTEST_WAIT_MS, deadline - clock.now()))
            : editor.alter([alteration], dialect));
      if (result?.kind === 'running') state.running = { name: nameOf(alteration), share: result.share };
      if (result?.kind === 'refused') state.refusals.push({ ...result, id });
      else if (result?.kind !== 'done') state.left++;
    }
    if (state.left + state.refusals.length > 0) unfinished.set(target, state);
  }

  const byTable = (some: Difference[]) => groupBy(some, ({ target }) => target);
  // A key that goes may refer to an index of another table that goes too.
  const dropped = differences.filter((one) => one.kind === 'foreign-key' && !addsForeignKey(one));
  for (const [target, own] of byTable(dropped)) await mendTable(target, own, true);
  await mapAll(
    byTable(differences.filter(({ kind }) => kind !== 'foreign-key')),
    ([target, own]) => mendTable(target, own, true),
    TABLES_AT_A_TIME,
  );
  // A key needs its parent's unique index, and locks two tables, so that two at once could deadlock.
  const hasIndexes = [...unfinished.values()].every(({ left }) => left === 0);
  for (const [target, own] of byTable(differences.filter(addsForeignKey))) await mendTable(target, own, hasIndexes);
  return unfinished;
}

/** For the difference of a missing table. Answers the problems. */
export async function createTable(
  { editor, actual }: StructureComparison,
  { alterations }: Difference,
): Promise<string[]> {
  const result = await editor.alter(alterations, actual.dialect);
  return result.kind === 'refused' ? [refusalText(result)] : [];
}

/** For a step that cannot go on without them. */
export async function alterOrFail(editor: StructureEditor, alterations: Alteration[], dialect: Dialect): Promise<void> {
  const result = await editor.alter(alterations, dialect);
  if (result.kind === 'refused') throw new TargetFailure('unavailable', refusalText(result));
}
