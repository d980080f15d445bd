import { tokenize } from '../expressions/tokens.ts';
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
    const labels = tokenize(declaration, 'mysql').flatMap(({ kind, value }) => (kind === 'text' ? value : []));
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
