// Numbers of the binary log, as the text that the server prints for them.
import { type Bytes, padded } from './bytes.ts';

const GROUP_DIGITS = 9;
const BYTES_FOR_DIGITS = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

function longText({ buffer }: Bytes, at: number, isUnsigned: boolean): string {
  // Most are small, and a BigInt takes several times as long to make and to print.
  if (buffer.readUInt16LE(at + 6) === 0) return String(buffer.readUIntLE(at, 6));
  return String(isUnsigned ? buffer.readBigUInt64LE(at) : buffer.readBigInt64LE(at));
}

export function integerReader(width: number, isUnsigned: boolean): (bytes: Bytes) => string {
  if (width === 8) return (bytes) => longText(bytes, bytes.skip(8), isUnsigned);
  if (isUnsigned) return (bytes) => String(bytes.unsigned(width));
  return (bytes) => String(bytes.buffer.readIntLE(bytes.skip(width), width));
}

/** A decimal is stored in groups of nine digits that count from its point. A negative one has every bit flipped. */
export function decimalReader(precision: number, scale: number): (bytes: Bytes) => string {
  const fullGroups = (digits: number) => Array<number>(Math.floor(digits / GROUP_DIGITS)).fill(GROUP_DIGITS);
  const whole = precision - scale;
  const counts = [whole % GROUP_DIGITS, ...fullGroups(whole), ...fullGroups(scale), scale % GROUP_DIGITS];
  const groups = counts.filter(Boolean).map((count, at) => {
    const width = BYTES_FOR_DIGITS[count] as number;
    const isWhole = at < Math.ceil(whole / GROUP_DIGITS);
    return { count, width, isWhole, allBits: 256 ** width - 1, signBit: at === 0 ? 256 ** width / 2 : 0 };
  });
  return (bytes) => {
    const isNegative = (bytes.buffer[bytes.at] as number) < 0x80;
    let integer = '';
    let fraction = '';
    for (const { count, width, isWhole, allBits, signBit } of groups) {
      const stored = bytes.bigEndian(width);
      const group = (isNegative ? allBits - stored : stored) - signBit;
      if (!isWhole) fraction += padded(group, count);
      else if (integer) integer += padded(group, count);
      else if (group > 0) integer = String(group);
    }
    return `${isNegative ? '-' : ''}${integer || '0'}${fraction && `.${fraction}`}`;
  };
}

/** Of a big-endian number of any width. */
export const bitsOf = (field: Buffer) => BigInt(`0x${field.toString('hex')}`).toString(2);
