// JSON that may be too large for an item or a message.
import { STORED_FORMAT } from './aws/ports.ts';
import type { Services } from './services.ts';

/** The document's text, or its key in the bucket. */
export type Stowed = { text: string } | { blob: string };

/** Above this, one S3 request costs less than DynamoDB's write units. */
export const ITEM_INLINE_BYTES = 6 * 1024;

export const serialize = (document: unknown) => JSON.stringify({ format: STORED_FORMAT, document });

export function deserialize<T>(text: string): T {
  const { format, document } = JSON.parse(text);
  assertFormat(format);
  return document;
}

export function assertFormat(format: unknown): void {
  if (format !== STORED_FORMAT) {
    throw new Error(`Stored data has format ${format}, but this release reads ${STORED_FORMAT}. Upgrade Rowkeeper.`);
  }
}

export async function stowText(services: Services, text: string, blob: string, inlineBytes: number): Promise<Stowed> {
  if (text.length <= inlineBytes && Buffer.byteLength(text) <= inlineBytes) return { text };
  await services.blobs.put(blob, Buffer.from(text));
  return { blob };
}

export const stow = (services: Services, document: unknown, blob: string, inlineBytes = ITEM_INLINE_BYTES) =>
  stowText(services, serialize(document), blob, inlineBytes);

/** The document was removed after its reference was read. */
export class MissingDocument extends Error {}

export async function fetchText(services: Services, stowed: Stowed): Promise<string> {
  if ('text' in stowed) return stowed.text;
  const bytes = await services.blobs.get(stowed.blob);
  if (!bytes) throw new MissingDocument(`The object ${stowed.blob} is missing`);
  return bytes.toString();
}

export const unstow = async <T>(services: Services, stowed: Stowed) =>
  deserialize<T>(await fetchText(services, stowed));

export const blobsOf = (...stowed: (Stowed | undefined)[]) =>
  stowed.flatMap((one) => (one && 'blob' in one ? [one.blob] : []));
