// The differences of a task's schema, as users list them and ask for them to be mended.

import { groupBy, unique } from '../../general/collections.ts';
import { listed, plural } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import { awaitsTables } from '../../model/relations/plan.ts';
import { refuseIfFinished } from '../../model/state/cutover.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { alterationsOf } from '../../model/structure/differences.ts';
import type { Services } from '../../ports/services.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { loadTables } from '../../store/tables.ts';
import { tableNamed } from '../handling/selection.ts';
import { noting } from '../inspection/noting.ts';
import { appliedTo } from './apply.ts';
import { withoutStoppingKeys } from './foreign-keys.ts';
import { requestSchemaApply } from './request.ts';
import type { Offer } from './statements.ts';
import { offersOf, statementsOf } from './statements.ts';

const STOPS_WRITING = "With this key, the target's login could no longer write the table, so add it after the move.";

/** Refuses unless both ends are databases that answer. */
async function compare(services: Services, task: Task) {
  const definition = await revealed(services, task);
  const problems: string[] = [];
  const found = await noting(problems, async () => {
    const comparison = await compareStructures(services, definition, task.tables);
    if (!comparison) return undefined;
    const { differences } = await withoutStoppingKeys(services, task, comparison.wanted, comparison.differences);
    return { comparison, harmless: new Set(differences) };
  });
  if (found) return found;
  const { source, target } = definition;
  throw new Problem(
    409,
    problems[0] ??
      `The task ${task.id} has a ${source.type} source and a ${target.type} target. Schemas are compared only between two databases, such as PostgreSQL and MySQL.`,
  );
}

/** Only dirty rows show that a constraint which only the target has refuses the source's rows. */
async function refusingAmong(services: Services, task: Task, differences: Difference[]): Promise<Difference[]> {
  const own = differences.filter(({ isTargetsOwn, consequence }) => isTargetsOwn && consequence === 'loosens');
  const targets = new Set(own.map(({ target }) => target));
  const tables = await loadTables(
    services,
    task,
    task.tables.filter(({ target }) => targets.has(target)),
  );
  const causes = new Set(
    tables.flatMap(({ planned, record }) => record.causes.map(({ cause }) => `${cause} ${planned.target}`)),
  );
  return own.filter(({ kind, target }) => causes.has(`${kind} ${target}`));
}

export async function schemaDifferences(services: Services, task: Task) {
  const { comparison, harmless } = await compare(services, task);
  const members = groupBy(task.tables, ({ target }) => target);
  const refusing = (await refusingAmong(services, task, comparison.differences)).map((one): [Difference, Offer] => [
    { ...one, reason: `${one.reason} The table has dirty rows that broke such a constraint.` },
    { statements: statementsOf(comparison, one.alterations), isSafe: false },
  ]);
  for (const [difference] of refusing) harmless.add(difference);
  return [...offersOf(comparison), ...refusing].map(([difference, { statements, isSafe }]) => {
    const { target, kind, name, reason, blocking, suggestion = null } = difference;
    return {
      table: target === null ? null : (members.get(target)?.[0]?.source ?? null),
      kind,
      name,
      reason: harmless.has(difference) ? reason : `${reason} ${STOPS_WRITING}`,
      sql: statements.join('\n') || suggestion,
      blocking,
      automatic: isSafe && harmless.has(difference),
    };
  });
}

export async function applyDifferences(
  services: Services,
  task: Task,
  request: { tables?: string[]; confirm?: boolean },
  by: string,
): Promise<Operation> {
  refuseIfFinished(task);
  if (awaitsTables(task.plan))
    throw new Problem(409, `The patterns of the task ${task.id} take their tables at a start, so start it first.`);
  const tables = request.tables ? unique(request.tables).map((name) => tableNamed(task, name)) : task.tables;
  const { comparison, harmless } = await compare(services, task);
  if (request.confirm) return requestSchemaApply(services, task, tables, by);
  const applied = appliedTo(task, tables, [...harmless]);
  const count = statementsOf(comparison, alterationsOf(applied)).length;
  const names = unique(applied.flatMap(({ target }) => target ?? []));
  throw new Problem(
    409,
    `This runs ${plural(count, 'statement')} at the target${names.length > 0 ? `, on ${listed(names)}` : ''}. None destroys anything, but a table may be locked while it is altered. Send "confirm": true to go ahead.`,
    { needsConfirm: true },
  );
}
