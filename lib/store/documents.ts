// JSON that may be too large for an item or a message.

import { LRUCache } from 'lru-cache';
import { getOrMake } from '../general/collections.ts';
import type { StoredKind } from '../model/migrations/migrations.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import type { Stowed } from '../model/stored/stored.ts';
import { serialize } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';

/** Above this, one S3 request costs less than DynamoDB's write units. */
export const ITEM_INLINE_BYTES = 6 * 1024;

/** Fits a message after JSON escaping, also where a queue stops at 256 KiB. */
export const MESSAGE_INLINE_BYTES = 100 * 1024;

export async function stowText(
  services: Services,
  text: string | Buffer,
  blob: string,
  inlineBytes: number,
): Promise<Stowed> {
  if (text.length <= inlineBytes && Buffer.byteLength(text) <= inlineBytes) return { text: text.toString() };
  await services.blobs.put(blob, typeof text === 'string' ? Buffer.from(text) : text);
  return { blob };
}

export const stow = (services: Services, document: unknown, blob: string, inlineBytes = ITEM_INLINE_BYTES) =>
  stowText(services, serialize(document), blob, inlineBytes);

/** The document was removed after its reference was read. */
export class MissingDocument extends Error {}

export async function fetchBytes(services: Services, stowed: Stowed): Promise<Buffer> {
  if ('text' in stowed) return Buffer.from(stowed.text);
  const bytes = await services.blobs.get(stowed.blob);
  if (!bytes) throw new MissingDocument(`The object ${stowed.blob} is missing`);
  return bytes;
}

export const fetchText = async (services: Services, stowed: Stowed) =>
  'text' in stowed ? stowed.text : (await fetchBytes(services, stowed)).toString();

export const unstow = async <T>(services: Services, stowed: Stowed, kind?: StoredKind) =>
  deserialize<T>(await fetchText(services, stowed), kind);

const CACHED_CHARACTERS = 32_000_000;
const caches = new WeakMap<Services, LRUCache<string, { value: unknown }>>();

/** For what never changes under its key, and is read again and again. */
export async function cached<T>(
  services: Services,
  key: string,
  load: () => Promise<[value: T, size: number]>,
): Promise<T> {
  const cache = getOrMake(caches, services, () => new LRUCache({ maxSize: CACHED_CHARACTERS }));
  const known = cache.get(key);
  if (known) return known.value as T;
  const [value, size] = await load();
  cache.set(key, { value }, { size: size + 100 });
  return value;
}

export async function unstowCached<T>(services: Services, stowed: Stowed): Promise<T> {
  if ('text' in stowed) return deserialize(stowed.text);
  return cached(services, stowed.blob, async () => {
    const text = await fetchText(services, stowed);
    return [deserialize<T>(text), text.length];
  });
}
