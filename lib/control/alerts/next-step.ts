// What an alert asks its reader to do, and the command for that.

import type { AlertCause, AlertKind } from '../../model/definition/alert-event.ts';
import { isFollowed } from '../../model/definition/alert-event.ts';
import type { AlertFacts } from './facts.ts';

export type NextStep =
  AlertKind | 'threshold' | 'outlasted' | 'paused' | 'passed' | 'needs-repair' | 'needs-name' | 'followed' | 'roots';

const MOST_NAMED = 3;

const isAllFollowed = (cause: AlertCause | undefined) =>
  cause?.type === 'deploy'
    ? cause.changes.every((one) => isFollowed(one.cause))
    : (cause?.type === 'schema' || cause?.type === 'new-table') && isFollowed(cause);

export function nextStepOf(kind: AlertKind, { cause, states, roots }: AlertFacts): NextStep {
  if (isAllFollowed(cause)) return 'followed';
  const worst = (['aborted', 'retrying'] as const).find((state) => states?.includes(state));
  if (states && !worst) return states.includes('paused') ? 'paused' : 'passed';
  if (cause?.type === 'failure' && cause.outlasted && worst !== 'aborted') return 'outlasted';
  if (cause?.type === 'failure' && cause.needs) return `needs-${cause.needs}`;
  const current = worst ? (`${kind.startsWith('task-') ? 'task' : 'table'}-${worst}` as const) : kind;
  if (roots?.length && current !== 'task-aborted') return 'roots';
  return current === 'table-aborted' && cause?.type === 'threshold' ? 'threshold' : current;
}

/** Empty for many tables, and for a name that a shell would take for more than a name. */
function tableOptions(tables: string[]): string {
  const arePlain = tables.every((name) => /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u.test(name));
  return arePlain && tables.length <= MOST_NAMED ? tables.map((name) => ` --table ${name}`).join('') : '';
}

function wordsOf(step: NextStep, { tables, cause, roots }: AlertFacts, task: NonNullable<AlertFacts['task']>): string {
  const { id, hasDatabaseSource } = task;
  const status = `status ${id}`;
  const root = roots?.[0];
  if (root) return `dirty list ${id}${tableOptions([root.table])} --cause ${root.cause}`;
  switch (step) {
    case 'task-aborted':
    case 'table-aborted':
      return cause?.type === 'threshold' ? `dirty summary ${id}` : `start ${id}`;
    case 'table-retrying':
      return cause?.type === 'threshold' ? `dirty summary ${id}` : status;
    case 'dirty-rows':
    case 'threshold':
      return `dirty summary ${id}`;
    case 'drift':
    case 'needs-repair':
      return hasDatabaseSource ? `verify ${id} --repair${tableOptions(tables)}` : status;
    case 'schema-changed':
      if (cause?.type === 'new-table') return status;
      return hasDatabaseSource ? `schema ${id}` : `dirty summary ${id}`;
    case 'passed':
      return `logs ${id}`;
    default:
      return status;
  }
}

export function commandOf(facts: AlertFacts): string | undefined {
  const { kind, task } = facts;
  return task && kind !== 'test' ? `rowkeeper ${wordsOf(nextStepOf(kind, facts), facts, task)}` : undefined;
}
