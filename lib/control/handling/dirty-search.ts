// Finding dirty rows by key, sorting them and jumping among them. The store keeps them by a digest of the key, so this
// reads a table's rows once, and keeps an outline of them for as long as they stay as they are.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { JsonError, parseExactly, toValue } from '../../general/json.ts';
import { digest, plural } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import type { Table } from '../../model/state/table.ts';
import { dirtyPartition } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { canonicalNumber } from '../../model/values/numbers.ts';
import type { Services } from '../../ports/services.ts';
import type { ListFilter } from '../../store/dirty-list.ts';
import { DirtyPage, mayMatch, readDirtyKey } from '../../store/dirty-list.ts';
import type { DirtyItem } from '../../store/dirty-rows.ts';
import { dirtyIdOf, dirtyPages, getDirtyItems, passes } from '../../store/dirty-rows.ts';
import { cached } from '../../store/documents.ts';

/** As many as can be read well within a request's time. */
const MOST_SEARCHED = 300_000;
const OUTLINE_CHARACTERS = 100;
const HEX_DIGITS = [...'0123456789abcdef'];

export const DIRTY_ORDERS = ['key', 'newest', 'oldest'] as const;

export interface Search extends ListFilter {
  /** One value, or a JSON array of them. */
  key?: string;
  order?: (typeof DIRTY_ORDERS)[number];
  offset: number;
  limit: number;
}

interface Outline extends Pick<DirtyItem, 'sk' | 'sequence' | 'cause' | 'column' | 'failedAt'> {
  table: string;
  key: string[];
}

function outlinesOf(services: Services, task: Task, table: Table): Promise<Outline[]> {
  const { planned, record } = table;
  const partition = dirtyPartition(task, record);
  const outline = async (item: DirtyItem): Promise<Outline> => {
    const { sk, sequence, cause, column, failedAt } = item;
    const key = Object.values((await readDirtyKey(services, table, item)) ?? {}).map((value) => value ?? '');
    return { table: planned.id, sk, sequence, cause, column, failedAt, key };
  };
  const scan = async (digit: string) => {
    const pages: Outline[][] = [];
    for await (const items of dirtyPages(services, partition, { between: [digit, `${digit}g`] }))
      pages.push(await mapAll(items, outline));
    return pages.flat();
  };
  const state = digest(JSON.stringify([partition, record.dirtySequence, record.epoch, record.causes]));
  return cached(services, `dirty outlines ${state}`, async () => {
    // Sixteen ranges at once are quicker only where there is more than a page.
    const outlines = (await mapAll(record.counters.dirty > 2000 ? HEX_DIGITS : [''], scan)).flat();
    return [outlines, outlines.length * OUTLINE_CHARACTERS];
  });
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
  const list = listIn(text) ?? [];
  const matching = (spell: (value: string) => string) => {
    const [single, several] = [spell(text), list.map(spell)];
    return outlines.filter(({ key }) => {
      const own = key.map(spell);
      return (
        own.includes(single) ||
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

export async function searchDirty(services: Services, task: Task, all: Table[], search: Search) {
  const tables = new Map(all.filter((table) => mayMatch(table, search)).map((table) => [table.planned.id, table]));
  const count = sum([...tables.values()].map(({ record }) => record.counters.dirty));
  if (count > MOST_SEARCHED) {
    throw new Problem(
      400,
      `${plural(count, 'dirty row')} are more than the ${MOST_SEARCHED.toLocaleString('en-US')} that can be searched or sorted at once. Choose a table, or export them.`,
    );
  }
  const outlines = (await mapAll(tables.values(), (table) => outlinesOf(services, task, table), 4))
    .flat()
    .filter((outline) => passes(outline, search));
  const found = search.key === undefined ? outlines : withKey(outlines, search.key);
  const byAge = (a: Outline, b: Outline) => a.failedAt - b.failedAt || a.sequence - b.sequence;
  const orders: Record<(typeof DIRTY_ORDERS)[number], typeof byAge> = {
    oldest: byAge,
    newest: (a, b) => byAge(b, a),
    key: (a, b) => compareKeys(a.key, b.key),
  };
  const wanted = found.sort(orders[search.order ?? 'oldest']).slice(search.offset, search.offset + search.limit);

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
  let next = search.offset;
  for (const outline of wanted) {
    const item = byId.get(dirtyIdOf(outline.table, outline));
    if (item && !page.hasRoomFor(item)) break;
    if (item) await page.add(tables.get(outline.table) as Table, item);
    next++;
  }
  return { rows: page.rows, total: found.length, next: next < found.length ? next : undefined };
}
