// Spells the parts of a table. Each piece of SQL that a structure brings goes through `confined`.

import { symbolOf, tokenize } from '../../../model/expressions/tokens.ts';
import type {
  CheckStructure,
  ColumnStructure,
  Dialect,
  Expression,
  ForeignKeyStructure,
  IndexPart,
  IndexStructure,
  MayBeLeftOut,
  Partitioning,
  PartitionStructure,
} from '../../../model/structure/structure.ts';
import { confined, textLiteral } from '../expressions.ts';
import { quote } from '../pool.ts';
import { sqlName, standInName } from './names.ts';

/** In characters. A longer comment would be refused. */
const LONGEST_COMMENT = { column: 1024, table: 2048 };

export const words = (...all: (string | false | undefined)[]) => all.filter(Boolean).join(' ');
export const isCarried = <T extends MayBeLeftOut>(one: T | undefined): one is T => !!one && !one.leftOut;
const listOf = (names: string[]) => `(${names.map(quote).join(', ')})`;

export function isLiteral(sql: string): boolean {
  const [first, ...rest] = tokenize(sql.replace(/^-(?=[\d.])/, ''), 'mysql');
  if (!first || rest.length > 0) return false;
  return ['text', 'number', 'bits', 'bytes'].includes(first.kind) || /^(null|true|false)$/.test(symbolOf(first));
}

/** MySQL refuses a literal as the default of these types, but takes the same in brackets. */
export const takesOnlyExpressions = ({ declaration, type }: ColumnStructure) =>
  /^(\w*(text|blob)|json)\b/i.test(declaration) || type.variant === 'geometry';

/** Without brackets it must have the column's own digits. */
function nowOf({ sql }: Expression, { type }: ColumnStructure): string | undefined {
  if (!type.kind.startsWith('timestamp') || !/^current_timestamp(\(\d?\))?$/i.test(sql)) return undefined;
  return type.precision ? `CURRENT_TIMESTAMP(${type.precision})` : 'CURRENT_TIMESTAMP';
}

function defaultOf(given: Expression, column: ColumnStructure, { variant }: Dialect): string {
  const sql = confined(given.sql);
  const digits = Number(sql.match(/\d/)?.[0] ?? 0);
  const now = digits >= (column.type.precision ?? 0) ? nowOf(given, column) : undefined;
  if (now) return now;
  return isLiteral(sql) && (variant === 'mariadb' || !takesOnlyExpressions(column)) ? sql : `(${sql})`;
}

/** The servers keep only characters of up to three bytes in a comment, and some refuse any other. */
export const commentOf = (text: string, of: keyof typeof LONGEST_COMMENT) =>
  `COMMENT ${textLiteral(text.replace(/[\u{10000}-\u{10ffff}]/gu, '?').slice(0, LONGEST_COMMENT[of]))}`;

export function columnClause(column: ColumnStructure, dialect: Dialect): string {
  const { name, declaration, collation, nullable, identity, generated, onUpdate, comment, srid } = column;
  const isMariadb = dialect.variant === 'mariadb';
  // MariaDB's JSON brings its collation and its check.
  const isJson = column.type.variant === 'json';
  const isGenerated = isCarried(generated);
  const given = !isGenerated && !identity && isCarried(column.default) ? column.default : undefined;
  // MariaDB hides only a column that an insert may leave out.
  const mayHide = !isMariadb || nullable || given || identity || isGenerated;
  return words(
    quote(name),
    isJson ? 'json' : confined(declaration),
    !isJson && collation && `COLLATE ${confined(collation)}`,
    isGenerated && `GENERATED ALWAYS AS (${confined(generated.sql)}) ${generated.isStored ? 'STORED' : 'VIRTUAL'}`,
    !(isGenerated && isMariadb) && (nullable && !identity ? 'NULL' : 'NOT NULL'),
    srid !== undefined && !isMariadb && `SRID ${Number(srid)}`,
    given && `DEFAULT ${defaultOf(given, column, dialect)}`,
    isCarried(onUpdate) && `ON UPDATE ${nowOf(onUpdate, column) ?? confined(onUpdate.sql)}`,
    identity && 'AUTO_INCREMENT',
    column.isInvisible && mayHide && (isMariadb ? 'INVISIBLE' : '/*!80023 INVISIBLE */'),
    comment && commentOf(comment, 'column'),
  );
}

const partClause = ({ column, expression = '', prefix, isDescending }: IndexPart) =>
  words(
    column === undefined ? `(${confined(expression)})` : quote(column) + (prefix ? `(${Number(prefix)})` : ''),
    isDescending && 'DESC',
  );

export const partsClause = (parts: IndexPart[]) => `(${parts.map(partClause).join(', ')})`;

export function indexClause(index: IndexStructure, { variant, version }: Dialect): string {
  const { name, kind, method, parts, parameters } = index;
  const isMariadb = variant === 'mariadb';
  return words(
    kind === 'unique' ? 'UNIQUE' : (method === 'fulltext' || method === 'spatial') && method.toUpperCase(),
    `INDEX ${quote(name)} ${partsClause(parts)}`,
    isMariadb && kind === 'unique' && method === 'hash' && 'USING HASH',
    // MariaDB lacks the parsers that come with MySQL.
    parameters?.startsWith('WITH PARSER') && !(isMariadb && /`(ngram|mecab)`/.test(parameters)) && confined(parameters),
    index.isInvisible && (isMariadb ? version >= 1006 && 'IGNORED' : 'INVISIBLE'),
  );
}

export const standInClause = (columns: string[]) => `INDEX ${quote(standInName(columns))} ${listOf(columns)}`;

export const checkClause = ({ name, condition, isUnproven }: CheckStructure, { variant }: Dialect) =>
  words(
    `CONSTRAINT ${quote(name)} CHECK (${confined(condition.sql)})`,
    isUnproven && variant !== 'mariadb' && 'NOT ENFORCED',
  );

export function foreignKeyClause(key: ForeignKeyStructure, { variant }: Dialect): string {
  const unspoken = variant === 'mariadb' ? 'RESTRICT' : 'NO ACTION';
  const rules = (
    [
      ['delete', key.onDelete],
      ['update', key.onUpdate],
    ] as const
  ).map(([event, action]) => {
    const refusal = key.restricts?.includes(event) ? 'RESTRICT' : 'NO ACTION';
    const rule = action === 'cascade' ? 'CASCADE' : action === 'set-null' ? 'SET NULL' : refusal;
    return rule !== unspoken && `ON ${event.toUpperCase()} ${rule}`;
  });
  return words(
    `CONSTRAINT ${quote(key.name)} FOREIGN KEY ${listOf(key.columns)}`,
    `REFERENCES ${sqlName(key.parent)} ${listOf(key.parentColumns)}`,
    ...rules,
  );
}

export function partitionClause({ name, bounds, partitioning }: PartitionStructure): string {
  const inner = partitioning?.partitions.map((one) => `SUBPARTITION ${quote(one.name)}`);
  return words(`PARTITION ${quote(name)}`, confined(bounds), inner && `(${inner.join(', ')})`);
}

export function partitioningClause({ by, partitions }: Partitioning): string {
  const inner = partitions[0]?.partitioning;
  return words(
    `PARTITION BY ${confined(by)}`,
    inner && `SUBPARTITION BY ${confined(inner.by)}`,
    `(\n  ${partitions.map(partitionClause).join(',\n  ')}\n)`,
  );
}
