import type { Item } from '../model/stored/stored.ts';
import type { Items, Query } from '../ports/aws.ts';

export async function* pagesOf<T extends Item>(items: Items, pk: string, query: Query = {}): AsyncGenerator<T[]> {
  let { after } = query;
  do {
    const page = await items.query<T>(pk, { ...query, after });
    yield page.items;
    after = page.next;
  } while (after !== undefined);
}

export async function queryAll<T extends Item>(items: Items, pk: string, query?: Query): Promise<T[]> {
  const all: T[] = [];
  for await (const page of pagesOf<T>(items, pk, query)) for (const item of page) all.push(item);
  return all;
}
