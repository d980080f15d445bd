import { symbolOf, tokenize } from '../../../model/expressions/tokens.ts';
import { asMysql } from '../../../model/structure/mysql-types.ts';
import type { ColumnStructure, Dialect } from '../../../model/structure/structure.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import { mayHoldJson } from '../catalog.ts';
import { respelt, textLiteral, unescaped } from '../expressions.ts';
import { quote } from '../pool.ts';
import type { Declared } from './declared.ts';
import type { Question, Row } from './views.ts';

export const COLUMNS: Question = {
  fields: `column_name, column_type, collation_name, is_nullable, column_default, extra, generation_expression,
    column_comment /*!80003 , srs_id */`,
  view: 'columns',
  rest: 'order by ordinal_position',
};

export const isJsonCheck = (column: ColumnStructure, condition: string | undefined) =>
  mayHoldJson(column) && condition === `json_valid(${quote(column.name)})`;

/** Both servers' spellings of it become MySQL's. */
const withPlainNow = (sql: string) =>
  sql.replace(/^(?:current_timestamp|now(?=\())(?:\(0?\)|(\(\d\)))?$/i, 'CURRENT_TIMESTAMP$1');

function literalOf(value: string, { kind }: ColumnType): string {
  if (kind === 'binary') return `x'${Buffer.from(value).toString('hex')}'`;
  const isNumber = kind === 'integer' || kind === 'decimal' || kind === 'float';
  // ZEROFILL pads its default too.
  return isNumber && /^-?[\d.]+(e[+-]?\d+)?$/.test(value) ? value.replace(/^0+(?=\d)/, '') : textLiteral(value);
}

/** MySQL shows a literal without its quotes, and marks an expression in `extra`. */
function mysqlDefault(shown: string, extra: string, type: ColumnType): string {
  if (extra.includes('DEFAULT_GENERATED') || (type.kind.startsWith('timestamp') && /^current_timestamp/i.test(shown)))
    return unescaped(shown);
  return type.kind === 'bit' || (type.kind === 'binary' && shown)
    ? shown.replace(/^0x(.*)/, "x'$1'")
    : literalOf(shown, type);
}

/** MariaDB shows SQL, in which NULL stands for none. */
function mariadbDefault(sql: string, type: ColumnType): string | undefined {
  const [first, second] = tokenize(sql, 'mysql');
  if (second || !first) return respelt(sql);
  if (symbolOf(first) === 'null') return undefined;
  return first.kind === 'text' || (first.kind === 'number' && type.kind !== 'binary')
    ? literalOf(first.value, type)
    : sql;
}

/** A literal default or a label may still lack characters: see `restoreTexts`. */
export function columnOf(row: Row, declared: Declared, { variant }: Dialect): ColumnStructure {
  const [name = '', printed = '', collation, nullable, shown, extra = '', computed, comment, srid] = row;
  // MariaDB marks compressed columns and old formats of time with a comment.
  const declaration = printed.replace(/ \/\*[^']*\*\/$/, '');
  const column: ColumnStructure = { name, ...asMysql(declaration, collation), nullable: nullable === 'YES' };
  const own = declared.columns.get(name);
  const isMariadb = variant === 'mariadb';
  const fallback =
    shown === undefined
      ? undefined
      : isMariadb
        ? mariadbDefault(own?.default ?? shown, column.type)
        : mysqlDefault(shown, extra, column.type);
  const onUpdate = extra.match(/on update (\w+(\(\d?\))?)/i)?.[1];
  // The columns of a row's history in MariaDB are not computed from the row.
  const isGenerated = computed && !/^ROW (START|END)$/.test(computed);
  const conditions = [own?.check, ...declared.checks.map(({ condition }) => condition)];
  if (conditions.some((condition) => isJsonCheck(column, condition))) column.type.variant = 'json';
  return {
    ...column,
    ...(fallback && {
      default: {
        sql: withPlainNow(fallback).replace(
          /^(?:0x(\w+)|X'(\w*)')$/i,
          (_, one, other) => `x'${(one ?? other).toLowerCase()}'`,
        ),
      },
    }),
    ...(onUpdate && { onUpdate: { sql: withPlainNow(onUpdate) } }),
    ...(extra.includes('auto_increment') && { identity: {} }),
    ...(isGenerated && {
      generated: {
        sql: isMariadb ? (own?.generated ?? respelt(computed)) : unescaped(computed),
        isStored: !/virtual/i.test(extra),
      },
    }),
    ...(comment && { comment }),
    ...(extra.includes('INVISIBLE') && { isInvisible: true }),
    ...(srid && { srid: Number(srid) }),
    ...(isMariadb && own?.check && !isJsonCheck(column, own.check) && { ownCheck: own.check }),
  };
}
