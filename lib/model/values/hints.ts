// A database source knows its columns' types, but what such a value becomes is for the target column to decide.

import type { ColumnType } from './column.ts';
import type { Hint, Shape } from './image.ts';

function hintOf({ kind, variant, bytes, element, native }: ColumnType): Hint | null {
  if (variant === 'geometry') return 'mysql-geometry';
  if (variant === 'set') return 'set';
  if (kind === 'bit') return 'bits';
  // MySQL gives a float as the double that it widens to.
  if (kind === 'float' && bytes === 4 && native?.engine !== 'postgres') return 'float';
  if (!element) return null;
  if (element.kind === 'boolean') return 'boolean-array';
  return ['integer', 'decimal', 'float'].includes(element.kind) ? 'number-array' : 'text-array';
}

/** The shape of rows that are read from a database, by a copy or from its log. */
export function shapeOf(columns: { name: string; type?: ColumnType }[]): Shape {
  const hints = columns.map(({ type }) => (type ? hintOf(type) : null));
  return { columns: columns.map(({ name }) => name), ...(hints.some(Boolean) && { hints }) };
}
