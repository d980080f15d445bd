// Which texts a source's collation calls equal.

import { withoutPadding } from './values.ts';

/** Whether a text equals one of a list. */
export type Membership = (text: string) => boolean;

const isAscii = (text: string) => /^[ -~]*$/.test(text);

/** MySQL's and MariaDB's collations that follow no one language, and the Swedish of their old default. */
const NEUTRAL =
  /^(\w+?)_(?:(?:general|unicode|unicode_520|0900|uca1400|(?<=^latin1_)swedish)(?:_nopad)?)(_a[is])?_(c[is])$/;
/** These fold only the Latin letters. */
const IDEOGRAPHIC = /_(chinese|japanese|korean)(_nopad)?_ci$/;

function folded(texts: string[], fold: (text: string) => string): Membership {
  const all = new Set(texts.map(fold));
  return (text) => all.has(fold(text));
}

/** Undefined for a collation whose rules are not known here. */
export function membership(texts: string[], collation: string | undefined): Membership | undefined {
  if (!collation) return folded(texts, String);
  if (collation === 'citext') return folded(texts, (text) => text.toLowerCase());
  const unpadded = /_(nopad|0900)_/.test(collation) ? String : withoutPadding;
  if (collation.endsWith('_bin')) return folded(texts, unpadded);
  if (IDEOGRAPHIC.test(collation))
    return folded(texts, (text) => unpadded(text).replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
  const [, charset, accents, letterCase] = NEUTRAL.exec(collation) ?? [];
  if (!charset) return undefined;
  if (letterCase === 'cs') return folded(texts, (text) => unpadded(text).normalize());
  const sensitivity = accents === '_as' || collation.startsWith('latin1_general') ? 'accent' : 'base';
  const { compare } = new Intl.Collator(collation.includes('swedish') ? 'sv' : 'en', { sensitivity });
  const [all, plain] = [texts.map(unpadded), folded(texts, (text) => unpadded(text).toLowerCase())];
  // The collator is slow, and two ASCII texts do without it.
  const others = all.filter((text) => !isAscii(text));
  return (text) => plain(text) || (isAscii(text) ? others : all).some((one) => compare(one, unpadded(text)) === 0);
}

/** A collation may take any other character for a letter, for several, or for none. */
export const BEYOND_ASCII = '[^ -~]';

/** In PostgreSQL: a column's text in lower case and without padding, or empty if it is beyond ASCII. */
export function foldedSql(quotedColumn: string): string {
  const text = `((${quotedColumn})::text COLLATE "C")`;
  return `CASE WHEN (${text} ~ '${BEYOND_ASCII}'::text) THEN ''::text ELSE lower(rtrim(${text})) END`;
}
