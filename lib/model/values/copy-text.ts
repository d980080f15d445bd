// The text format of PostgreSQL's COPY.
import type { Value } from './image.ts';

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const UNESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const SPECIAL = /[\\\t\n\r]/;

function field(value: Value): string {
  if (value === null) return '\\N';
  return SPECIAL.test(value) ? value.replace(/[\\\t\n\r]/g, (character) => ESCAPES[character] as string) : value;
}

export function formatCopy(rows: Value[][]): Buffer {
  let lines = '';
  for (const row of rows)
    for (let at = 0; at < row.length; at++) lines += field(row[at] ?? null) + (at === row.length - 1 ? '\n' : '\t');
  return Buffer.from(lines);
}

export function valueOfField(text: string): Value {
  if (!text.includes('\\')) return text;
  return text === '\\N' ? null : text.replace(/\\(.)/gs, (_, character: string) => UNESCAPES[character] ?? character);
}

export const parseCopy = (data: Buffer, charset?: BufferEncoding): Value[][] =>
  data
    .toString(charset)
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t').map(valueOfField));
