// SQL text from a catalog, in one spelling that every sql_mode cuts into the same tokens.

import { decodeUtf8 } from '../../general/utf8.ts';
import { quotedName, quotedText, symbolOf, type Token, tokenize } from '../../model/expressions/tokens.ts';

/** Its quotes are doubled: under NO_BACKSLASH_ESCAPES, one behind a backslash would end it. */
export const textLiteral = (text: string) => quotedText(text, 'mysql').replaceAll('\0', '\\0').replaceAll('\r', '\\r');

function spelt(token: Token, sql: string): string {
  if (token.kind === 'text') return textLiteral(token.value);
  return token.kind === 'name' ? quotedName(token.value, 'mysql') : sql.slice(token.start, token.end);
}

function rewritten(sql: string, spell: (token: Token, before: Token | undefined) => string): string {
  return tokenize(sql, 'mysql')
    .map((token, at, all) => (at > 0 && all[at - 1]?.end !== token.start ? ' ' : '') + spell(token, all[at - 1]))
    .join('');
}

/** Two minus signs before a space would open a comment. */
export const respelt = (sql: string) =>
  rewritten(sql, (token, before) =>
    symbolOf(token) === '-' && symbolOf(before) === '-' && before?.end === token.start ? ' -' : spelt(token, sql),
  );

/**
 * MySQL's catalog shows an expression as a string would hold it, and each byte of it as a character. A text in it is in
 * the character set that stands before it.
 */
export function unescaped(shown: string): string {
  const bytes = tokenize(`'${shown}'`, 'mysql')[0]?.value ?? '';
  if (/[^\0-\xff]/.test(bytes)) return respelt(bytes);
  return rewritten(bytes, (token, before) => {
    const text = decodeUtf8(Buffer.from(spelt(token, bytes), 'latin1'));
    const isForeign = /^_(?!utf8)/.test(symbolOf(before)) && /[^\0-\x7f]/.test(token.value);
    if (token.kind !== 'text' || (text !== undefined && !isForeign)) return text ?? spelt(token, bytes);
    return `${before?.end === token.start ? ' ' : ''}0x${Buffer.from(token.value, 'latin1').toString('hex')}`;
  });
}

export class UnsafeSql extends Error {}

/** For a piece of a statement. It throws if the piece could end its clause or its statement, or open a comment. */
export function confined(sql: string): string {
  const piece = respelt(sql);
  let depth = 0;
  const staysInside = tokenize(piece, 'mysql').every(({ kind, value, start }) => {
    if (kind !== 'sign') return true;
    depth += value === '(' ? 1 : value === ')' ? -1 : 0;
    return depth >= 0 && !(value === ',' && depth === 0) && !/^([;#'"`\\\0]|\/\*)/.test(piece.slice(start, start + 2));
  });
  if (staysInside && depth === 0) return piece;
  throw new UnsafeSql(`This is not one piece of SQL: ${sql}`);
}
