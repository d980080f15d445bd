// Under the source's collation a child may spell its parent's key otherwise, such as `abc` for `ABC`.

import { groupBy, unique } from '../../general/collections.ts';
import type { Value } from '../../model/values/image.ts';
import type { ChildLink } from './links.ts';
import type { Walker } from './walk.ts';

/** The spellings in one of the child's columns that the source calls equal to each of the texts. */
async function spellingsIn({ transaction, source }: Walker, { child }: ChildLink, column: string, texts: string[]) {
  const found = await transaction.findSpellings(child.table, column, texts);
  const [only] = texts;
  if (found.every((text) => texts.length === 1 && text === only)) return texts.map((text) => [text]);
  const names = (await source.identify?.(child.planned, column, [...texts, ...found])) ?? [];
  const byName = groupBy(found.keys(), (at) => names[texts.length + at]);
  return texts.map((text, at) =>
    unique([text, ...(byName.get(names[at]) ?? []).map((place) => found[place] as string)]),
  );
}

/** For each of the parents' values, all that the child's rows may refer to them by. */
export async function spellingsOf(walker: Walker, link: ChildLink, values: Value[][]): Promise<Value[][][]> {
  let all = values.map((own) => [own]);
  for (const column of values.length > 0 ? link.collated : []) {
    const place = link.columns.indexOf(column);
    const texts = values.map((own) => own[place] as string);
    const spellings = await spellingsIn(walker, link, column, texts);
    all = all.map((known, at) => known.flatMap((own) => (spellings[at] ?? []).map((text) => own.with(place, text))));
  }
  return all;
}
