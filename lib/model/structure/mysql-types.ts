// The MySQL or MariaDB type that holds a source's values, spelt as the catalog prints it.

import { mysqlType } from '../schema/mysql-types.ts';
import type { ColumnType } from '../values/column.ts';
import { plainDigits, type Typed } from './postgres-types.ts';
import type { Dialect } from './structure.ts';

const LONGEST_VARCHAR = 4000;
const MOST_DIGITS = 65;
const LARGEST_SCALE = 30;
/** The display widths that MariaDB prints, signed and unsigned. */
const WIDTHS: Record<string, number[]> = {
  tinyint: [4, 3],
  smallint: [6, 5],
  mediumint: [9, 8],
  int: [11, 10],
  bigint: [20, 20],
  year: [4, 4],
};
/** MariaDB's own types, by the version that brought each. */
const MARIADB_SINCE: Record<string, number> = { inet6: 1005, uuid: 1007, inet4: 1010 };

const isMariadb = ({ variant }: Dialect) => variant === 'mariadb';

/** Only the same text is equal under it, so keys that differ at the source stay apart. */
export const exactCollation = (dialect: Dialect) => (isMariadb(dialect) ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin');

export function printed(declaration: string, dialect: Dialect): string {
  if (/^geom(etry)?collection$/.test(declaration)) return isMariadb(dialect) ? 'geometrycollection' : 'geomcollection';
  const [, name = '', width, sign = ''] = /^(\w+)(?:\((\d+)\))?( unsigned)?$/.exec(declaration) ?? [];
  if (!Object.hasOwn(WIDTHS, name) || declaration === 'tinyint(1)') return declaration;
  return isMariadb(dialect) ? `${name}(${width ?? WIDTHS[name]?.[sign ? 1 : 0]})${sign}` : name + sign;
}

export function asMysql(declaration: string, collation?: string): Typed {
  const sql = collation ? `${declaration} collate ${collation}` : declaration;
  const isLoose = collation && !/_(nopad|0900)_bin$/.test(collation);
  return {
    declaration,
    ...(collation && { collation }),
    type: { ...mysqlType(declaration), ...(isLoose && { collation }), native: { engine: 'mysql', sql } },
  };
}

function json(dialect: Dialect): Typed {
  if (!isMariadb(dialect)) return asMysql('json');
  const text = asMysql('longtext', 'utf8mb4_bin');
  return { ...text, type: { ...text.type, variant: 'json' } };
}

function decimal({ precision, scale = 0 }: ColumnType): string {
  if (!precision || scale > LARGEST_SCALE) return `decimal(${MOST_DIGITS},${LARGEST_SCALE})`;
  const digits = plainDigits(precision, scale);
  return `decimal(${Math.min(digits.precision, MOST_DIGITS)},${digits.scale})`;
}

/** By what it holds alone, whichever engine it is from. */
function translated(type: ColumnType, dialect: Dialect): Typed {
  const { kind, length, bytes = 8, unsigned } = type;
  switch (kind) {
    case 'boolean':
      return asMysql('tinyint(1)');
    case 'integer': {
      const name = bytes <= 2 ? 'smallint' : bytes <= 4 ? 'int' : 'bigint';
      return asMysql(printed(unsigned ? `${name} unsigned` : name, dialect));
    }
    case 'decimal':
      return asMysql(decimal(type));
    case 'float':
      return asMysql('double');
    case 'binary':
      return asMysql(type.variant === 'geometry' ? 'geometry' : 'longblob');
    case 'uuid':
      return asMysql('char(36)', exactCollation(dialect));
    case 'json':
      return json(dialect);
    case 'date':
      return asMysql(kind);
    case 'time':
      return asMysql('time(6)');
    case 'timestamp':
    case 'timestamptz':
      return asMysql('datetime(6)');
    default: {
      const isShort = kind === 'text' && length && length <= LONGEST_VARCHAR;
      return asMysql(isShort ? `varchar(${length})` : 'longtext', exactCollation(dialect));
    }
  }
}

/** A type of MySQL or MariaDB at another such server, which may lack it or its collation. */
export function movedType(type: ColumnType, declaration: string, collation: string | undefined, dialect: Dialect) {
  if (type.kind === 'json' || type.variant === 'json') return json(dialect);
  const since = MARIADB_SINCE[declaration];
  if (since && !(isMariadb(dialect) && dialect.version >= since))
    return translated(type.kind === 'uuid' ? type : { kind: 'text', length: 45 }, dialect);
  if (!collation) return asMysql(printed(declaration, dialect));
  const spellings = [collation, collation.replace(/^utf8_/, 'utf8mb3_'), collation.replace(/^utf8mb3_/, 'utf8_')];
  const same = spellings.find((one) => dialect.collations.includes(one));
  if (same) return asMysql(declaration, same);
  // A TEXT counts bytes, and its characters may take more of them in utf8mb4.
  const mayGrow = declaration.endsWith('text') && !collation.startsWith('utf8');
  return asMysql(mayGrow ? 'longtext' : declaration, exactCollation(dialect));
}

export function mysqlTyped(type: ColumnType, dialect: Dialect): Typed {
  if (type.variant === 'json') return json(dialect);
  if (type.native?.engine !== 'mysql') return translated(type, dialect);
  const [, declaration = type.native.sql, collation] = /^(.*) collate (\w+)$/s.exec(type.native.sql) ?? [];
  return movedType(type, declaration, collation, dialect);
}
