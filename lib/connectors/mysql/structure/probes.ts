// Looks for rows that an alteration would harm, or be untrue of, where the server itself does not look.

import { type Alteration, alteredColumn } from '../../../model/structure/alterations.ts';
import type { ColumnStructure } from '../../../model/structure/structure.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import { quote } from '../pool.ts';
import { sqlName } from './names.ts';

export interface Probe {
  /** Fails with `SEVERAL_ROWS` if there is such a row, which also ends the statements that were sent with it. */
  sql: string;
  message: string;
}

const failingIfAny = (rows: string) => `select (select 1 union all (select 1 from ${rows} limit 1))`;

const isMoment = ({ kind }: ColumnType) => kind === 'timestamp' || kind === 'timestamptz';

/** Even in strict mode, the server rounds digits away, and drops a time of day and spaces at the end. */
function cutBy(name: string, from: ColumnType, to: ColumnType): string | false {
  const { precision = 0, scale = 0, length } = to;
  const isExact = from.kind === 'integer' || from.kind === 'decimal';
  const losesFraction =
    (from.precision ?? Number.POSITIVE_INFINITY) > precision && `microsecond(${name}) % ${10 ** (6 - precision)} <> 0`;
  switch (to.kind) {
    case 'integer':
    case 'decimal':
      return !(isExact && (from.scale ?? 0) <= scale) && `${name} <> round(${name}, ${scale})`;
    case 'float':
      if (to.bytes === 4) return !(from.kind === 'float' && from.bytes === 4) && `${name} <> cast(${name} as float)`;
      return isExact && `${name} <> cast(${name} + 0e0 as decimal(65, ${from.scale ?? 0}))`;
    case 'date':
      return from.kind !== 'date' && from.kind !== 'text' && `${name} <> cast(${name} as date)`;
    case 'timestamp':
    case 'timestamptz':
      return from.kind !== 'date' && losesFraction;
    case 'time':
      if (isMoment(from) || from.kind === 'date') return `${name} is not null`;
      return losesFraction;
    case 'text':
      if (to.variant === 'padded' && from.variant !== 'padded') return `${name} like '% '`;
      return !!length && length < (from.length ?? Number.POSITIVE_INFINITY) && `char_length(${name}) > ${length}`;
    default:
      return false;
  }
}

function changedBy(actual: ColumnStructure, column: ColumnStructure): string[] {
  if (column.generated) return [];
  const name = quote(column.name);
  // These would get the present time or the next number in place of NULL.
  const fillsNulls = actual.nullable && (column.identity || (!column.nullable && column.type.kind === 'timestamptz'));
  return [
    fillsNulls && `${name} is null`,
    actual.declaration !== column.declaration && cutBy(name, actual.type, column.type),
  ].flatMap((condition) => condition || []);
}

export function probeFor(alteration: Alteration): Probe | undefined {
  if (alteration.kind === 'alter-column' && !alteration.discardsValues) {
    const conditions = changedBy(alteration.actual, alteredColumn(alteration));
    if (conditions.length === 0) return undefined;
    return {
      sql: failingIfAny(`${sqlName(alteration.table)} where ${conditions.join(' or ')}`),
      message: `The column ${quote(alteration.actual.name)} holds a value that this would change`,
    };
  }
  if (alteration.kind !== 'add-foreign-key' || alteration.key.isUnproven) return undefined;
  const { columns, parent, parentColumns } = alteration.key;
  const refers = columns.map((name) => `child.${quote(name)} is not null`);
  const matches = columns.map((name, at) => `parent.${quote(parentColumns[at] ?? '')} = child.${quote(name)}`);
  return {
    sql: failingIfAny(
      `${sqlName(alteration.table)} child where ${refers.join(' and ')}
        and not exists (select 1 from ${sqlName(parent)} parent where ${matches.join(' and ')})`,
    ),
    message: `A row refers to one that ${sqlName(parent)} does not have`,
  };
}
