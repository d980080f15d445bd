/** Up to this many, a loop copies faster than a call. */
const FEW_BYTES = 64;

/** Answers where the copy ends. */
export function copyBytes(from: Buffer, start: number, end: number, to: Buffer, at: number): number {
  if (end - start > FEW_BYTES) return at + from.copy(to, at, start, end);
  let next = at;
  for (let place = start; place < end; place++) to[next++] = from[place] as number;
  return next;
}
