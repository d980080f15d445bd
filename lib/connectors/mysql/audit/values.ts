import { chunks, chunksByWeight, unique } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import { canonicalNumber } from '../../../model/values/numbers.ts';
import { flagAsNumber } from '../../../model/values/values.ts';
import type { MysqlColumn } from '../catalog.ts';
import { literal, type MysqlPool, quote } from '../pool.ts';
import { literalOrNull } from '../values.ts';

const FIELDS_A_QUERY = 500;
const QUERY_CHARACTERS = 500_000;

export const plain = ({ name }: MysqlColumn) => `t.${quote(name)}`;

export function keyLiteral(column: MysqlColumn, text: Value | undefined): string {
  const { collation, type } = column;
  // A character that the column's charset lacks would otherwise fail the whole query.
  if (collation && !collation.startsWith('utf8mb4') && text != null && !type.labels)
    return `convert(${literal(text)} using ${collation.split('_')[0]}) collate ${collation}`;
  const encoded = literalOrNull(column, text);
  // A table can hold a date that could not be written to it now, such as 0000-00-00.
  return encoded === 'null' && text && /^\d{4}-[\d :.-]+$/.test(text) && type.kind.match(/^(date|time)/)
    ? literal(text)
    : encoded;
}

export const equalsKey = (key: MysqlColumn[], values: Value[]) =>
  `(${key.map((column, at) => `${plain(column)} = ${keyLiteral(column, values[at])}`).join(' and ')})`;

/** For what only the server knows: MySQL rounds a fraction of a second that MariaDB cuts. */
function serversSpelling(column: MysqlColumn, text: string): string | undefined {
  const { kind, precision = 0 } = column.type;
  if (kind === 'other' && /^inet[46]$/.test(column.declaration))
    return `cast(${literal(text)} as ${column.declaration})`;
  const isTooPrecise = kind.startsWith('time') && (text.match(/\.(\d+)/)?.[1]?.length ?? 0) > precision;
  const type = `${kind === 'time' ? 'time' : 'datetime'}(${precision})`;
  return isTooPrecise ? `cast(${literalOrNull(column, text)} as ${type})` : undefined;
}

/** Labels match in any case, and a set lists its members in their own order. */
export function labelled({ type }: MysqlColumn, labels: string[], text: string): string {
  const given = type.variant === 'set' ? text.split(',') : [text];
  const places = given.map((one) =>
    labels.includes(one) ? labels.indexOf(one) : labels.findIndex((label) => label.toLowerCase() === one.toLowerCase()),
  );
  return places.includes(-1) ? text : labels.filter((_, at) => places.includes(at)).join(',');
}

function ownSpelling(column: MysqlColumn, text: string): string {
  const { type, declaration } = column;
  switch (type.kind) {
    case 'decimal':
      return canonicalNumber(flagAsNumber(text), type.scale);
    case 'float': {
      const decimals = declaration.match(/,(\d+)\)/)?.[1];
      return decimals ? Number(text).toFixed(Number(decimals)) : flagAsNumber(text);
    }
    case 'bit':
      return flagAsNumber(text).padStart(type.length ?? 1, '0');
    case 'binary': {
      const bytes = Buffer.from(text, 'base64');
      const isPadded = type.variant === 'padded' && bytes.length < (type.length ?? 0);
      return isPadded ? Buffer.concat([bytes], type.length).toString('base64') : text;
    }
    case 'text':
      return type.labels ? labelled(column, type.labels, text) : text;
    case 'date':
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return literalOrNull(column, text).match(/^'(.*)'$/)?.[1] ?? text;
    default:
      return text;
  }
}

export async function storedAs(pool: MysqlPool, column: MysqlColumn, texts: string[]): Promise<string[]> {
  const asked = unique(texts).flatMap((text) => {
    const sql = serversSpelling(column, text);
    return sql ? [{ text, sql }] : [];
  });
  const answers = new Map<string, Value | undefined>();
  const queries = chunksByWeight(asked, QUERY_CHARACTERS, ({ sql }) => sql.length);
  for (const some of queries.flatMap((query) => chunks(query, FIELDS_A_QUERY))) {
    const [row = []] = await pool.select(`select ${some.map(({ sql }, at) => `${sql} as c${at}`)}`);
    for (const [at, { text }] of some.entries()) answers.set(text, row[at]);
  }
  return texts.map((text) => answers.get(text) ?? ownSpelling(column, text));
}
