// What has become of a task's tables at the source. Only proof counts: a table that merely cannot be seen was not dropped.

import { once } from '../general/collections.ts';
import { followsTables, readsLog } from '../model/definition/definition.ts';
import type { Catalogue } from '../model/schema/catalogue.ts';
import { findRelation, splitName, unquotedName } from '../model/schema/names.ts';
import { isSetAside } from '../model/schema/working-tables.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Table } from '../model/state/table.ts';
import { otherNameOf } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import type { Source } from '../ports/source.ts';
import { loadLastLook, seenTablesOf } from './catalogue.ts';
import { sourceOf } from './credentials.ts';
import { readLease, resumeTokenOf } from './lease.ts';
import { loadCopy } from './online-copies.ts';
import { loadTables } from './tables.ts';

export type Absence =
  | { kind: 'renamed'; to: string }
  /** Also one whose name a table from outside the task has taken, since that is what the application now uses. */
  | { kind: 'dropped' }
  /** The source lacks it, and the statement that says why may still be on its way. */
  | { kind: 'missing' };

function isCalled({ source }: PlannedTable, name: string): boolean {
  const [own, other] = [source, name].map((one) => splitName(one.toLowerCase()));
  return own?.table === other?.table && (!own?.schema || own.schema === other?.schema);
}

const isSame = ({ source }: PlannedTable, name: string) => unquotedName(source) === name;

/** pt-online-schema-change's drop_swap drops a table before its copy takes the name, and the log may be read up to between the two. */
async function hasMadeWay(services: Services, task: Task, source: Source, planned: PlannedTable): Promise<boolean> {
  const copy = await loadCopy(services, task, planned.id);
  if (!copy) return false;
  const { schema } = splitName(planned.source);
  const exists = async (name: string) =>
    Boolean((await source.catalogue?.([{ ...planned, source: name }]))?.tables.size);
  // In this order, so that a rename between the two questions cannot hide it from both.
  return (!copy.isSwapped && (await exists(schema ? `${schema}.${copy.name}` : copy.name))) || exists(planned.source);
}

/** By their ids, for those that are not where the task has them. `known` is a catalogue of them that has just been read. */
export async function absencesOf(
  services: Services,
  task: Task,
  tables = task.tables,
  known?: Catalogue,
): Promise<Map<string, Absence>> {
  const absences = new Map<string, Absence>();
  if (!followsTables(task.definition) || task.status === 'ready' || tables.length === 0) return absences;
  const source = await sourceOf(services, task);
  const seen = await seenTablesOf(services, await loadLastLook(services, task));
  const watched = tables.filter(({ id }) => seen[id]);
  const catalogue = known ?? (await source?.catalogue?.(watched));
  if (!source || !catalogue) return absences;
  const entryOf = ({ source: name }: PlannedTable) => catalogue.tables.get(name);
  const identityOf = ({ id }: PlannedTable) => seen[id]?.identity;
  // Without identities, two tables that have swapped names look as before.
  const sought = watched.filter((table) => !identityOf(table) || identityOf(table) !== entryOf(table)?.identity);
  if (sought.length === 0) return absences;
  const readTo = readsLog(task.definition) ? resumeTokenOf(task, await readLease(services, task)) : undefined;
  const names = await source.locate?.(
    sought.map(({ id }) => ({ ...seen[id], id })),
    readTo,
  );
  const strays = sought.filter((table) => !entryOf(table) || names?.has(table.id));
  const own = new Set(task.tables.map(identityOf));
  const listing = once(() => source.listTables());

  async function absenceOf(table: Table): Promise<Absence | undefined> {
    const { planned, record } = table;
    const [located, holder] = [names ? names.get(planned.id) : otherNameOf(table), entryOf(planned)];
    const name =
      located === null && (await hasMadeWay(services, task, source as Source, planned)) ? undefined : located;
    const isTaken = holder?.identity !== undefined && name !== undefined && !own.has(holder.identity);
    // A view is often left under the old name, for the application's old release. Views are not listed.
    if (name === null || (isTaken && findRelation(await listing(), planned.source))) return { kind: 'dropped' };
    const isElsewhere =
      name !== undefined && (!isCalled(planned, name) || holder?.identity || (!holder && !isSame(planned, name)));
    const found = isElsewhere ? await source?.catalogue?.([{ ...planned, source: name }]) : undefined;
    if (name && found?.tables.size && !isSetAside(planned.source, name)) return { kind: 'renamed', to: name };
    const isAwaited = !holder && !identityOf(planned) && record.error?.on !== 'absent' && record.mode !== 'paused';
    return isAwaited ? { kind: 'missing' } : undefined;
  }

  for (const table of await loadTables(services, task, strays)) {
    const absence = await absenceOf(table);
    if (absence) absences.set(table.planned.id, absence);
  }
  return absences;
}
