// Cuts an expression, as a catalog prints it, into tokens, and spells names and texts.

import type { Engine } from './dialect.ts';

export interface Token {
  /** A `name` was quoted. `bits` and `bytes` hold binary and hexadecimal digits. */
  kind: 'word' | 'name' | 'text' | 'number' | 'bits' | 'bytes' | 'sign';
  /** Without quotes and escapes. A word is in lower case. */
  value: string;
  start: number;
  end: number;
}

const COMMON = String.raw`[bB]'(?<bits>[01]*)'|[xX]'(?<bytes>\p{AHex}*)'|0x(?<hex>\p{AHex}+)|(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(?<word>[\w$\u{80}-\u{10ffff}]+)`;
const PATTERNS: Record<Engine, RegExp> = {
  postgres: new RegExp(
    String.raw`[eE]'(?<escaped>(?:[^'\\]|''|\\.)*)'|'(?<text>(?:[^']|'')*)'|(?<name>"(?:[^"]|"")*")|${COMMON}|::|[-+*/<>=~!@#%^&|?]*[~!@#%^&|?][-+*/<>=~!@#%^&|?]*|->>?|<->|[<>]=|<>|=>|<<=?|>>=?|\S`,
    'gsu',
  ),
  mysql: new RegExp(
    String.raw`'(?<escaped>(?:[^'\\]|''|\\.)*)'|(?<name>\x60(?:[^\x60]|\x60\x60)*\x60|"(?:[^"]|"")*")|${COMMON}|<=>|[<>!]=|<>|<<|>>|->>?|\S`,
    'gsu',
  ),
};

const ESCAPES: Record<string, string> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
};

function meaningOf(match: RegExpExecArray): Pick<Token, 'kind' | 'value'> {
  const { escaped, text, name, bits, bytes, hex, number, word } = match.groups ?? {};
  if (escaped !== undefined)
    return { kind: 'text', value: escaped.replace(/''|\\(.)/gs, (_, sign = "'") => ESCAPES[sign] ?? sign) };
  if (text !== undefined) return { kind: 'text', value: text.replaceAll("''", "'") };
  if (name) return { kind: 'name', value: name.slice(1, -1).replaceAll(name.charAt(0).repeat(2), name.charAt(0)) };
  if (bits !== undefined) return { kind: 'bits', value: bits };
  if (bytes !== undefined || hex) return { kind: 'bytes', value: (bytes ?? hex ?? '').toLowerCase() };
  if (number) return { kind: 'number', value: number };
  return word
    ? { kind: 'word', value: word.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) }
    : { kind: 'sign', value: match[0] };
}

export const tokenize = (sql: string, engine: Engine): Token[] =>
  [...sql.matchAll(PATTERNS[engine])].map((match) => ({
    ...meaningOf(match),
    start: match.index,
    end: match.index + match[0].length,
  }));

/** A keyword or a sign as it stands. Anything quoted is neither. */
export const symbolOf = (token: Token | undefined) =>
  token?.kind === 'word' || token?.kind === 'sign' ? token.value : '';

export function quotedName(name: string, engine: Engine): string {
  const quote = engine === 'mysql' ? '`' : '"';
  return quote + name.replaceAll(quote, quote + quote) + quote;
}

export function quotedText(text: string, engine: Engine): string {
  const quoted = `'${text.replaceAll("'", "''").replaceAll('\\', '\\\\')}'`;
  // With the E, a backslash is read alike whatever `standard_conforming_strings` is.
  return engine === 'postgres' && text.includes('\\') ? `E${quoted}` : quoted;
}
