// Doubles, as the text that the server prints for them.

const LARGEST_PLAIN_EXPONENT = 14;
const SMALLEST_PLAIN_EXPONENT = -15;

/** The server and JavaScript choose the same digits, but change to an exponent at other sizes. */
export function doubleText(number: number): string {
  const size = Math.abs(number);
  if (size === 0 || (size >= 1e-6 && size < 1e15)) return String(number);
  const [mantissa = '', power] = size.toExponential().split('e');
  const [exponent, sign] = [Number(power), number < 0 ? '-' : ''];
  if (exponent > LARGEST_PLAIN_EXPONENT && !Number.isInteger(size)) return String(number);
  if (exponent > LARGEST_PLAIN_EXPONENT || exponent < SMALLEST_PLAIN_EXPONENT) return `${sign}${mantissa}e${exponent}`;
  return `${sign}0.${'0'.repeat(-exponent - 1)}${mantissa.replace('.', '')}`;
}

export function jsonDouble(number: number): string {
  const text = Object.is(number, -0) ? '-0' : doubleText(number);
  return /[.e]/.test(text) ? text : `${text}.0`;
}
