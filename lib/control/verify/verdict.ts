// What two looks at a key come to, once every change from before the first has been written.

import type { KeyWrite } from '../../model/state/key-watch.ts';
import { isWhole } from '../../model/state/key-watch.ts';
import type { Found } from './compare.ts';
import type { Pair } from './pair.ts';

export interface Evidence {
  first: Found;
  second: Found;
  /** The writer's, from before the first look on. */
  writes: KeyWrite[];
  /** An earlier pair of looks has left it unknown. */
  isRepeat: boolean;
}

export type Verdict = { kind: 'equal' | 'unknown' } | { kind: 'differs'; found: Found };

/**
 * Nothing that the writer did explains the difference. If the source has moved on between the looks, the explanation
 * may only be late, as from someone else's producer, so it gets one more round to come.
 */
function lasts({ first, second, writes, isRepeat }: Evidence, column?: string): boolean {
  if (first.kind !== second.kind) return false;
  if (isRepeat) return true;
  if (writes.length === 0) return first.sourceState === second.sourceState;
  return column !== undefined && first.cells[column] === second.cells[column];
}

/**
 * A cascade goes by what the target's row refers to. A child of the wrong parent is given that one's new keys, and
 * never the value that the source showed.
 */
function isMended({ first, writes }: Evidence, name: string): boolean {
  return writes.some(({ spared, cascaded }) =>
    cascaded ? name in cascaded && cascaded[name] === first.cells[name] : !spared.includes(name),
  );
}

function ofColumn(pair: Pair, evidence: Evidence, name: string): Verdict['kind'] {
  const { first, second, writes } = evidence;
  if (pair.exactColumns.includes(name) && writes.some(({ altered }) => altered?.includes(name))) return 'differs';
  const computation = pair.computed.get(name);
  if (computation && writes.length > 0) {
    const hasRightInputs = ({ kind, cells }: Found) =>
      kind === 'different' && !computation.inputs.some((input) => input in cells);
    if (hasRightInputs(first) && hasRightInputs(second)) return 'differs';
    // Its inputs keep changing, so the two sides never show its value for the same ones.
    return computation.isAlike ? 'equal' : 'unknown';
  }
  if ((first.kind === 'different' && !(name in first.cells)) || isMended(evidence, name)) return 'equal';
  return lasts(evidence, name) ? 'differs' : 'unknown';
}

export function verdictOn(pair: Pair, evidence: Evidence): Verdict {
  const { second, writes } = evidence;
  if (second.kind !== 'different') {
    if (writes.some((write) => isWhole(write) && !write.cascaded)) return { kind: 'equal' };
    return lasts(evidence) ? { kind: 'differs', found: second } : { kind: 'unknown' };
  }
  const columns = Object.entries(second.cells).map((cell) => ({ cell, kind: ofColumn(pair, evidence, cell[0]) }));
  const lasting = columns.filter(({ kind }) => kind === 'differs').map(({ cell }) => cell);
  if (lasting.length > 0) return { kind: 'differs', found: { ...second, cells: Object.fromEntries(lasting) } };
  return { kind: columns.some(({ kind }) => kind === 'unknown') ? 'unknown' : 'equal' };
}
