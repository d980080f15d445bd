// The statements that add and change a column.

import { tokenize } from '../../../../model/expressions/tokens.ts';
import type { Alteration, ColumnAspect } from '../../../../model/structure/alterations.ts';
import { alteredColumn } from '../../../../model/structure/alterations.ts';
import type { ColumnStructure, Dialect, Identity, ObjectName } from '../../../../model/structure/structure.ts';
import { quote } from '../../pool.ts';
import { literal } from '../../sql-text.ts';
import {
  alterTable,
  collate,
  columnClause,
  commentOnColumn,
  defaultClause,
  generation,
  identityClause,
  isCarried,
  isLegacy,
  named,
  otherName,
  sequenceOptions,
  words,
} from './clauses.ts';
import { convertedDefault, using } from './conversions.ts';

export type ColumnAlteration = Extract<Alteration, { kind: 'alter-column' }>;

export const addColumn = (table: ObjectName, column: ColumnStructure, dialect: Dialect) => [
  alterTable(table, `ADD COLUMN ${columnClause(column, dialect)}`),
  ...(column.comment ? [commentOnColumn(table, column)] : []),
];

/** If the default draws on a sequence, moves that past the numbers that the column holds. It never moves it back. */
function passTakenNumbers(table: ObjectName, { name, type }: ColumnStructure, sql: string, dialect: Dialect): string[] {
  const sequence = /^nextval\(E?'/.test(sql) && tokenize(sql, 'postgres')[2]?.value;
  if (!sequence || !['integer', 'decimal'].includes(type.kind)) return [];
  const [column, regclass] = [quote(name), `${literal(sequence)}::regclass`];
  const step = isLegacy(dialect) ? '1' : `(SELECT sign(seqincrement) FROM pg_sequence WHERE seqrelid = ${regclass})`;
  const furthest = `SELECT CASE WHEN ${step} > 0 THEN max(${column}) ELSE min(${column}) END AS taken FROM ${named(table)}`;
  return [
    `SELECT setval(${regclass}, taken::bigint) FROM (${furthest}) held WHERE ${step} * (taken::numeric - (SELECT last_value FROM ${sequence})) >= 0`,
  ];
}

/** It is found by its dependency, since `pg_get_serial_sequence` may answer with the sequence of a former default. */
function startIdentity(table: ObjectName, { name }: ColumnStructure, { options }: Identity): string {
  const descends = options?.increment.startsWith('-');
  const furthest = `${descends ? 'min' : 'max'}(${quote(name)})`;
  const sequence = `SELECT objid FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid) WHERE classid = 'pg_class'::regclass AND deptype = 'i' AND attrelid = ${literal(named(table))}::regclass AND attname = ${literal(name)}`;
  return `SELECT setval((${sequence}), ${furthest}) FROM ${named(table)} HAVING ${furthest} ${descends ? '<=' : '>='} ${options?.start ?? 1}`;
}

const PLAIN_NUMBERING = ['INCREMENT BY 1', 'NO MINVALUE', 'NO MAXVALUE', 'START WITH 1', 'NO CYCLE'];

export function alterColumn(alteration: ColumnAlteration, dialect: Dialect): string[] {
  const { table, actual, aspects } = alteration;
  const column = alteredColumn(alteration);
  const has = (aspect: ColumnAspect) => aspects.includes(aspect);
  const generated = isCarried(column.generated) ? column.generated : undefined;
  if (has('generated') && generated && !(actual.generated && dialect.version >= 1700)) {
    // No statement gives a column an expression.
    return [alterTable(table, `DROP COLUMN ${quote(actual.name)}`), ...addColumn(table, column, dialect)];
  }

  const statements: string[] = [];
  const alter = (action: string) => statements.push(alterTable(table, `ALTER COLUMN ${quote(actual.name)} ${action}`));
  const canBeIdentity = !isLegacy(dialect) && column.type.kind === 'integer';
  const givesWay = !has('identity') && has('default') && isCarried(column.default);
  const numbering = givesWay ? undefined : column.identity;
  const identity = canBeIdentity ? numbering : undefined;

  if (actual.identity && !identity) alter('DROP IDENTITY');
  if (actual.generated && !generated) alter('DROP EXPRESSION');
  const resetsDefault = has('default') || has('type') || Boolean(numbering);
  if (actual.default && resetsDefault) alter('DROP DEFAULT');
  if (has('type')) {
    const value = generated ? undefined : alteration.discardsValues ? 'NULL' : using(actual, column);
    alter(words('TYPE', column.declaration, collate(column.collation), value && `USING ${value}`));
  }
  if (has('generated') && generated) alter(`SET EXPRESSION AS (${generated.sql})`);
  if (has('nullable') || (identity && actual.nullable))
    alter(column.nullable && !identity ? 'DROP NOT NULL' : 'SET NOT NULL');

  const setDefault = (sql: string, isNew: boolean) => {
    alter(`SET ${defaultClause({ sql })}`);
    if (isNew) statements.push(...passTakenNumbers(table, column, sql, dialect));
  };
  if (identity && !actual.identity) {
    alter(`ADD ${identityClause(identity)}`);
    statements.push(startIdentity(table, column, identity));
  } else if (identity && has('identity')) {
    const options = identity.options ? sequenceOptions(identity.options) : PLAIN_NUMBERING;
    alter([generation(identity), ...options].map((option) => `SET ${option}`).join(' '));
  } else if (numbering && !identity) {
    // A sequence of its own numbers a column that cannot be an identity.
    const sequence = named({
      ...table,
      name: otherName(`${table.name}_${actual.name}_seq`, `${table.name}.${actual.name}`),
    });
    const options = numbering.options ? sequenceOptions(numbering.options) : [];
    statements.push(words('CREATE SEQUENCE', sequence, ...options, `OWNED BY ${named(table)}.${quote(actual.name)}`));
    setDefault(`nextval(${literal(sequence)}::regclass)`, true);
  } else if (resetsDefault && !identity && isCarried(column.default)) {
    setDefault(
      has('default') ? column.default.sql : convertedDefault(column.default.sql, actual, column),
      has('default'),
    );
  }
  if (has('comment')) statements.push(commentOnColumn(table, column));
  return statements;
}
