// The task from the target to the old source. It is made and paused while the first task is paused too, and runs only once
// that one is finished, so no change travels in a circle.

import { namedTriggers } from '../../model/relations/triggers.ts';
import { triggersOf } from '../../model/relations/way.ts';
import type { Task } from '../../model/state/task.ts';
import { identityOf } from '../../model/stored/keys.ts';
import { signatureOf } from '../../model/structure/difference.ts';
import { inexactnessOf, reversedDefinition, reversedEntries, reversedSource } from '../../model/structure/way-back.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { sendRetry } from '../../store/send.ts';
import { changeFor } from '../../store/task-events.ts';
import { changeTask, loadTask } from '../../store/tasks.ts';
import { defineTask } from '../tasks/define.ts';
import { warningsOf } from '../tasks/prepare.ts';
import { surveyStart } from '../tasks/preview.ts';
import { removeTask } from '../tasks/remove.ts';
import { startTask } from '../tasks/start.ts';
import type { Survey } from '../tasks/survey.ts';
import { everyProblem } from '../tasks/survey.ts';
import type { Cutover, CutoverRun, Outcome } from './run.ts';

const LONGEST_ID = 40;

async function freeId(services: Services, { id }: Task): Promise<string> {
  for (let number = 1; ; number++) {
    const end = number === 1 ? '-back' : `-back-${number}`;
    const candidate = id.slice(0, LONGEST_ID - end.length) + end;
    if (!(await loadTask(services, candidate))) return candidate;
  }
}

/** The old source's own would change rows there that the application has not changed. */
function triggerProblems({ plan, inspection: { structures, targets } }: Survey): string[] {
  const own = triggersOf(plan.tables, { source: structures, target: targets }).filter(({ isShared }) => !isShared);
  if (own.length === 0) return [];
  return [
    `The triggers ${namedTriggers(own)} would fire at the old source, and the target lacks them. Create them at the target too, or drop them at the old source.`,
  ];
}

export async function planWayBack({ services, task, run }: Cutover): Promise<Outcome> {
  const { problems, warnings } = run.findings;
  const inexact = inexactnessOf(task.definition, task.tables);
  problems.push(...inexact);
  if (inexact.length > 0) return 'done';
  const definition = await revealed(services, task);
  const { ends } = (await compareStructures(services, definition, task.tables)) as StructureComparison;
  const listing = await (await services.source(reversedSource(definition), task.incarnation)).listTables();
  const reversed = reversedEntries(ends, listing);
  warnings.push(...reversed.warnings);
  // No table is at both ends, which the schema's step has told.
  if (reversed.entries.length === 0) return 'done';
  const id = await freeId(services, task);
  const back = reversedDefinition(definition, id, reversed.entries);
  const found = await surveyStart(services, id, back);
  const { inspection, plan } = found;
  const against = [...everyProblem(found), ...warningsOf(inspection), ...triggerProblems(found)];
  problems.push(...against.map((problem) => `For the way back, whose source is the present target: ${problem}`));
  if (against.length > 0) return 'done';
  const { differences = [] } = inspection.comparison ?? (await compareStructures(services, back, plan.tables)) ?? {};
  const livedWith = differences.filter(({ blocking }) => blocking).map(signatureOf);
  run.wayBack = { id, tables: reversed.entries, livedWith };
  return 'done';
}

/** From here on it misses no write to the target. */
export async function openWayBack(
  { services, task, run: { by } }: Cutover,
  { id, tables, livedWith }: NonNullable<CutoverRun['wayBack']>,
): Promise<void> {
  let back = await loadTask(services, id);
  if (back?.awaitsEndOf?.incarnation !== task.incarnation)
    ({ task: back } = await defineTask(services, id, {
      definition: reversedDefinition(await revealed(services, task), id, tables),
      confirm: false,
      by,
      precondition: { ifNoneMatch: '*' },
      wayBack: { awaitsEndOf: identityOf(task), livedWith },
    }));
  if (back.status === 'ready') await startTask(services, back, { confirm: false, by, staysPaused: true });
}

/** Starts it or removes it, as soon as the task that it waits for has ended or goes on. */
export async function settleWayBack(services: Services, id: string | undefined): Promise<void> {
  const back = id === undefined ? undefined : await loadTask(services, id);
  if (!back?.awaitsEndOf) return;
  const first = await loadTask(services, back.awaitsEndOf);
  if (first?.ending?.reverseTask === id) return;
  // If that one has been deleted, nobody knows whether the application has switched, so it is left to an operator.
  if (first && first.cutover?.reverseTask !== id) return removeTask(services, back, true);
  await changeTask(services, back, (current) => {
    if (!current.awaitsEndOf) return undefined;
    const change = first && current.capture.state === 'active' ? changeFor(services, current, { type: 'start' }) : {};
    return { ...change, fields: { ...change.fields, awaitsEndOf: undefined } };
  });
}

/** For one whose cut-over has died. Its slot would fill the target's disk. */
export async function requestSettling(services: Services, task: Task): Promise<void> {
  if (task.awaitsEndOf) await sendRetry(services, { type: 'settle-way-back', id: task.id });
}
