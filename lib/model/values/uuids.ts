// A UUID is kept as a type of its own, as 16 bytes, or as text with or without dashes. No spelling can pass for another.

import type { ColumnType } from './column.ts';
import type { Value } from './image.ts';

const DIGITS = /^[\da-f]{32}$/i;
const BYTES = /^[A-Za-z\d+/]{22}==$/;

export const isUuid = (text: string) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);

/** As a database prints its own type. */
export const isPrintedUuid = (text: string) => isUuid(text) && text === text.toLowerCase();

const withDashes = (digits: string) => digits.toLowerCase().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const withoutDashes = (uuid: string) => uuid.replaceAll('-', '').toLowerCase();

const holdsOnlyDigits = ({ kind, length = 0 }: ColumnType) => kind === 'text' && length >= 32 && length < 36;

export const uuidFromBytes = (text: string) =>
  BYTES.test(text) ? withDashes(Buffer.from(text, 'base64').toString('hex')) : text;

/** Respells only what `uuidSpelling` would find again in that column, so that two of its keys never become one. */
export function uuidFromText(from: ColumnType): (text: string) => string {
  const ignoresCase = /_ci$|^citext$/.test(from.collation ?? '');
  const isUsual = holdsOnlyDigits(from) ? (text: string) => DIGITS.test(text) : isUuid;
  return (text) =>
    isUsual(text) && (ignoresCase || text === text.toLowerCase()) ? withDashes(withoutDashes(text)) : text;
}

/** From a UUID to how a column of this type holds it, where that differs. Any other text stays as it is. */
export function uuidSpelling(type: ColumnType): ((text: string) => string) | undefined {
  if (type.kind === 'binary')
    return (text) => (isUuid(text) ? Buffer.from(withoutDashes(text), 'hex').toString('base64') : text);
  return holdsOnlyDigits(type) ? (text) => (isUuid(text) ? withoutDashes(text) : text) : undefined;
}

/** For looking up keys in one database that the other has spelt. */
export function inOwnSpelling(columns: { type: ColumnType }[], keys: Value[][]): Value[][] {
  const spellings = columns.map(({ type }) => (type.kind === 'uuid' ? uuidFromBytes : uuidSpelling(type)));
  if (!spellings.some(Boolean)) return keys;
  return keys.map((key) => key.map((text, at) => text && (spellings[at]?.(text) ?? text)));
}
