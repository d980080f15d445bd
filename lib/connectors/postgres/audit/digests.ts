import type { AuditDialect, Side } from '../../sql/audit.ts';
import { type Digests, LONG_TEXT, sharedSignature } from '../../sql/digests.ts';
import type { PostgresColumn } from '../catalog.ts';
import { plain } from './values.ts';

function own(collations: Record<string, string>): Digests<PostgresColumn> {
  // Integers and texts are spelt alike at any width.
  const spelling = ({ type, typeName, sized }: PostgresColumn) =>
    type.kind === 'integer' || (type.kind === 'text' && typeName !== 'bpchar') ? type.kind : sized;
  const order = ({ name, type, typeName }: PostgresColumn) =>
    type.kind === 'integer' ? type.kind : `${typeName} ${collations[name]}`;
  return {
    signature: (columns, key) => JSON.stringify(['postgres', columns.map(spelling), key.map(order)]),
    // A row's text tells NULL from the empty text, and quotes what could pass for a separator.
    of: (columns, seed) => `hashtextextended(row(${columns.map(plain)})::text collate "C", ${seed})`,
  };
}

const utf8 = (text: string) => `convert_to(${text}, 'UTF8')`;
const hashed = (bytes: string) => `encode(sha256(${bytes}), 'hex')`;

function partOf(column: PostgresColumn): string {
  const [value, text] = [plain(column), `(${plain(column)}::text collate "C")`];
  switch (column.type.kind) {
    case 'binary':
      return hashed(value);
    case 'json':
      return hashed(utf8(text));
    case 'text':
    case 'uuid':
      return `octet_length(${text})::text || ',' || case when octet_length(${text}) > ${LONG_TEXT} then ${hashed(utf8(text))} else ${text} end`;
    case 'boolean':
      return `${value}::int::text`;
    case 'timestamptz':
      return `(${value} at time zone 'UTC')::text`;
    default:
      return text;
  }
}

function shared(side: Side, isUtf8: boolean): Digests<PostgresColumn> {
  // A source's padding is lost in its text, though a target may have to hold it. Plain JSON keeps its own spacing.
  const isAlike = ({ typeName }: PostgresColumn) =>
    typeName !== 'json' && (typeName !== 'bpchar' || side.name === 'target');
  return {
    signature: (columns, key) => (isUtf8 && columns.every(isAlike) ? sharedSignature(columns, key) : undefined),
    of(columns, seed) {
      // An array, since a function takes only 100 arguments.
      const row = `array_to_string(array['${seed}', ${columns.map(partOf)}], ',', 'n')`;
      return `('x' || encode(substr(sha256(${utf8(row)}), 1, 8), 'hex'))::bit(60)::bigint`;
    },
  };
}

export const digestsFor = (
  side: Side,
  { collations, isUtf8 }: { collations: Record<string, string>; isUtf8: boolean },
): AuditDialect<PostgresColumn>['digests'] => ({
  own: own(collations),
  shared: shared(side, isUtf8),
});
