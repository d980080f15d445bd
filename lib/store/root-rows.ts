// Which dirty rows wait for which. A row stores only the row that it needs, since that may become dirty, or cease to be,
// at any time.

import { getOrMake, groupBy, memoized, sum, unique } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { digest } from '../general/text.ts';
import { followWaits } from '../model/state/roots.ts';
import type { CauseCount, Table } from '../model/state/table.ts';
import { dirtyPartition, hasCause } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import { matchColumn } from '../model/values/column.ts';
import type { Value } from '../model/values/image.ts';
import { canonicalNumber } from '../model/values/numbers.ts';
import type { AwaitedRow } from '../model/values/rejection.ts';
import type { Services } from '../ports/services.ts';
import { readDirtyRow } from './dirty-list.ts';
import type { Outline } from './dirty-outlines.ts';
import { outlinesOf, stateOf } from './dirty-outlines.ts';
import { dirtyIdOf, dirtyPages } from './dirty-rows.ts';
import { cached } from './documents.ts';
import { loadTables } from './tables.ts';

const WAIT_CHARACTERS = 200;

/** Dirty rows with one reason of their own, for which others wait. */
export interface Root extends CauseCount {
  /** Its `source`. */
  table: string;
  waiting: number;
  /** The one for which the most wait. */
  id: string;
}

export interface RowWaits {
  waitsFor: { table: string; key: AwaitedRow['values']; id: string | null } | null;
  waiting: number;
  rootId: string | null;
}

const mayWait = ({ record }: Table) =>
  hasCause(record, 'foreign-key') || (hasCause(record, 'unique') && record.causes.length > 1);
const idOf = (outline: Outline) => dirtyIdOf(outline.table, outline);
const textOf = (values: Value[]) => JSON.stringify(values.map((value) => value && canonicalNumber(value)));

/** The table's dirty rows by their values in these columns, for a foreign key that refers to others than its key. */
async function byValues(services: Services, task: Task, table: Table, columns: string[]) {
  const sortKeys = new Map<string, string>();
  for await (const items of dirtyPages(services, dirtyPartition(task, table.record))) {
    await mapAll(items, async (item) => {
      const cells = Object.entries((await readDirtyRow(services, table, item))?.row ?? {}).map(([name, value]) => ({
        name,
        value,
      }));
      sortKeys.set(textOf(columns.map((name) => matchColumn(cells, name)?.value ?? null)), item.sk);
    });
  }
  return sortKeys;
}

async function relate(services: Services, task: Task, tables: Table[]) {
  const byId = new Map(tables.map((table) => [table.planned.id, table]));
  const bySortKey = memoized(
    async (table: Table) => new Map((await outlinesOf(services, task, table)).map((one) => [one.sk, one])),
  );
  const indexes = new Map<string, ReturnType<typeof byValues>>();
  async function dirtyRowOf({ tables: ids, values, sk }: AwaitedRow): Promise<Outline | undefined> {
    const columns = Object.keys(values);
    for (const table of ids.flatMap((id) => byId.get(id) ?? [])) {
      const index = () =>
        getOrMake(indexes, JSON.stringify([table.planned.id, columns]), () => byValues(services, task, table, columns));
      const found = (await bySortKey(table)).get(sk ?? (await index()).get(textOf(Object.values(values))) ?? '');
      if (found) return found;
    }
    return undefined;
  }

  const waiters = (await mapAll(tables.filter(mayWait), (table) => outlinesOf(services, task, table))).flat();
  const [needs, awaited] = [new Map<string, AwaitedRow>(), new Map<string, Outline>()];
  for (const waiter of waiters) {
    if (!waiter.waitsFor) continue;
    const [id, row] = [idOf(waiter), await dirtyRowOf(waiter.waitsFor)];
    needs.set(id, waiter.waitsFor);
    if (row && idOf(row) !== id) awaited.set(id, row);
  }
  return { needs, awaited, ...followWaits(new Map([...awaited].map(([id, row]) => [id, idOf(row)]))) };
}

/** Reads the dirty rows only of tables that have rows which may wait, and of those that they wait for. */
export async function waitsIn(services: Services, task: Task, loaded?: Table[]) {
  const all = loaded ?? (await loadTables(services, task, task.tables));
  const tables = all.filter(({ record }) => record.counters.dirty > 0);
  const state = digest(tables.map(({ record }) => stateOf(task, record)).join());
  const { needs, awaited, waiting, roots } = await cached(services, `dirty waits ${state}`, async () => {
    const related = await relate(services, task, tables);
    return [related, related.needs.size * WAIT_CHARACTERS];
  });
  const sourceOf = (id: string | undefined) => task.byId.get(id ?? '')?.source;

  function ofRow(id: string): RowWaits {
    const [need, row] = [needs.get(id), awaited.get(id)];
    return {
      waitsFor: need
        ? { table: sourceOf(row?.table ?? need.tables[0]) ?? need.name, key: need.values, id: row ? idOf(row) : null }
        : null,
      waiting: waiting.get(id) ?? 0,
      rootId: roots.get(id) ?? null,
    };
  }

  /** The most waited for first. */
  function rootGroups(): Root[] {
    const waitingFor = (row: Outline) => waiting.get(idOf(row)) ?? 0;
    const rows = unique([...awaited.values()]).filter((row) => !awaited.has(idOf(row)));
    rows.sort((a, b) => waitingFor(b) - waitingFor(a));
    const groups = groupBy(rows, ({ table, cause, column }) => JSON.stringify([table, cause, column]));
    return [...groups.values()]
      .map((same) => {
        const first = same[0] as Outline;
        const { table, cause, column } = first;
        return {
          table: sourceOf(table) as string,
          cause,
          column,
          count: same.length,
          waiting: sum(same.map(waitingFor)),
          id: idOf(first),
        };
      })
      .sort((a, b) => b.waiting - a.waiting);
  }
  return { ofRow, rootGroups };
}

export const rootsOf = async (services: Services, task: Task, loaded?: Table[]) =>
  (await waitsIn(services, task, loaded)).rootGroups();
