// The schema's part in a cut-over: what is still owed, then the foreign keys of created tables.

import { shorten } from '../../general/text.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { Task } from '../../model/state/task.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { alterationsOf } from '../../model/structure/differences.ts';
import { addsForeignKey, owedAmong } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import { idOfAlteration, mendStructure, refusalText } from '../../store/mend-structure.ts';
import { INVOCATION_MS } from './builder.ts';
import { withoutStoppingKeys } from './foreign-keys.ts';
import { lookAtStructure } from './look.ts';
import { offersOf } from './statements.ts';

export type StructureVerdict = { kind: 'building' } | { kind: 'judged'; problems: string[]; warnings: string[] };

const SPELT_OTHERWISE = "The source lets a row spell its parent's key in another case, or with spaces after it.";

/** `refused` has the statements that the target has refused in this cut-over, by their ids, and gains those that it refuses now. */
async function complete(
  services: Services,
  task: Task,
  isSound: boolean,
  refused: Record<string, string>,
): Promise<StructureVerdict> {
  const { comparison, followed } = await lookAtStructure(services, task);
  const sources = new Map(task.tables.map(({ source, target }) => [target, source]));
  const offers = offersOf(comparison);
  const told = (difference: Difference) => {
    const { target, reason } = difference;
    const sql = offers.get(difference)?.statements.join(' ');
    return `${target === null ? '' : `${sources.get(target)}: `}${reason}${sql && ` Run: ${shorten(sql, 1000)}`}`;
  };
  const listed = [...offers.keys()];
  const owed = new Set(owedAmong(followed, comparison.differences).map(({ difference }) => difference));
  const blocking = listed.filter((one) => one.blocking && !owed.has(one));
  const keys = listed.filter((one) => addsForeignKey(one) && followed.tables[one.target as string]?.isCreated);
  const asked = isSound && blocking.length === 0 ? [...owed, ...keys] : [];
  const { differences, problems } = await withoutStoppingKeys(services, task, comparison.wanted, asked);
  const unfinished = [
    ...(
      await mendStructure(services.clock, comparison, differences, {
        forMs: INVOCATION_MS,
        refused: Object.keys(refused),
      })
    ).values(),
  ];
  for (const refusal of unfinished.flatMap(({ refusals }) => refusals)) refused[refusal.id] = refusalText(refusal);
  if (unfinished.some(({ left }) => left > 0)) return { kind: 'building' };
  const coming = new Set([...owed, ...keys]);
  const stricter = new Set(
    alterationsOf(keys).flatMap((one) =>
      one.kind === 'add-foreign-key' && one.key.isStricter ? idOfAlteration(comparison, one) : [],
    ),
  );
  const refusals = (areStricter: boolean) =>
    Object.entries(refused).flatMap(([id, text]) => (stricter.has(id) === areStricter ? text : []));
  return {
    kind: 'judged',
    problems: [...blocking.map(told), ...refusals(false), ...problems],
    warnings: [
      ...refusals(true).map((text) => `${text} ${SPELT_OTHERWISE}`),
      ...listed.filter((one) => !one.blocking && !coming.has(one)).map(told),
    ],
  };
}

/** Unless the rows are `isSound`, it only judges. */
export function completeStructure(
  services: Services,
  task: Task,
  isSound: boolean,
  refused: Record<string, string>,
): Promise<StructureVerdict> {
  return complete(services, task, isSound, refused).catch((error) => {
    if (!(error instanceof SourceFailure || error instanceof TargetFailure)) throw error;
    return { kind: 'judged', problems: [`The schemas could not be compared. ${error.message}`], warnings: [] };
  });
}
