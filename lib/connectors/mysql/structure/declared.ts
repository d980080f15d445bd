// What only SHOW CREATE TABLE tells. MariaDB's information_schema turns an expression's emoji into question marks.

import { symbolOf, type Token, tokenize } from '../../../model/expressions/tokens.ts';
import { respelt } from '../expressions.ts';

export interface Declared {
  /** By the column's name. */
  columns: Map<string, { default?: string; generated?: string; check?: string }>;
  checks: { name: string; condition: string }[];
  /** By the name of a full-text index. */
  parsers: Map<string, string>;
  /** The partition that takes whatever no other lists. */
  defaultPartition?: string;
}

/** A token, or a pair of brackets with all between them. */
type Term = Token & { inside?: Term[] };

function termsOf(sql: string): Term[] {
  const open: Term[][] = [[]];
  for (const token of tokenize(sql, 'mysql')) {
    if (symbolOf(token) === ')' && open.length > 1) {
      const inside = open.pop();
      Object.assign(open.at(-1)?.at(-1) as Term, { inside, end: token.end });
    } else open.at(-1)?.push(token);
    if (symbolOf(token) === '(') open.push([]);
  }
  return open[0] as Term[];
}

function clausesOf(list: Term | undefined): Term[][] {
  const clauses: Term[][] = [[]];
  for (const term of list?.inside ?? []) {
    if (symbolOf(term) === ',') clauses.push([]);
    else clauses.at(-1)?.push(term);
  }
  return clauses;
}

const AFTER_DEFAULT = ['on', 'comment', 'check', 'without', 'invisible', 'auto_increment'];

function following(terms: Term[], word: string): Term[] {
  const at = terms.findIndex((term) => symbolOf(term) === word);
  return at < 0 ? [] : terms.slice(at + 1);
}

export function declaredIn(definition = ''): Declared {
  const textOf = (terms: Term[] = []) => terms[0] && respelt(definition.slice(terms[0].start, terms.at(-1)?.end));
  const [body, ...lists] = termsOf(definition).filter(({ inside }) => inside);
  const declared: Declared = { columns: new Map(), checks: [], parsers: new Map() };
  for (const [first, ...rest] of clausesOf(body)) {
    const check = textOf(following(rest, 'check')[0]?.inside);
    const parser = following(rest, 'parser')[0]?.value;
    if (symbolOf(first) === 'constraint' && check)
      declared.checks.push({ name: rest[0]?.value ?? '', condition: check });
    if (symbolOf(first) === 'fulltext' && parser) declared.parsers.set(rest[1]?.value ?? '', parser);
    if (first?.kind !== 'name') continue;
    const given = following(rest, 'default');
    const end = given.findIndex((term) => AFTER_DEFAULT.includes(symbolOf(term)));
    declared.columns.set(first.value, {
      default: textOf(end < 0 ? given : given.slice(0, end)),
      generated: textOf(following(rest, 'as')[0]?.inside),
      check,
    });
  }
  declared.defaultPartition = clausesOf(lists.at(-1)).find(
    ([, , bounds]) => symbolOf(bounds) === 'default',
  )?.[1]?.value;
  return declared;
}
