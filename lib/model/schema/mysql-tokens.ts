// Cuts a MySQL statement into words, names, strings and signs.

// The server runs what stands in a comment that opens with `!`, so only such a comment's marks are dropped.
// What is never closed runs to the end, or each later opening would be searched to the end again.
const SKIPPED = String.raw`/\*M?!\d*|\*/|/\*[\s\S]*?(?:\*/|$)|(?:--\s|#).*|;`;
const quoted = (mark: string) => String.raw`${mark}[^${mark}\\]*(?:(?:${mark}${mark}|\\[\s\S]?)[^${mark}\\]*)*`;
const KEPT = String.raw`(?:\x60[^\x60]*(?:\x60|$))+|${quoted("'")}(?:'|$)|${quoted('"')}(?:"|$)|[\w$\u{80}-\u{10ffff}]+|\S`;
const TOKEN = new RegExp(`${SKIPPED}|(${KEPT})`, 'gu');

export function tokensOf(sql: string): string[] {
  const tokens: string[] = [];
  for (const [, token] of sql.matchAll(TOKEN)) if (token) tokens.push(token);
  return tokens;
}

/** Under NO_BACKSLASH_ESCAPES a text can end in a backslash, and then seems to swallow the rest of its statement. */
export const endsInOpenText = (sql: string) => tokensOf(`${sql}\n.`).at(-1) !== '.';

/** Removes the brackets that the tokens begin with, if any, and answers them with all that they enclose. */
export function takeBrackets(tokens: string[]): string[] {
  if (tokens[0] !== '(') return [];
  let depth = 0;
  const end = tokens.findIndex((token) => {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    return depth === 0;
  });
  return tokens.splice(0, end + 1);
}

/** Double quotes enclose a name under the mode ANSI_QUOTES. */
export function unquote(token = ''): string {
  const [quote = ''] = token;
  return quote === '`' || quote === '"' ? token.slice(1, -1).replaceAll(quote + quote, quote) : token;
}

export function splitAtCommas(tokens: string[]): string[][] {
  const clauses: string[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    if (token === ',' && depth === 0) clauses.push([]);
    else clauses.at(-1)?.push(token);
  }
  return clauses;
}

/** Removes the first of these phrases that the tokens begin with, and answers whether there was one. */
export function takePhrase(tokens: string[], ...phrases: string[]): boolean {
  const words = phrases
    .map((phrase) => phrase.split(' '))
    .find((phrase) => phrase.every((word, at) => tokens[at]?.toLowerCase() === word));
  tokens.splice(0, words?.length ?? 0);
  return words !== undefined;
}
