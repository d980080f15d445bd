// The type of a wanted column: its source's within an engine, and else the nearest that an application can write to.

import { quotedText } from '../expressions/tokens.ts';
import type { ColumnType } from '../values/column.ts';
import { plainType } from './columns.ts';
import { asMysql, exactCollation, movedType } from './mysql-types.ts';
import { asPostgres, isLacking, type Typed } from './postgres-types.ts';
import type { ColumnStructure, TableStructure } from './structure.ts';
import { crossesEngines, type Move } from './wanted-draft.ts';
import { BEYOND_BMP } from './wanted-names.ts';
import { mentionsIn } from './wanted-needs.ts';

/** MySQL allows no longer one, and PostgreSQL's are shorter. */
const LONGEST_LABEL = 255;

/** With `roomier`, the type is a bet that the source holds only the usual values. */
export interface TypeChoice extends Typed {
  roomier?: Typed;
}

export const isEnum = ({ kind, labels, variant }: ColumnType) => kind === 'text' && !!labels && variant !== 'set';

/** An emoji in a label that could not be read from MySQL's table is a question mark, as in its catalog. */
export const hasUnsureLabels = ({ labels = [] }: ColumnType, { from }: Move) =>
  from.engine === 'mysql' && labels.some((label) => label.includes('?'));

/** What a column holds, without the types of the user's own. */
export function baseTypeOf({ type }: ColumnStructure): ColumnType {
  const isOwn = type.native?.engine === 'postgres' && mentionsIn(type.native.sql).length > 0;
  return isOwn ? { ...type, native: undefined } : type;
}

const labelText = (move: Move) => plainType({ kind: 'text', length: LONGEST_LABEL }, move.to);
const enumOf = (labels: string[]) => `enum(${labels.map((label) => quotedText(label, 'mysql'))})`;

/** Whether it is numbered, or refers to a column that is. Where the parent was not read, that is likely. */
function holdsCountedIds(move: Move, table: TableStructure, name: string, seen = new Set<object>()): boolean {
  const column = table.columns.find((one) => one.name === name);
  if (!column || seen.has(column)) return false;
  seen.add(column);
  return (
    column.identity !== undefined ||
    table.foreignKeys.some(({ columns, parent, parentColumns }) => {
      const [referred, source] = [parentColumns[columns.indexOf(name)], move.memberOf(parent)?.source];
      return referred !== undefined && (!source || holdsCountedIds(move, source, referred, seen));
    })
  );
}

function isFlag(table: TableStructure, { name, declaration, identity, default: given }: ColumnStructure): boolean {
  if (!/^(tinyint\(1\)( unsigned)?|bit\(1\))$/.test(declaration) || identity) return false;
  const isId = [table.primaryKey, ...table.foreignKeys.map(({ columns }) => columns)].some(
    (key) => key.join() === name,
  );
  return !isId && !/^'?(-\d|[2-9]|\d\d)/.test(given?.sql ?? '');
}

function mysqlIntoPostgres(move: Move, table: TableStructure, column: ColumnStructure): TypeChoice {
  const { type, name } = column;
  const plain = plainType(type, move.to);
  const bet = (narrow: ColumnType, roomier = plain) => ({ ...plainType(narrow, move.to), roomier });
  if (isFlag(table, column))
    return type.kind === 'bit' ? plainType({ kind: 'boolean' }, move.to) : bet({ kind: 'boolean' });
  if (type.kind === 'integer' && plain.type.kind === 'decimal' && holdsCountedIds(move, table, name))
    return bet({ kind: 'integer', bytes: 8 });
  // Its other type is what shows, later, that its check must admit the empty text of a wrong label.
  if (isEnum(type)) return { ...labelText(move), roomier: plain };
  if (type.kind === 'bit')
    return asPostgres(`bit(${type.length})`, { kind: 'bit', variant: 'padded', length: type.length });
  // A jsonb takes no \u0000, and MariaDB's JSON need not be valid to PostgreSQL.
  if (type.variant === 'json') return bet({ kind: 'json' });
  return type.kind === 'json' ? bet(type, asPostgres('json', { kind: 'json' })) : plain;
}

function postgresIntoMysql(move: Move, { type }: ColumnStructure): TypeChoice {
  const { labels = [] } = type;
  if (!isEnum(type)) return plainType(type, move.to);
  // An ENUM drops the spaces at a label's end, and reads a number as a position.
  const isUnfit = (label: string) => label.match(BEYOND_BMP) || /\s$|[\\\r\n?]|^\d+$/.test(label);
  return labels.length === 0 || labels.some(isUnfit)
    ? labelText(move)
    : asMysql(enumOf(labels), exactCollation(move.to));
}

function withinMysql(move: Move, { type, declaration, collation }: ColumnStructure): TypeChoice {
  const moved = movedType(type, declaration, collation, move.to);
  if (hasUnsureLabels(type, move)) {
    const roomier = isEnum(type) ? labelText(move) : plainType({ kind: 'text' }, move.to);
    return { ...moved, roomier };
  }
  // Outside strict mode, a wrong label is stored as the empty text.
  if (!isEnum(type) || type.labels?.includes('')) return moved;
  return { ...moved, roomier: asMysql(moved.declaration.replace(/\)$/, ",'')"), moved.collation) };
}

function withinPostgres(move: Move, column: ColumnStructure): TypeChoice {
  const { type, declaration } = column;
  const collation = move.needs.carriedCollation(column.collation);
  const isOwn = mentionsIn(declaration).length > 0;
  if (isOwn ? move.to.variant === 'gaussdb' : isLacking(type, move.to))
    return isEnum(type) ? labelText(move) : plainType(baseTypeOf(column), move.to);
  const losesCollation = column.collation !== collation && type.collation !== 'citext';
  return {
    type: losesCollation ? { ...type, collation: undefined } : type,
    declaration: move.needs.relocated(declaration),
    ...(collation && { collation }),
  };
}

export function nearestType(move: Move, table: TableStructure, column: ColumnStructure): TypeChoice {
  if (move.to.engine === 'mysql') return (crossesEngines(move) ? postgresIntoMysql : withinMysql)(move, column);
  return crossesEngines(move) ? mysqlIntoPostgres(move, table, column) : withinPostgres(move, column);
}

/** Whether the target's column shows that the bet was lost, or was never made. */
export function hasRoomierType({ type, declaration, roomier }: TypeChoice, actual: ColumnStructure): boolean {
  if (!roomier || actual.declaration === declaration) return false;
  if (type.labels && actual.type.labels) return actual.type.labels.includes('') && !!roomier.type.labels;
  return actual.declaration === roomier.declaration || actual.type.kind !== type.kind || !!type.labels;
}
