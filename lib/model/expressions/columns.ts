// The columns that an expression names. It need not be one that is understood otherwise.

import { unique } from '../../general/collections.ts';
import type { Engine } from './dialect.ts';
import type { Token } from './tokens.ts';
import { quotedName, symbolOf, tokenize } from './tokens.ts';

/** PostgreSQL prints its keywords in upper case, but for these, and quotes any name that is not in lower case. */
const LOWER_CASE_KEYWORDS = new Set(['true', 'false']);
/** The further words of a type such as `timestamp(3) without time zone` or `interval day to second`. */
const TYPE_WORDS = /^(varying|precision|with|without|time|zone|year|month|day|hour|minute|second|to)$/;

function isPostgresColumn(tokens: Token[], at: number, sql: string): boolean {
  const token = tokens[at];
  if (token?.kind !== 'word') return token?.kind === 'name';
  if (sql.slice(token.start, token.end) !== token.value || LOWER_CASE_KEYWORDS.has(token.value)) return false;
  if (symbolOf(tokens[at - 2]) === 'extract' && symbolOf(tokens[at + 1]) === 'from') return false;
  const before = tokens[at - 1];
  const followsOperand =
    symbolOf(before) === ')' || (before?.kind === 'word' && /[a-z]/.test(sql.charAt(before.start)));
  return !(followsOperand && TYPE_WORDS.test(token.value));
}

export function columnTokens(sql: string, engine: Engine): Token[] {
  const tokens = tokenize(sql, engine);
  return tokens.filter(
    (token, at) =>
      !['::', '.', 'collate'].includes(symbolOf(tokens[at - 1])) &&
      !['(', '.', '=>'].includes(symbolOf(tokens[at + 1])) &&
      (engine === 'mysql' ? token.kind === 'name' : isPostgresColumn(tokens, at, sql)),
  );
}

/** `sql` is as a catalog prints it. Each comes once. */
export const columnsOf = (sql: string, engine: Engine): string[] =>
  unique(columnTokens(sql, engine).map(({ value }) => value));

/** All else stays as it is, and so does a column that keeps its name. */
export function withColumnsRenamed(sql: string, engine: Engine, rename: (name: string) => string): string {
  let [renamed, done] = ['', 0];
  for (const { value, start, end } of columnTokens(sql, engine)) {
    const name = rename(value);
    if (name === value) continue;
    renamed += sql.slice(done, start) + quotedName(name, engine);
    done = end;
  }
  return renamed + sql.slice(done);
}
