// MySQL's binary JSON, as the text that the server prints. Nothing passes through an object, which would put
// numeric keys first, and lose the difference between 1, 1.0 and 1.00.
import { jsonDouble } from '../../../doubles.ts';
import { Bytes } from './bytes.ts';
import { fieldTypeOf } from './field-types.ts';
import { decimalReader, integerReader } from './numbers.ts';
import { packedTimeText } from './times.ts';

const [SMALL_OBJECT, LARGE_OBJECT, SMALL_ARRAY, LARGE_ARRAY, LITERAL] = [0, 1, 2, 3, 4];
const [INT16, UINT16, INT32, UINT32, INT64, UINT64, DOUBLE, STRING, OPAQUE] = [5, 6, 7, 8, 9, 10, 11, 12, 15];
const LITERALS = ['null', 'true', 'false'];
const BASE64_LINE = /.{76}(?=.)/g;

function readLength(bytes: Bytes): number {
  let length = 0;
  for (let unit = 1; ; unit *= 128) {
    const byte = bytes.unsigned(1);
    length += (byte & 127) * unit;
    if (byte < 128) return length;
  }
}

/** An SQL value that JSON has no type for. */
function readOpaque(outer: Bytes): string {
  const code = outer.unsigned(1);
  const bytes = new Bytes(outer.take(readLength(outer)));
  const time = (kind: 'date' | 'time' | 'moment') => `"${packedTimeText(kind, bytes.buffer.readBigInt64LE())}"`;
  switch (fieldTypeOf(code)) {
    case 'decimal':
      return decimalReader(bytes.unsigned(1), bytes.unsigned(1))(bytes);
    case 'date':
      return time('date');
    case 'oldTime':
      return time('time');
    case 'oldDatetime':
    case 'oldTimestamp':
      return time('moment');
    default:
      return JSON.stringify(`base64:type${code}:${bytes.buffer.toString('base64').replace(BASE64_LINE, '$&\n')}`);
  }
}

/** Its entries point to keys and values by their distance from its start. A value that fits an entry stands there. */
function readContainer(bytes: Bytes, width: number, hasKeys: boolean): string {
  const start = bytes.at;
  const count = bytes.unsigned(width);
  bytes.skip(width);
  const at = (position: number) => Object.assign(new Bytes(bytes.buffer), { at: position });
  const keys = Array.from({ length: hasKeys ? count : 0 }, () => {
    const key = at(start + bytes.unsigned(width)).text(bytes.unsigned(2));
    return `${JSON.stringify(key)}: `;
  });
  const members = Array.from({ length: count }, (_, index) => {
    const type = bytes.unsigned(1);
    const isInline = type >= LITERAL && type <= (width === 4 ? UINT32 : UINT16);
    return (keys[index] ?? '') + readValue(type, at(isInline ? bytes.skip(width) : start + bytes.unsigned(width)));
  });
  return hasKeys ? `{${members.join(', ')}}` : `[${members.join(', ')}]`;
}

const READERS: Record<number, (bytes: Bytes) => string> = {
  [SMALL_OBJECT]: (bytes) => readContainer(bytes, 2, true),
  [LARGE_OBJECT]: (bytes) => readContainer(bytes, 4, true),
  [SMALL_ARRAY]: (bytes) => readContainer(bytes, 2, false),
  [LARGE_ARRAY]: (bytes) => readContainer(bytes, 4, false),
  [LITERAL]: (bytes) => LITERALS[bytes.unsigned(1)] as string,
  [INT16]: integerReader(2, false),
  [UINT16]: integerReader(2, true),
  [INT32]: integerReader(4, false),
  [UINT32]: integerReader(4, true),
  [INT64]: integerReader(8, false),
  [UINT64]: integerReader(8, true),
  [DOUBLE]: (bytes) => jsonDouble(bytes.buffer.readDoubleLE(bytes.at)),
  [STRING]: (bytes) => JSON.stringify(bytes.text(readLength(bytes))),
  [OPAQUE]: readOpaque,
};

function readValue(type: number, bytes: Bytes): string {
  const read = READERS[type];
  if (!read) throw new RangeError(`A JSON value has the unknown type ${type}`);
  return read(bytes);
}

/** A NOT NULL column that was given no value is empty, and reads as null. */
export function jsonText(field: Buffer): string {
  const bytes = new Bytes(field);
  return bytes.isSpent ? 'null' : readValue(bytes.unsigned(1), bytes);
}
