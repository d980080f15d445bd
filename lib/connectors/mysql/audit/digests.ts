import type { AuditDialect } from '../../sql/audit.ts';
import { LONG_TEXT, sharedSignature } from '../../sql/digests.ts';
import type { MysqlColumn } from '../catalog.ts';
import { readExpression } from '../values.ts';
import { plain } from './values.ts';

/** A long value is hashed by itself, since a text past max_allowed_packet is NULL without an error. */
function partsOf(column: MysqlColumn): string[] {
  const { kind, precision } = column.type;
  const value = plain(column);
  const text = `cast(${column.collation?.startsWith('utf8') ? value : `convert(${value} using utf8mb4)`} as binary)`;
  const orNull = (part: string) => `ifnull(${part}, 'n')`;
  if (kind === 'binary' || kind === 'json') return [orNull(`sha2(${kind === 'binary' ? value : text}, 256)`)];
  if (kind === 'text' || kind === 'uuid' || kind === 'other') {
    return [orNull(`length(${text})`), `if(length(${text}) > ${LONG_TEXT}, sha2(${text}, 256), ${text})`];
  }
  const printed = `concat(${readExpression(column)})`;
  const hasFraction = kind.startsWith('time') && precision;
  return [orNull(hasFraction ? `trim(trailing '.' from trim(trailing '0' from ${printed}))` : printed)];
}

const of = (columns: MysqlColumn[], seed: number) =>
  `cast(conv(left(sha2(concat_ws(',', ${seed}, ${columns.flatMap(partsOf)}), 256), 15), 16, 10) as unsigned)`;

function signature(columns: MysqlColumn[], key: MysqlColumn[]): string {
  const spelling = ({ type: { kind, precision, scale, bytes } }: MysqlColumn) =>
    kind === 'integer' ? kind : [kind, precision, scale, bytes];
  return JSON.stringify(['mysql', columns.map(spelling), key.map(({ type, collation }) => [collation, type.labels])]);
}

export const DIGESTS: AuditDialect<MysqlColumn>['digests'] = {
  own: { signature, of },
  shared: { signature: sharedSignature, of },
};
