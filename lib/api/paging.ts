import { z } from 'zod';
import { Problem } from '../model/problem.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Query } from '../ports/aws.ts';
import type { Services } from '../ports/services.ts';
import { PAGE_BYTES } from '../store/dirty-list.ts';
import { answerBytes } from './limits.ts';

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().max(600).optional(),
});
export type PageQuery = z.output<typeof pageQuery>;

export const flag = z.stringbool().optional();

export const pageOf = <T extends z.ZodType>(item: T) =>
  z.object({ items: z.array(item), cursor: z.string().nullable() });

const badCursor = () =>
  new Problem(400, 'The cursor is not one that this list gave. Leave it out to start from the beginning.');

export const encodeCursor = (position: string) => Buffer.from(position).toString('base64url');

export function decodeCursor(cursor: string | undefined, form = /^\P{Cc}+$/u): string | undefined {
  if (!cursor) return undefined;
  const position = Buffer.from(cursor, 'base64url').toString();
  if (encodeCursor(position) !== cursor || !form.test(position)) throw badCursor();
  return position;
}

const startOf = ({ cursor }: PageQuery) => Number(decodeCursor(cursor, /^\d+$/) ?? 0);

/** The most that `slice` may answer. */
export const windowOf = <T>(all: T[], query: PageQuery) => all.slice(startOf(query), startOf(query) + query.limit);

/** For a list that is at hand whole. */
export function slice<T>(all: T[], query: PageQuery) {
  const start = startOf(query);
  const items: T[] = [];
  let size = 0;
  for (const item of windowOf(all, query)) {
    if (size > PAGE_BYTES) break;
    size += answerBytes(item);
    items.push(item);
  }
  return { items, cursor: start + items.length < all.length ? encodeCursor(String(start + items.length)) : null };
}

/** A filter that matches little answers a short page and a cursor, rather than run out of time. */
const MOST_QUERIES = 20;

/** One page of a partition. `view` answers undefined for an item that is left out. */
export async function listItems<T extends Item, View>(
  { items, clock }: Services,
  pk: string,
  { limit, cursor, descending, between }: PageQuery & Pick<Query, 'descending' | 'between'>,
  view: (item: T) => View | undefined | Promise<View | undefined>,
) {
  const views: View[] = [];
  let after = decodeCursor(cursor);
  if (after !== undefined && between && (after < between[0] || after > between[1])) {
    // A range such as "the last hour" moves on between two pages, and may leave the cursor past its end.
    const isPastEnd = descending ? after < between[0] : after > between[1];
    if (isPastEnd) return { items: views, cursor: null };
    throw badCursor();
  }
  let size = 0;
  for (let queries = 0; queries < MOST_QUERIES; queries++) {
    // At first one more than asked for, so that the last page has no cursor.
    const page = await items.query<T>(pk, { after, limit: queries === 0 ? limit + 1 : undefined, descending, between });
    for (const item of page.items) {
      if (after && (views.length === limit || size > PAGE_BYTES)) return { items: views, cursor: encodeCursor(after) };
      after = item.sk;
      const shown = (item.expiresAt ?? Number.POSITIVE_INFINITY) * 1000 > clock.now() ? await view(item) : undefined;
      if (shown === undefined) continue;
      views.push(shown);
      size += answerBytes(shown);
    }
    if (page.next === undefined) return { items: views, cursor: null };
    after = page.next;
  }
  return { items: views, cursor: encodeCursor(after as string) };
}
