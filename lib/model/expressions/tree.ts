// An expression as a tree, in which the several spellings of one operator or function have one name.

export type Literal = { kind: 'text' | 'number' | 'bits' | 'bytes' | 'boolean' | 'null'; value: string };

/**
 * A function's name ends in `()`. `in` has its subject first, and `case` has pairs of a condition and a result, and
 * then the result for all else. BETWEEN is two comparisons.
 */
export type Call = { kind: 'call'; name: string; args: Tree[] };

export type Tree = Literal | Call | { kind: 'column'; name: string } | { kind: 'cast'; of: Tree; type: string };

export const call = (name: string, ...args: Tree[]): Call => ({ kind: 'call', name, args });
export const NULL: Literal = { kind: 'null', value: '' };
export const isLiteral = (tree: Tree): tree is Literal => 'value' in tree;
export const isCall = (tree: Tree | undefined, name: string) => tree?.kind === 'call' && tree.name === name;

/** Each comparison, with the one that holds where it does not. */
export const OPPOSITES = new Map(Object.entries({ '=': '<>', '<>': '=', '<': '>=', '>=': '<', '>': '<=', '<=': '>' }));

export const NUMBER = /^(-?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i;

/** Without an exponent or needless zeros, and with all its digits. */
export function plainNumber(number: string): string {
  const [found, sign, whole = '', fraction = '', exponent = 0] = number.match(NUMBER) ?? [];
  if (!found) return number;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(0, point)).replace(/(?<!0)0+$/, '');
  const plain = after ? `${before}.${after}` : before;
  return plain === '0' ? plain : sign + plain;
}

export class NotUnderstood extends Error {}

export function giveUp(): never {
  throw new NotUnderstood();
}

export function ifUnderstood<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof NotUnderstood) return undefined;
    throw error;
  }
}
