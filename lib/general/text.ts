import { createHash } from 'node:crypto';

/** 128 bits of SHA-256, in hex. */
export const digest = (text: string | Buffer) => createHash('sha256').update(text).digest('hex').slice(0, 32);

export const shorten = (text: string, length: number) =>
  text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;

export const plural = (count: number, noun: string) =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

/** Names for a message: quoted, and no more than a reader can take in. */
export function listed(names: string[], most = 10): string {
  const shown = names.slice(0, most).map((name) => `"${shorten(name, 255)}"`);
  return shown.join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export const jsonBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** The first of these sentences that fit into so many bytes of JSON, and one that counts the rest. */
export function firstWithin(texts: string[], bytes: number): string[] {
  let left = bytes;
  const over = texts.findIndex((text) => {
    left -= jsonBytes(text) + 1;
    return left < 0;
  });
  if (over === -1) return texts;
  // A character takes at most 6 bytes there.
  const first = over > 0 ? texts.slice(0, over) : [shorten(texts[0] as string, Math.floor(bytes / 6))];
  return first.length < texts.length ? [...first, `There are ${texts.length - first.length} more.`] : first;
}

export const isoTime = (at: number | null | undefined) => (at == null ? null : new Date(at).toISOString());
