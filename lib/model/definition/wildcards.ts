// Names with `*`. The console's bundle has this file too, so it imports no schema of zod's.

import { splitName } from '../schema/names.ts';

/** `*` stands for any text, and case does not count. */
function matchesText(pattern: string, text: string): boolean {
  const [first = '', ...parts] = pattern.toLowerCase().split('*');
  const [name, last] = [text.toLowerCase(), parts.pop()];
  if (last === undefined) return name === first;
  let from = first.length;
  for (const part of parts) {
    const at = name.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && from <= name.length - last.length;
}

/** Whether `schema.table` meets a pattern. One without a schema is met in any. */
export function matchesTable(pattern: string, qualified: string): boolean {
  const [wanted, { schema = '', table }] = [splitName(pattern), splitName(qualified)];
  return matchesText(wanted.schema ?? '*', schema) && matchesText(wanted.table, table);
}
