// Cuts a MySQL statement into words, names, strings and signs.

// The server runs what stands in a comment that opens with `!`, so only such a comment's marks are dropped.
const SKIPPED = String.raw`/\*M?!\d*|\*/|/\*[\s\S]*?\*/|(?:--\s|#).*|;`;
const KEPT = String.raw`\x60(?:[^\x60]|\x60\x60)*\x60|'(?:[^'\\]|''|\\[\s\S])*'|"(?:[^"\\]|""|\\[\s\S])*"|[\w$\u{80}-\u{10ffff}]+|\S`;
const TOKEN = new RegExp(`${SKIPPED}|(${KEPT})`, 'gu');
const LONGEST_STATEMENT = 200_000;

export const tokensOf = (sql: string, longest = LONGEST_STATEMENT): string[] =>
  [...sql.slice(0, longest).matchAll(TOKEN)].flatMap(([, token]) => token ?? []);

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
