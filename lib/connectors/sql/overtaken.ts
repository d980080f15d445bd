// Where rows do not depend on each other, a key that is written many times needs only its last write. Besides the
// work, this spares the database a chain of row versions that each later write would have to walk.
import { hasRepeatedKeys } from '../../general/collections.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { EncodedWrite } from './writes.ts';

function covers(later: EncodedWrite, earlier: EncodedWrite): boolean {
  if (earlier.op === 'delete' || later.op === 'delete' || later.op === 'mark') return false;
  if (later.op === 'upsert') return true;
  const setsAsMuch = later.columns === earlier.columns || earlier.columns.every((name) => later.columns.includes(name));
  return setsAsMuch && (earlier.op === 'patch' || earlier.op === later.op);
}

function areAlike(one: EncodedWrite, other: EncodedWrite, column: string): boolean {
  const value = one.values[one.columns.indexOf(column)];
  return value !== undefined && value === other.values[other.columns.indexOf(column)];
}

/** Each write that its key's last one covers, with that one. They must also be alike in the columns of `alikeIn`. */
export function overtakenAmong(writes: EncodedWrite[], alikeIn: string[] = []): Map<EncodedWrite, EncodedWrite> {
  const overtakenBy = new Map<EncodedWrite, EncodedWrite>();
  if (!hasRepeatedKeys(writes)) return overtakenBy;
  const lastOf = new Map<string, EncodedWrite | null>();
  for (let at = writes.length - 1; at >= 0; at--) {
    const one = writes[at] as EncodedWrite;
    const last = lastOf.get(one.key);
    if (last === undefined) lastOf.set(one.key, one);
    else if (last && covers(last, one) && alikeIn.every((name) => areAlike(last, one, name)))
      overtakenBy.set(one, last);
    else lastOf.set(one.key, null);
  }
  return overtakenBy;
}

/** Writes what no later write covers. Where that later write is rejected, the ones before it are written after all. */
export async function writeLatestFirst(
  writes: EncodedWrite[],
  rejections: Map<number, Rejection>,
  write: (writes: EncodedWrite[]) => Promise<void>,
): Promise<void> {
  const overtakenBy = overtakenAmong(writes);
  if (overtakenBy.size === 0) return write(writes);
  await write(writes.filter((one) => !overtakenBy.has(one)));
  const needed = writes.filter((one) => rejections.has(overtakenBy.get(one)?.index ?? -1));
  if (needed.length > 0) await write(needed);
}
