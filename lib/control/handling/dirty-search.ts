// Finding dirty rows by key, sorting them and jumping among them.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { JsonError, parseExactly, toValue } from '../../general/json.ts';
import { plural } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { canonicalNumber } from '../../model/values/numbers.ts';
import type { Services } from '../../ports/services.ts';
import type { ListFilter } from '../../store/dirty-list.ts';
import { DirtyPage, mayMatch } from '../../store/dirty-list.ts';
import type { Outline } from '../../store/dirty-outlines.ts';
import { outlinesOf } from '../../store/dirty-outlines.ts';
import { dirtyIdOf, getDirtyItems, mayHold, passes } from '../../store/dirty-rows.ts';

/** As many as can be read well within a request's time. */
const MOST_SEARCHED = 300_000;

export const DIRTY_ORDERS = ['key', 'newest', 'oldest'] as const;

export interface Search extends ListFilter {
  /** One value, or a JSON array of them. */
  key?: string;
  order?: (typeof DIRTY_ORDERS)[number];
  offset: number;
  limit: number;
}

function listIn(text: string): string[] | undefined {
  try {
    const parsed = parseExactly(text);
    return Array.isArray(parsed) ? parsed.map((value) => toValue(value) ?? '') : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

const loosely = (value: string) => canonicalNumber(value.trim()).toLowerCase();

/** One value matches any column of a key. A list is a whole key of several columns, or several keys of one. */
function withKey(outlines: Outline[], text: string): Outline[] {
  // As the list shows a key of several columns.
  const [list, shown] = [listIn(text) ?? [], text.split(',').map((part) => part.trim())];
  const matching = (spell: (value: string) => string) => {
    const [single, several] = [spell(text), list.map(spell)];
    const whole = shown.map(spell).join();
    return outlines.filter(({ key }) => {
      const own = key.map(spell);
      return (
        own.includes(single) ||
        (own.length > 1 && own.join().replace(/\s*,\s*/g, ',') === whole) ||
        (own.length === 1 ? several.includes(own[0] as string) : own.length > 1 && isDeepStrictEqual(own, several))
      );
    });
  };
  const exact = matching((value) => value);
  // A UUID may be pasted in the other case, and 7 may have come as "7.0".
  return exact.length > 0 ? exact : matching(loosely);
}

const collator = new Intl.Collator('en', { numeric: true });

function compareKeys(a: string[], b: string[]): number {
  for (const [at, one] of a.entries()) {
    const other = b[at] ?? '';
    // Where either is no number, or they differ only past a double's digits, the collator decides.
    const difference = Number(one) - Number(other) || collator.compare(one, other);
    if (difference) return difference;
  }
  return a.length - b.length;
}

/** Each table's, in the order of their keys if that is asked for. */
async function matching(services: Services, task: Task, tables: Table[], search: Search): Promise<Outline[][]> {
  const count = sum(tables.map(({ record }) => record.counters.dirty));
  if (count > MOST_SEARCHED) {
    throw new Problem(
      400,
      `${plural(count, 'dirty row')} are more than the ${MOST_SEARCHED.toLocaleString('en-US')} that can be searched or sorted at once. Choose a table, or export them.`,
    );
  }
  return mapAll(tables, async (table) => {
    const outlines = await outlinesOf(services, task, table);
    // In place, so that the next page finds the kept outlines sorted.
    if (search.order === 'key') outlines.sort((a, b) => compareKeys(a.key, b.key));
    return outlines.filter((outline) => passes(outline, search));
  });
}

async function amongAll(services: Services, task: Task, tables: Table[], search: Search) {
  const { key, order = 'oldest', offset, limit } = search;
  const outlines = (await matching(services, task, tables, search)).flat();
  const found = key === undefined ? outlines : withKey(outlines, key);
  const sign = order === 'newest' ? -1 : 1;
  if (order !== 'key') found.sort((a, b) => sign * (a.failedAt - b.failedAt || a.sequence - b.sequence));
  return { wanted: found.slice(offset, offset + limit), total: found.length };
}

/** A table counts only so many columns apart, so a count that names none may hold rows of the wanted one. */
const isCounted = ({ record }: Table, filter: ListFilter) =>
  filter.column === undefined || record.causes.every((counted) => counted.column !== null || !mayHold(counted, filter));

/** The tables' counts tell which of them are on the page, so no other is read. */
async function byCounts(services: Services, task: Task, tables: Table[], search: Search) {
  const onPage: Table[] = [];
  let [total, before] = [0, 0];
  for (const table of tables) {
    const start = total;
    total += sum(table.record.causes.map((counted) => (passes(counted, search) ? counted.count : 0)));
    if (total <= search.offset) before = total;
    else if (start < search.offset + search.limit) onPage.push(table);
  }
  const { wanted } = await amongAll(services, task, onPage, { ...search, offset: search.offset - before });
  return { wanted, total };
}

export async function searchDirty(services: Services, task: Task, all: Table[], search: Search) {
  const chosen = all.filter((table) => mayMatch(table, search));
  const goesByCounts =
    search.order === 'key' && search.key === undefined && chosen.every((table) => isCounted(table, search));
  const { wanted, total } = await (goesByCounts ? byCounts : amongAll)(services, task, chosen, search);

  const tables = new Map(chosen.map((table) => [table.planned.id, table]));
  const stored = await mapAll(
    groupBy(wanted, ({ table }) => table),
    async ([id, own]) => {
      const sortKeys = own.map(({ sk }) => sk);
      const items = await getDirtyItems(services, task, (tables.get(id) as Table).record, sortKeys);
      return items.map((item) => [dirtyIdOf(id, item), item] as const);
    },
  );
  const byId = new Map(stored.flat());
  const page = new DirtyPage(services, search.limit);
  let next = search.offset + search.limit;
  for (const [at, outline] of wanted.entries()) {
    const item = byId.get(dirtyIdOf(outline.table, outline));
    if (item && !page.hasRoomFor(item)) {
      next = search.offset + at;
      break;
    }
    if (item) await page.add(tables.get(outline.table) as Table, item);
  }
  return { rows: page.rows, total, next: next < total ? next : undefined };
}
