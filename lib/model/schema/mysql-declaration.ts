// A MySQL column's declaration, and whether declaring it anew leaves its values alone.
import { takeBrackets, takePhrase, tokensOf, unquote } from './mysql-tokens.ts';
import { mysqlType } from './mysql-types.ts';
import type { Declaration, SourceColumn } from './structure.ts';
import { holds } from './widening.ts';

const SYNONYMS: Record<string, string> = {
  integer: 'int',
  bool: 'tinyint(1)',
  boolean: 'tinyint(1)',
  numeric: 'decimal',
  dec: 'decimal',
};
const LARGE_BYTES: Record<string, number> = {
  tiny: 2 ** 8 - 1,
  '': 2 ** 16 - 1,
  medium: 2 ** 24 - 1,
  long: 2 ** 32 - 1,
};
const MOST_BYTES_A_CHARACTER = 4;
const HAS_CHARSET = /^((var)?char|\w*text|enum|set)\b/;

export const charsetOf = (collation: string) =>
  (collation.toLowerCase().split('_')[0] as string).replace(/^utf8$/, 'utf8mb3');

function takeType(tokens: string[]): string {
  const name = takePhrase(tokens, 'double precision') ? 'double' : (tokens.shift() ?? '').toLowerCase();
  const size = takeBrackets(tokens).join('');
  const sign = takePhrase(tokens, 'unsigned') ? ' unsigned' : '';
  // A display width says nothing of values, except that tinyint(1) is copied as a boolean.
  const isWidth = /^(\w*int|integer)$/.test(name) && name + size !== 'tinyint(1)';
  return (Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name] : name) + (isWidth ? '' : size) + sign;
}

/** A literal, a call or an expression in brackets. */
function takeValue(tokens: string[]): void {
  takePhrase(tokens, '-', '+');
  if (tokens[0] !== '(') tokens.shift();
  if (takePhrase(tokens, '.') || tokens[0]?.startsWith("'")) tokens.shift();
  takeBrackets(tokens);
}

export interface ReadDeclaration {
  declaration: Declaration;
  hasDefault: boolean;
}

/** From what follows a column's name. */
export function readDeclaration([...tokens]: string[]): ReadDeclaration {
  const declaration: Declaration = { type: takeType(tokens), nullable: true };
  const take = (...phrases: string[]) => takePhrase(tokens, ...phrases);
  // Without explicit_defaults_for_timestamp, one that says neither is NOT NULL, and its NULLs become the present time.
  let isNullKnown = !declaration.type.startsWith('timestamp');
  let hasDefault = false;
  for (;;) {
    if (take('not null', 'primary key')) [declaration.nullable, isNullKnown] = [false, true];
    else if (take('null')) isNullKnown = true;
    else if (take('character set', 'charset', 'collate'))
      declaration.charset = charsetOf(unquote(tokens.shift()).replaceAll("'", ''));
    else if (take('default null', 'first', 'visible', 'invisible', 'unique key', 'unique')) continue;
    else if (take('default', 'on update')) {
      hasDefault = true;
      takeValue(tokens);
    } else if (take('comment', 'after')) tokens.shift();
    else if (take('check')) takeBrackets(tokens);
    else if (isNullKnown && (tokens.length === 0 || take('references'))) return { declaration, hasDefault };
    else return { declaration: { ...declaration, isUnsure: true }, hasDefault };
  }
}

/** Of a column as the catalog describes it. */
export function declarationOf({ type, nullable }: SourceColumn): Declaration | undefined {
  if (type?.native?.engine !== 'mysql') return undefined;
  if (type.variant === 'json') return { type: 'json', nullable };
  return { ...readDeclaration([...tokensOf(type.native.sql), 'null']).declaration, nullable };
}

/** `tableCharset` is what a text gets that names none. */
export const withCharset = (declaration: Declaration, tableCharset: string | undefined): Declaration =>
  HAS_CHARSET.test(declaration.type) ? { ...declaration, charset: declaration.charset ?? tableCharset } : declaration;

function isWidened(old: string, next: string): boolean {
  const [from, to] = [mysqlType(old), mysqlType(next)];
  const [oldName, name] = [old, next].map((type) => type.match(/^\w*/)?.[0]);
  if (old === 'tinyint(1)') return false;
  if (from.labels)
    return oldName === name && from.labels.length > 0 && from.labels.every((label, at) => to.labels?.[at] === label);
  const large = (type: string) => LARGE_BYTES[type.match(/^(tiny|medium|long|)(text|blob)$/)?.[1] ?? 'none'];
  const room = large(next);
  if (room !== undefined) {
    const varying = /^var/.test(old) ? (from.length as number) * MOST_BYTES_A_CHARACTER : undefined;
    return from.kind === to.kind && (large(old) ?? varying ?? Number.POSITIVE_INFINITY) <= room;
  }
  if (/^(\w*int|decimal)$/.test(`${oldName}`) && /^(\w*int|decimal)$/.test(`${name}`))
    return holds(to, from) && (old.endsWith('unsigned') || !next.endsWith('unsigned'));
  // A wider BINARY or BIT pads its values, and a FLOAT that becomes a DOUBLE shows more digits.
  return oldName === name && /^((var)?char|varbinary|datetime|timestamp|time)$/.test(`${name}`) && holds(to, from);
}

/** False unless it is known. */
export function leavesValues(old: Declaration, next: Declaration): boolean {
  if (old.isUnsure || next.isUnsure || (old.nullable && !next.nullable)) return false;
  const isLarge = /text$/.test(next.type);
  const keepsText =
    old.charset === next.charset || (old.charset === 'utf8mb3' && next.charset === 'utf8mb4' && !isLarge);
  return keepsText && (old.type === next.type || isWidened(old.type, next.type));
}

/** Between two looks at a MySQL catalog: the column's values may have changed. */
export function isRedeclared(old: SourceColumn, now: SourceColumn): boolean {
  if (old.nullable === now.nullable && old.type?.native?.sql === now.type?.native?.sql) return false;
  const [before, after] = [declarationOf(old), declarationOf(now)];
  return before !== undefined && after !== undefined && !leavesValues(before, after);
}
