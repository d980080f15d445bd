import type { OrphanSearch } from '../../ports/target.ts';

/** What follows the select list in a query for the child's rows, as `t`, that refer to no row of the parent. */
export function fromOrphans(
  child: string,
  parent: string,
  { by, to, under, limit }: OrphanSearch,
  quote: (name: string) => string,
  refersTo = (own: string, referred: string, _at: number) => `${referred} = ${own}`,
): string {
  const refers = by.map((name, at) => refersTo(`t.${quote(name)}`, `p.${quote(to[at] as string)}`, at)).join(' and ');
  const isSet = by.map((name) => `t.${quote(name)} is not null`).join(under?.isMatchFull ? ' or ' : ' and ');
  const end = limit === undefined ? '' : ` limit ${limit}`;
  return `from ${child} t where (${isSet}) and not exists (select 1 from ${parent} p where ${refers})${end}`;
}
