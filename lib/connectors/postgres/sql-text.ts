// Looks into SQL as the catalog prints it, without mistaking what is in quotes for syntax.

import { quotedText, symbolOf, tokenize } from '../../model/expressions/tokens.ts';

/** The items of the first list in parentheses, and the place after it. */
export function firstList(sql: string): { items: string[]; end: number } {
  const items: string[] = [];
  let [depth, start] = [0, 0];
  for (const token of tokenize(sql, 'postgres')) {
    const sign = symbolOf(token);
    if (sign === '(' && ++depth === 1) start = token.end;
    if (depth === 1 && (sign === ',' || sign === ')')) {
      items.push(sql.slice(start, token.start).trim());
      start = token.end;
    }
    if (sign === ')' && --depth === 0) return { items, end: start };
  }
  return { items, end: sql.length };
}

export const literal = (text: string) => quotedText(text, 'postgres');

/** With `standard_conforming_strings` off, a backslash would end a plain literal early, and its rest would be run. */
export function withPortableLiterals(sql: string): string {
  if (!sql.includes('\\')) return sql;
  let [portable, done] = ['', 0];
  for (const { kind, value, start, end } of tokenize(sql, 'postgres')) {
    if (kind !== 'text' || sql[start] !== "'") continue;
    portable += sql.slice(done, start) + literal(value);
    done = end;
  }
  return portable + sql.slice(done);
}
