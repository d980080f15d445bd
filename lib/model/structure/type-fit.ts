// How a target's column stands to the one that is wanted, whoever chose its type.

import { quotedText } from '../expressions/tokens.ts';
import { holds } from '../schema/widening.ts';
import { membership } from '../values/collations.ts';
import type { ColumnType } from '../values/column.ts';
import type { ColumnStructure, Engine } from './structure.ts';

/**
 * - `holds`: it takes every value of the source.
 * - `serves`: it is what applications have for such a column on this engine, though it is not the same.
 * - `lacks`: some values do not fit it.
 */
export type TypeFit = 'holds' | 'serves' | 'lacks';

const MICROSECONDS = 6;

/** A time without a stated precision has microseconds, and a zone takes nothing from a value. */
function plainly(type: ColumnType): ColumnType {
  if (type.variant === 'json') return { kind: 'json' };
  if (type.kind === 'interval' || type.variant === 'duration') return { kind: 'interval' };
  if (!type.kind.startsWith('time')) return type;
  return { kind: type.kind === 'timestamptz' ? 'timestamp' : type.kind, precision: type.precision ?? MICROSECONDS };
}

const isAnyText = ({ kind, length, labels, variant }: ColumnType) => kind === 'text' && !length && !labels && !variant;

/** Whether a column of the first type takes every value of the second. */
export function takesAll(wide: ColumnType, narrow: ColumnType): boolean {
  if (narrow.kind === 'boolean' && wide.kind === 'integer') return true;
  if (narrow.labels && wide.kind === 'text' && !wide.labels && !narrow.variant)
    return narrow.labels.every((label) => [...label].length <= (wide.length ?? Number.POSITIVE_INFINITY));
  return holds(plainly(wide), plainly(narrow));
}

const isUuidAs = ({ kind, length }: ColumnType) =>
  kind === 'uuid' || (kind === 'binary' && length === 16) || (kind === 'text' && (length === 32 || length === 36));

const LARGE_OBJECT_SIZES = ['tiny', '', 'medium', 'long'];

const sizeOf = (declaration: string) =>
  LARGE_OBJECT_SIZES.indexOf(declaration.match(/^(tiny|medium|long|)(?:text|blob)\b/)?.[1] ?? 'none');

function hasCharactersOf(wide: string | undefined, narrow: string | undefined): boolean {
  const [has, needs] = [wide, narrow].map((collation) => collation?.split('_')[0]?.replace(/^utf8$/, 'utf8mb3'));
  if (!has || !needs || has === needs || needs === 'ascii' || /^(utf8mb4|utf16|utf32|gb18030)/.test(has)) return true;
  return /^(utf8mb3|ucs2)$/.test(has) && !/^(utf8mb4|utf16|utf32|gb18030)/.test(needs);
}

type Declared = Pick<ColumnStructure, 'declaration' | 'collation'>;

/** What only MySQL's declarations tell: `text` is smaller than `longtext`, and latin1 lacks most characters. */
export const isNarrower = (one: Declared, other: Declared, engine: Engine) =>
  engine === 'mysql' &&
  ((sizeOf(one.declaration) >= 0 && sizeOf(one.declaration) < sizeOf(other.declaration)) ||
    !hasCharactersOf(one.collation, other.collation));

/** A MySQL enum or set that is to get a label keeps its own too, since its rows may have them. */
export function withOwnLabels(wanted: ColumnStructure, actual: ColumnStructure): ColumnStructure {
  const { labels = [] } = wanted.type;
  // MySQL refuses two labels that its collation takes for the same.
  const isWanted = membership(labels, wanted.collation);
  const own = actual.type.labels?.filter((label) => !labels.includes(label) && !isWanted?.(label)) ?? [];
  if (!/^(enum|set)\(/.test(wanted.declaration) || own.length === 0 || takesAll(actual.type, wanted.type))
    return wanted;
  const declaration = `${wanted.declaration.slice(0, -1)},${own.map((label) => quotedText(label, 'mysql'))})`;
  return { ...wanted, declaration, type: { ...wanted.type, labels: [...labels, ...own] } };
}

export function typeFit(actual: ColumnStructure, wanted: ColumnStructure, engine: Engine): TypeFit {
  const [{ type }, source] = [actual, wanted.sourceType ?? wanted.type];
  const needed = {
    // PostgreSQL has one size of text, which says nothing of how long an application's get.
    declaration: source.native?.engine === 'postgres' ? '' : (source.native?.sql ?? wanted.declaration),
    collation: source.kind === 'text' && !source.labels ? wanted.collation : undefined,
  };
  if (isNarrower(actual, needed, engine) && isNarrower(actual, wanted, engine)) return 'lacks';
  if (takesAll(type, wanted.type) || takesAll(type, source)) return 'holds';
  if (isUuidAs(type) && isUuidAs(source) && (type.kind === 'uuid' || source.kind === 'uuid')) return 'holds';
  const isSigned =
    type.kind === 'integer' && source.kind === 'integer' && takesAll(type, { ...source, unsigned: type.unsigned });
  const isTimeOfDay = type.kind === 'time' && source.variant === 'duration';
  const isText = (isAnyText(type) && source.kind !== 'binary') || (source.kind === 'text' && type.kind === 'other');
  const isFlag = type.kind === 'boolean' && source.kind === 'integer' && source.bytes === 1;
  return isSigned || isTimeOfDay || isText || isFlag || (type.kind === 'json' && isAnyText(source))
    ? 'serves'
    : 'lacks';
}
