// Looks into SQL as the catalog prints it, without mistaking what is in quotes for syntax.

const QUOTED = /"[^"]*(?:""[^"]*)*"|(?<![\w$])[eE]'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'|'[^']*(?:''[^']*)*'/gs;

/** As long as `sql`, with each quoted name and literal turned into one word. */
export const masked = (sql: string) => sql.replace(QUOTED, (text) => '_'.repeat(text.length));

/** The items of the first list in parentheses, and the place after it. */
export function firstList(sql: string): { items: string[]; end: number } {
  const items: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: sign, index } of masked(sql).matchAll(/[(),]/g)) {
    if (sign === '(' && ++depth === 1) start = index + 1;
    if (sign === '(') continue;
    if (depth === 1) {
      items.push(sql.slice(start, index).trim());
      start = index + 1;
    }
    if (sign === ')' && --depth === 0) return { items, end: start };
  }
  return { items, end: sql.length };
}

export const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** With `standard_conforming_strings` off, a backslash would end a plain literal early, and its rest would be run. */
export const withPortableLiterals = (sql: string) =>
  sql.replace(QUOTED, (text) => (text[0] === "'" && text.includes('\\') ? `E${text.replaceAll('\\', '\\\\')}` : text));

const WORDS = new RegExp(`${QUOTED.source}|[\\p{L}_][\\p{L}\\d_$]*`, 'gsu');

/** Puts `replacement` wherever a printed expression reads the column's value, and does not only ask whether it has one. */
export const replaceColumn = (sql: string, column: string, replacement: string) =>
  sql.replace(WORDS, (word, at: number) => {
    const name = word[0] === '"' ? word.slice(1, -1).replaceAll('""', '"') : word;
    if (name !== column || word[0] === "'") return word;
    const [before, after] = [sql.slice(Math.max(0, at - 8), at), sql.slice(at + word.length, at + word.length + 12)];
    return /(::|\.|COLLATE )$/.test(before) || /^([(.]| IS (NOT )?NULL)/.test(after) ? word : replacement;
  });
