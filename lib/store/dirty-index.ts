// Says which keys may be dirty, so that clean rows cost no DynamoDB reads. It is a multiset of 32-bit hashes: a
// sorted snapshot in S3, and the changes since then in the table's record.
import type { DirtyIndex } from '../model/state/table.ts';
import { EMPTY_INDEX } from '../model/state/table.ts';
import type { Services } from '../ports/services.ts';
import { cached, fetchText, stowText } from './documents.ts';

/** About 3 KB of the record, which is written with every batch. */
const MOST_INLINE = 600;

/** FNV-1a. Stored indexes depend on it. */
export function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

const pack = (hashes: ArrayLike<number>) => Buffer.from(Uint32Array.from(hashes).buffer).toString('base64');
const unpack = (text: string) => new Uint32Array(Uint8Array.from(Buffer.from(text, 'base64')).buffer);

async function loadSnapshot(services: Services, blob: string | null): Promise<Uint32Array> {
  if (!blob) return new Uint32Array();
  return cached(services, blob, async () => {
    const text = await fetchText(services, { blob });
    return [unpack(text), text.length];
  });
}

function countIn(sorted: Uint32Array, hash: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < hash) low = middle + 1;
    else high = middle;
  }
  while (sorted[high] === hash) high++;
  return high - low;
}

function balanceOf(added: Iterable<number>, removed: Iterable<number>): Map<number, number> {
  const balance = new Map<number, number>();
  for (const hash of added) balance.set(hash, (balance.get(hash) ?? 0) + 1);
  for (const hash of removed) balance.set(hash, (balance.get(hash) ?? 0) - 1);
  return balance;
}

export async function openIndex(services: Services, index: DirtyIndex): Promise<(key: string) => boolean> {
  const snapshot = await loadSnapshot(services, index.snapshot);
  const balance = balanceOf(unpack(index.added), unpack(index.removed));
  return (key) => {
    const hash = hashOf(key);
    return countIn(snapshot, hash) + (balance.get(hash) ?? 0) > 0;
  };
}

export async function updateIndex(
  services: Services,
  index: DirtyIndex,
  change: { added: number[]; removed: number[] },
  prefix: string,
): Promise<DirtyIndex> {
  const balance = balanceOf([...unpack(index.added), ...change.added], [...unpack(index.removed), ...change.removed]);
  const repeated = (sign: number) =>
    [...balance].flatMap(([hash, count]) => Array<number>(Math.max(0, sign * count)).fill(hash));
  const [added, removed] = [repeated(1), repeated(-1)];
  if (added.length + removed.length <= MOST_INLINE) return { ...index, added: pack(added), removed: pack(removed) };

  const kept = (await loadSnapshot(services, index.snapshot)).filter((hash) => {
    const count = balance.get(hash) ?? 0;
    if (count < 0) balance.set(hash, count + 1);
    return count >= 0;
  });
  const merged = new Uint32Array(kept.length + added.length);
  merged.set(kept);
  merged.set(added, kept.length);
  const snapshot = `${prefix}index/${services.newId()}`;
  const text = pack(merged.sort());
  await stowText(services, text, snapshot, -1);
  await cached(services, snapshot, async () => [merged, text.length]);
  return { ...EMPTY_INDEX, snapshot };
}
