import type { ColumnType } from '../values/column.ts';

const INTEGER_BYTES: Record<string, number> = {
  tinyint: 1,
  bool: 1,
  boolean: 1,
  smallint: 2,
  mediumint: 3,
  int: 4,
  integer: 4,
  bigint: 8,
};
const LONGEST_VARCHAR = 4000;
const LONGEST_KEY = 255;
const SPATIAL = /^(geom|point|linestring|polygon|multi)/i;

/** From a declaration such as `int(10) unsigned`, as the catalogue, Canal or a DDL statement gives it. */
export function mysqlType(declaration: string): ColumnType {
  const name = declaration.match(/^\s*(\w*)/)?.[1]?.toLowerCase() ?? '';
  const [size, scale] =
    declaration
      .match(/^[\w\s]*\((\d+)(?:,\s*(\d+))?\)/)
      ?.slice(1)
      .map((part) => (part ? Number(part) : undefined)) ?? [];
  if (name === 'enum' || name === 'set') {
    const labels = [...declaration.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) => label.replaceAll("''", "'"));
    return { kind: 'text', labels, ...(name === 'set' && { variant: 'set' }) };
  }
  if (Object.hasOwn(INTEGER_BYTES, name))
    return { kind: 'integer', bytes: INTEGER_BYTES[name], unsigned: /\bunsigned\b/i.test(declaration) };
  if (name === 'year') return { kind: 'integer', variant: 'year', bytes: 2 };
  if (/^(decimal|numeric|dec|fixed)$/.test(name)) return { kind: 'decimal', precision: size ?? 10, scale: scale ?? 0 };
  if (/^(float|double|real)$/.test(name)) return { kind: 'float', bytes: name === 'float' ? 4 : 8 };
  if (name === 'char' || name === 'binary')
    return { kind: name === 'char' ? 'text' : name, variant: 'padded', length: size ?? 1 };
  if (/char$/.test(name)) return { kind: 'text', length: size ?? 1 };
  if (/text$/.test(name)) return { kind: 'text' };
  if (/binary$/.test(name)) return { kind: 'binary', length: size ?? 1 };
  if (/blob$|^vector$/.test(name)) return { kind: 'binary' };
  if (SPATIAL.test(name)) return { kind: 'binary', variant: 'geometry' };
  if (name === 'bit') return { kind: 'bit', variant: 'padded', length: size ?? 1 };
  if (name === 'datetime') return { kind: 'timestamp', precision: size ?? 0 };
  if (name === 'timestamp') return { kind: 'timestamptz', precision: size ?? 0 };
  if (name === 'time') return { kind: 'time', variant: 'duration', precision: size ?? 0 };
  return { kind: name === 'date' || name === 'json' || name === 'uuid' ? name : 'other' };
}

/**
 * Text keeps its collation if that is among the server's `collations`. Any other gets a binary one, so that keys which
 * differ at the source stay apart.
 */
export function mysqlDeclaration(type: ColumnType | undefined, collations: string[], isKey = false): string {
  const binaryCollation = collations.includes('utf8mb4_nopad_bin') ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
  const text = (sql: string) => `${sql} character set utf8mb4 collate ${binaryCollation}`;
  if (type?.variant === 'json') return 'json';
  // MySQL lacks MariaDB's UUID and INET6.
  const isLacking = (type?.kind === 'uuid' || type?.kind === 'other') && binaryCollation !== 'utf8mb4_nopad_bin';
  if (type?.native?.engine === 'mysql' && !isLacking) {
    const [, declaration = '', collation] = type.native.sql.match(/^(.*) collate (\w+)$/s) ?? [];
    return !collation || collations.includes(collation) ? type.native.sql : text(declaration);
  }
  const { kind = 'text', length, precision, scale = 0, bytes = 8, unsigned } = type ?? {};
  switch (kind) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      return `${bytes <= 2 ? 'smallint' : bytes <= 4 ? 'int' : 'bigint'}${unsigned ? ' unsigned' : ''}`;
    case 'decimal':
      return precision && precision <= 65 && scale >= 0 && scale <= 30
        ? `decimal(${precision},${scale})`
        : 'decimal(65,30)';
    case 'float':
      return 'double';
    case 'binary':
      if (type?.variant === 'geometry') return 'geometry';
      return isKey ? `varbinary(${length ?? LONGEST_KEY})` : 'longblob';
    case 'uuid':
      return 'char(36)';
    case 'date':
    case 'json':
      return kind;
    case 'time':
      return 'time(6)';
    case 'timestamp':
    case 'timestamptz':
      return 'datetime(6)';
    default:
      if (kind === 'text' && length && length <= LONGEST_VARCHAR) return text(`varchar(${length})`);
      return text(isKey ? `varchar(${LONGEST_KEY})` : 'longtext');
  }
}
