// For each column, a function from its bytes in a row to the text that `readExpression` gives for it in a full sync.

import { inflateRawSync, inflateSync } from 'node:zlib';
import { doubleText } from '../../../doubles.ts';
import { type Bytes, bytesForBits } from './bytes.ts';
import type { Charsets, Undecoded } from './charsets.ts';
import type { Field } from './field-types.ts';
import { jsonText } from './json.ts';
import { bitsOf, decimalReader, integerReader } from './numbers.ts';
import { readDate, readDatetime, readTime, readTimestamp, readYear } from './times.ts';

export type FieldReader = (bytes: Bytes) => string | Undecoded;

const INTEGER_WIDTHS = { tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 };
const [IS_DEFLATED, HAS_NO_HEADER, LENGTH_WIDTH] = [0x80, 0x08, 0x07];

function inet6Text(address: Buffer): string {
  const hex = (address.toString('hex').match(/.{4}/g) as string[]).map((group) => group.replace(/^0{1,3}/, ''));
  const full = hex.join(':');
  if (/^(0:){5}(ffff|0(?=:[^0]))/.test(full))
    return `::${hex[5] === 'ffff' ? 'ffff:' : ''}${address.subarray(12).join('.')}`;
  const gaps = [...full.matchAll(/\b0(:0)*\b/g)];
  const gap = gaps.find((one) => gaps.every((other) => one[0].length >= other[0].length));
  if (!gap) return full;
  return `${full.slice(0, Math.max(0, gap.index - 1))}::${full.slice(gap.index + gap[0].length + 1)}`;
}

/** MariaDB logs these types as plain BINARY. */
const PRINTED_BINARIES: Record<string, (field: Buffer) => string> = {
  uuid: (field) => field.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  inet4: (field) => field.join('.'),
  inet6: inet6Text,
};

/** MariaDB's COMPRESSED columns, and its compressed events. */
export function inflated(field: Buffer): Buffer {
  const header = field[0] ?? 0;
  if (!(header & IS_DEFLATED)) return field.subarray(1);
  return (header & HAS_NO_HEADER ? inflateRawSync : inflateSync)(field.subarray(1 + (header & LENGTH_WIDTH)));
}

async function stringReader(field: Field, declared: string | undefined, charsets: Charsets): Promise<FieldReader> {
  const { type, size, collation } = field;
  const isShort = type === 'char' || type === 'varchar' || type === 'compressedVarchar';
  const lengthWidth = isShort ? (size > 255 ? 2 : 1) : size;
  const stored = (bytes: Bytes) => bytes.take(bytes.unsigned(lengthWidth));
  const isCompressed = type === 'compressedBlob' || type === 'compressedVarchar';
  const content = isCompressed ? (bytes: Bytes) => inflated(stored(bytes)) : stored;
  if (type === 'json') return (bytes) => jsonText(content(bytes));

  const charset = collation === undefined ? undefined : charsets.named(collation);
  if (charset?.name.startsWith('utf8') && !isCompressed) return (bytes) => bytes.text(bytes.unsigned(lengthWidth));
  if (charset && charset.name !== 'binary') {
    const decode = await charsets.decoder(charset);
    return (bytes) => decode(content(bytes));
  }
  if (type !== 'char') return (bytes) => content(bytes).toString('base64');
  const print = PRINTED_BINARIES[declared ?? ''] ?? ((whole: Buffer) => whole.toString('base64'));
  // The log leaves out the zeros at the end of a BINARY.
  return (bytes) => print(Buffer.concat([content(bytes)], size));
}

export async function labelsOf({ labels = [], collation = 0 }: Field, charsets: Charsets): Promise<string[]> {
  const { name } = charsets.named(collation);
  if (name.startsWith('utf8') || name === 'binary') return labels.map(String);
  return charsets.decode(labels.map((bytes) => ({ charset: name, bytes })));
}

function setReader(labels: string[], width: number): FieldReader {
  return (bytes) => {
    const members = bytes.take(width);
    return labels.filter((_, at) => (members[at >> 3] as number) & (1 << (at & 7))).join(',');
  };
}

/** `declared` is the column's type in the catalogue, if it is still there. */
export async function fieldReader(
  field: Field,
  declared: string | undefined,
  charsets: Charsets,
): Promise<FieldReader> {
  const { type, size } = field;
  switch (type) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
    case 'bigint':
      return integerReader(INTEGER_WIDTHS[type], field.isUnsigned);
    case 'decimal':
      return decimalReader(size, field.scale);
    case 'float':
      return (bytes) => doubleText(bytes.buffer.readFloatLE(bytes.skip(4)));
    case 'double':
      return (bytes) => doubleText(bytes.buffer.readDoubleLE(bytes.skip(8)));
    case 'bit':
      return (bytes) => bitsOf(bytes.take(bytesForBits(size))).padStart(size, '0');
    case 'year':
      return readYear;
    case 'date':
      return readDate;
    case 'time':
      return (bytes) => readTime(bytes, size);
    case 'datetime':
      return (bytes) => readDatetime(bytes, size);
    case 'timestamp':
      return (bytes) => readTimestamp(bytes, size);
    case 'enum': {
      // Outside strict mode, a value that is no member is stored as 0.
      const labels = ['', ...(await labelsOf(field, charsets))];
      return (bytes) => labels[bytes.unsigned(size)] as string;
    }
    case 'set':
      return setReader(await labelsOf(field, charsets), size);
    case 'oldTime':
    case 'oldDatetime':
    case 'oldTimestamp':
      throw new RangeError(
        `The column ${field.name} has a time format from before MySQL 5.6, whose width is not logged`,
      );
    default:
      return stringReader(field, declared, charsets);
  }
}
