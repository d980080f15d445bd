// What the text of a MySQL statement that writes rows says of where they may go.
import { type TableName, takeName, withoutSettings } from './mysql-statement.ts';
import { takePhrase, tokensOf, unquote } from './mysql-tokens.ts';

export interface Write {
  /** Its one table, or else all that it names before its conditions. Empty if it only calls a routine. */
  written: TableName[];
  /** Each word that could be the name of a table that it reads. */
  named: TableName[];
  /** Each word that is followed by a bracket, as a function's name is. */
  called: TableName[];
}

const MODIFIERS = ['low_priority', 'high_priority', 'delayed', 'quick', 'ignore', 'into'];
const NAME = /^(?!\d+$)[`"\w$\u{80}-\u{10ffff}]/u;

/** `a.b.c` may be a table and its column, or begin with a database, so each pair counts. */
function namesIn(tokens: string[], isWanted = (_at: number) => true): TableName[] {
  const names = new Map<string, TableName>();
  for (const [at, token] of tokens.entries()) {
    if (!NAME.test(token) || !isWanted(at)) continue;
    const schema = tokens[at - 1] === '.' ? unquote(tokens[at - 2]) : undefined;
    names.set(`${schema}.${token}`, { schema, name: unquote(token) });
  }
  return [...names.values()];
}

/** The tokens before the first of these words that stands outside brackets. */
function upTo(tokens: string[], word: string): string[] {
  let depth = 0;
  const end = tokens.findIndex((token, at) => {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    return depth === 0 && token.toLowerCase() === word && tokens[at - 1] !== '.';
  });
  return end < 0 ? tokens : tokens.slice(0, end);
}

/** Takes the name off where a list of columns may follow it, which would look like a call. */
function takeWritten(tokens: string[]): TableName[] {
  const verb = tokens.shift()?.toLowerCase();
  if (verb === 'load') tokens.splice(0, upTo(tokens, 'table').length + 1);
  while (takePhrase(tokens, ...MODIFIERS));
  if (verb === 'insert' || verb === 'replace' || verb === 'load') return [takeName(tokens)];
  if (verb !== 'update' && verb !== 'delete' && verb !== 'with') return [];
  if (verb === 'delete') takePhrase(tokens, 'from');
  const tables = upTo(tokens, verb === 'update' ? 'set' : 'where');
  const isOne = verb !== 'with' && !tables.some((token) => /^(,|\(|\{|from|using|(straight_)?join)$/i.test(token));
  return isOne ? [takeName(tables.slice())] : namesIn(tables);
}

export function writeOf(sql: string): Write {
  const tokens = withoutSettings(tokensOf(sql));
  const written = takeWritten(tokens);
  const isCall = (at: number) => tokens[at + 1] === '(' && tokens[at]?.toLowerCase() !== 'value';
  return { written, named: namesIn(tokens), called: namesIn(tokens, isCall) };
}
