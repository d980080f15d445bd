// Turns COPY's lines into one text[] a column, in the binary form, which the server takes without parsing it.

import { sum } from '../../../general/collections.ts';

import { BACKSLASH, N, NEWLINE, TAB } from '../../../model/values/copy-bytes.ts';

const TEXT_OID = 25;
const HEAD_BYTES = 20;

/** By the letter after a backslash, the byte that it stands for. */
const UNESCAPES = Uint8Array.from({ length: 256 }, (_, letter) => letter);
for (const [at, letter] of Buffer.from('bfnrtv').entries()) UNESCAPES[letter] = '\b\f\n\r\t\v'.charCodeAt(at);

/** What each column needs at most. */
function measure(lines: Buffer, width: number): { sizes: number[]; count: number } {
  const sizes = new Array<number>(width).fill(HEAD_BYTES);
  let [count, column, start] = [0, 0, 0];
  for (let at = 0; at < lines.length; at++) {
    const byte = lines[at] as number;
    if (byte > NEWLINE || byte < TAB) continue;
    (sizes[column] as number) += 4 + at - start;
    start = at + 1;
    column = byte === TAB ? column + 1 : 0;
    if (byte === NEWLINE) count++;
  }
  return { sizes, count };
}

export function textArrays(lines: Buffer, width: number): Buffer[] {
  const { sizes, count } = measure(lines, width);
  const out = Buffer.allocUnsafe(sum(sizes));
  const starts = sizes.map((_, column) => sum(sizes.slice(0, column)));
  // One dimension, which may have NULLs and counts from 1.
  for (const start of starts)
    for (const [at, number] of [1, 1, TEXT_OID, count, 1].entries()) out.writeInt32BE(number, start + 4 * at);
  const ends = starts.map((start) => start + HEAD_BYTES);
  for (let at = 0, column = 0; at < lines.length; at++, column = column + 1 === width ? 0 : column + 1) {
    const head = ends[column] as number;
    let end = head + 4;
    const isNull = lines[at] === BACKSLASH && lines[at + 1] === N;
    if (isNull) at += 2;
    for (let byte = lines[at] as number; byte > NEWLINE || byte < TAB; byte = lines[++at] as number)
      out[end++] = byte === BACKSLASH ? (UNESCAPES[lines[++at] as number] as number) : byte;
    out.writeInt32BE(isNull ? -1 : end - head - 4, head);
    ends[column] = end;
  }
  return starts.map((start, column) => out.subarray(start, ends[column]));
}
