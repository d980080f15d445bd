// Numbers of the binary log, as the text that the server prints for them.
import { type Bytes, padded } from './bytes.ts';

const GROUP_DIGITS = 9;
const BYTES_FOR_DIGITS = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

export function integerReader(width: number, isUnsigned: boolean): (bytes: Bytes) => string {
  if (width === 8 && isUnsigned) return (bytes) => String(bytes.buffer.readBigUInt64LE(bytes.skip(8)));
  if (width === 8) return (bytes) => String(bytes.buffer.readBigInt64LE(bytes.skip(8)));
  if (isUnsigned) return (bytes) => String(bytes.unsigned(width));
  return (bytes) => String(bytes.buffer.readIntLE(bytes.skip(width), width));
}

/** A decimal is stored in groups of nine digits that count from its point. A negative one has every bit flipped. */
export function decimalReader(precision: number, scale: number): (bytes: Bytes) => string {
  const fullGroups = (digits: number) => Array<number>(Math.floor(digits / GROUP_DIGITS)).fill(GROUP_DIGITS);
  const whole = precision - scale;
  const groups = [whole % GROUP_DIGITS, ...fullGroups(whole), ...fullGroups(scale), scale % GROUP_DIGITS].filter(
    Boolean,
  );
  return (bytes) => {
    const isNegative = (bytes.buffer[bytes.at] as number) < 0x80;
    let digits = '';
    for (const count of groups) {
      const width = BYTES_FOR_DIGITS[count] as number;
      const stored = bytes.bigEndian(width);
      const group = isNegative ? 256 ** width - 1 - stored : stored;
      const signBit = digits === '' ? 256 ** width / 2 : 0;
      digits += padded(group - signBit, count);
    }
    const integer = digits.slice(0, whole).replace(/^0+/, '') || '0';
    return `${isNegative ? '-' : ''}${integer}${scale > 0 ? `.${digits.slice(whole)}` : ''}`;
  };
}

/** Of a big-endian number of any width. */
export const bitsOf = (field: Buffer) => BigInt(`0x${field.toString('hex')}`).toString(2);
