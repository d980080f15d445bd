// Spells lines of PostgreSQL's COPY byte by byte, so that no string is made of a value.

export const [BACKSLASH, TAB, NEWLINE, N] = Buffer.from('\\\t\nN') as unknown as [number, number, number, number];

const ESCAPED = [...Buffer.from('\\\t\n\r')];
/** From here on, searching a value for each of those costs less than looking at each of its bytes. */
const LONG_VALUE_BYTES = 256;

/** By byte, the letter that stands for it after a backslash, or zero. */
const ESCAPES = new Uint8Array(256);
for (const [at, byte] of ESCAPED.entries()) ESCAPES[byte] = '\\tnr'.charCodeAt(at);

const isPlain = (value: Buffer) => !ESCAPED.some((byte) => value.includes(byte));

/** Puts a part of `source` and a tab at `start`, and answers where they end. Escaping doubles a value at most. */
export function putField(lines: Buffer, start: number, source: Buffer, from: number, to: number): number {
  let end = start;
  if (to - from >= LONG_VALUE_BYTES && isPlain(source.subarray(from, to))) end += source.copy(lines, start, from, to);
  else {
    for (let at = from; at < to; at++) {
      const byte = source[at] as number;
      const letter = ESCAPES[byte] as number;
      if (letter !== 0) lines[end++] = BACKSLASH;
      lines[end++] = letter || byte;
    }
  }
  lines[end] = TAB;
  return end + 1;
}

export function putNull(lines: Buffer, start: number): number {
  lines[start] = BACKSLASH;
  lines[start + 1] = N;
  lines[start + 2] = TAB;
  return start + 3;
}

/** In place of the last field's tab. */
export function endLine(lines: Buffer, end: number): void {
  lines[end - 1] = NEWLINE;
}
