// The one stage that applies tables' rules to changes, before anything is stored. Every feed passes it.

import { groupBy, unique } from '../general/collections.ts';
import type { Change, RowChange, SourcedChange } from '../model/changes/change.ts';
import { lowersNames, readsLog } from '../model/definition/definition.ts';
import { sendsWholeRows } from '../model/definition/feed.ts';
import { hasRules, withholds } from '../model/definition/table-entry.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import { shapeNotice } from '../model/shaping/column-rules.ts';
import type { KnownColumn } from '../model/shaping/known-columns.ts';
import { afterAlter, afterSeeing, withInputs } from '../model/shaping/known-columns.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { ChangeShaper } from '../model/shaping/shape-change.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { shapingSettings } from '../store/hash-secret.ts';
import { askSourceForColumns, hasUnseenColumn, learnColumns, sourceColumnsNow } from '../store/known-columns.ts';
import { hiddenCascadesOf } from './hidden-cascades.ts';
import { followOnlineChanges } from './online-changes.ts';
import { withTargetFacts } from './target-facts.ts';

const isRow = (change: Change): change is RowChange => 'shape' in change;

function afterNotice(known: KnownColumn[], notice: SchemaNotice): KnownColumn[] {
  if (notice.kind === 'swapped') return notice.notices.reduce(afterNotice, known);
  if (notice.kind === 'columns') return afterSeeing(known, notice.columns);
  return notice.kind === 'alter' ? afterAlter(known, notice.changes) : known;
}

/** A rename is stored before any row that follows it is queued, so that a feed which resumes past it still knows. */
async function followColumns(services: Services, task: Task, given: PlannedTable, changes: Change[]) {
  const notices = changes.flatMap((change) => (change.op === 'schema' ? change.notice : []));
  const old = given.knownColumns ?? [];
  const isGrowing = withholds(given) && notices.reduce(afterNotice, old).length > old.length;
  const present = (isGrowing && (await sourceColumnsNow(services, task, given))) || [];
  const table = await learnColumns(services, task, given, (known) =>
    withInputs(notices.reduce(afterNotice, known), present),
  );
  const shapes = unique(changes.filter(isRow).map(({ shape }) => shape));
  const doubtful = shapes.filter((shape) => hasUnseenColumn(task, table, shape));
  if (doubtful.length === 0) return table;
  return askSourceForColumns(services, task, table, unique(doubtful.flatMap(({ columns }) => columns)));
}

/** For tables without rules. Only notices need it: the writer matches a row's columns in any case. */
function withLowerNames(task: Task, sourced: SourcedChange[]): SourcedChange[] {
  return sourced.map((one) => {
    const { source, change } = one;
    if (change.op !== 'schema') return one;
    const table = task.bySource.get(source);
    return table && !hasRules(table)
      ? { ...one, change: { ...change, notice: shapeNotice(table, change.notice) } }
      : one;
  });
}

/** Keeps the order and the positions. Rows of tables without rules pass as they are. */
export async function shapeChanges(services: Services, task: Task, given: SourcedChange[]): Promise<SourcedChange[]> {
  const told = await followOnlineChanges(services, task, given);
  const sourced = lowersNames(task.definition) ? withLowerNames(task, told) : told;
  if (!task.tables.some(hasRules)) return sourced;
  const settings = await shapingSettings(services, task);
  const shaped = new Map<SourcedChange, SourcedChange[]>();
  for (const [source, own] of groupBy(sourced, ({ source }) => source)) {
    const planned = task.bySource.get(source);
    if (!planned || !hasRules(planned)) continue;
    const changes = own.map(({ change }) => change);
    const table = await withTargetFacts(services, task, await followColumns(services, task, planned, changes));
    const shaper = new ChangeShaper(table, settings, {
      isLogged: readsLog(task.definition),
      sendsWholeRows: sendsWholeRows(task.definition),
    });
    for (const one of own) {
      const change = shaper.shape(one.change);
      const hidden = change?.op === 'update' ? [] : hiddenCascadesOf(task, table, one);
      shaped.set(one, change ? [{ ...one, change }, ...hidden] : hidden);
    }
  }
  return sourced.flatMap((one) => shaped.get(one) ?? [one]);
}
