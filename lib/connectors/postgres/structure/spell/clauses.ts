// The parts that statements are made of.

import { digest } from '../../../../general/text.ts';
import type {
  CheckStructure,
  ColumnStructure,
  Dialect,
  Expression,
  ForeignKeyStructure,
  Identity,
  IndexPart,
  IndexStructure,
  MayBeLeftOut,
  ObjectName,
  SequenceOptions,
} from '../../../../model/structure/structure.ts';
import { quote } from '../../pool.ts';
import { literal } from '../../sql-text.ts';

const NAME_BYTES = 63;

export const isLegacy = ({ variant }: Dialect) => variant === 'gaussdb';
export const isCarried = <T extends MayBeLeftOut>(one: T | undefined): one is T => one !== undefined && !one.leftOut;
export const words = (...all: (string | false | undefined)[]) => all.filter(Boolean).join(' ');
export const named = ({ schema, name }: ObjectName) => `${quote(schema)}.${quote(name)}`;
export const list = (names: string[]) => `(${names.map(quote).join(', ')})`;
export const alterTable = (table: ObjectName, action: string) => `ALTER TABLE ${named(table)} ${action}`;

/** As the server would cut it, with room for a suffix. */
export function fitted(name: string, suffix = ''): string {
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES - suffix.length));
  return name.slice(0, read) + suffix;
}

/** Any process comes to the same one for the same `purpose`, and so finds what another has begun. */
export const otherName = (name: string, purpose: string) => fitted(name, `_${digest(purpose).slice(0, 8)}`);

export const collate = (name: string | undefined) => name && `COLLATE ${name.startsWith('"') ? name : quote(name)}`;

export const sequenceOptions = ({ start, increment, min, max, cycles }: SequenceOptions) => [
  `INCREMENT BY ${increment}`,
  `MINVALUE ${min}`,
  `MAXVALUE ${max}`,
  `START WITH ${start}`,
  cycles ? 'CYCLE' : 'NO CYCLE',
];

export const generation = ({ isAlways }: Identity) => `GENERATED ${isAlways ? 'ALWAYS' : 'BY DEFAULT'}`;

export const identityClause = (identity: Identity) =>
  words(generation(identity), 'AS IDENTITY', identity.options && `(${sequenceOptions(identity.options).join(' ')})`);

/** In parentheses, since a column's definition takes no bare AND, IS or AT TIME ZONE. */
export const defaultClause = ({ sql }: Expression) =>
  `DEFAULT ${/^([\w.]+|'[^']*'(::[\w. ]+)?|\w+\([^()]*\))$/.test(sql) ? sql : `(${sql})`}`;

const SERIALS: Record<number, string> = { 2: 'smallserial', 4: 'serial' };

export function columnClause(column: ColumnStructure, dialect: Dialect): string {
  const { name, identity, generated } = column;
  if (identity && isLegacy(dialect)) return `${quote(name)} ${SERIALS[column.type.bytes ?? 8] ?? 'bigserial'}`;
  const storage = generated?.isStored || dialect.version < 1800 ? 'STORED' : 'VIRTUAL';
  const filling = isCarried(generated)
    ? `GENERATED ALWAYS AS (${generated.sql}) ${storage}`
    : identity
      ? identityClause(identity)
      : isCarried(column.default) && defaultClause(column.default);
  return words(quote(name), column.declaration, collate(column.collation), filling, !column.nullable && 'NOT NULL');
}

export const commentOn = (object: string, comment: string | undefined) =>
  `COMMENT ON ${object} IS ${comment ? literal(comment) : 'NULL'}`;

export const commentOnColumn = (table: ObjectName, { name, comment }: ColumnStructure) =>
  commentOn(`COLUMN ${named(table)}.${quote(name)}`, comment);

export const deferralClause = (deferral: IndexStructure['deferral']) =>
  deferral && (deferral === 'deferred' ? 'DEFERRABLE INITIALLY DEFERRED' : 'DEFERRABLE');

/** DESC stands after the collation and the operator class, and before the other options. */
function partClause({ column, expression, isDescending, options = '' }: IndexPart): string {
  const at = options.search(/(?:(?:^| )NULLS (?:FIRST|LAST))?(?:(?:^| )WITH (?:OPERATOR\(.*\)|\S+))?$/s);
  const head = column === undefined ? `(${expression})` : quote(column);
  return words(head, options.slice(0, at), isDescending && 'DESC', options.slice(at).trim());
}

const partsOf = ({ parts }: IndexStructure) => `(${parts.map(partClause).join(', ')})`;
const including = ({ include = [] }: IndexStructure) => include.length > 0 && `INCLUDE ${list(include)}`;
const nulls = ({ nullsAreEqual }: IndexStructure) => nullsAreEqual && 'NULLS NOT DISTINCT';
const storing = ({ parameters }: IndexStructure) => parameters && `WITH (${parameters})`;
const filtering = ({ where }: IndexStructure) => where && `WHERE (${where})`;

/** A unique constraint can be on whole columns only. */
export const isConstraint = ({ kind, isConstraint, where, parts }: IndexStructure) =>
  kind === 'exclusion' ||
  (kind === 'unique' &&
    Boolean(isConstraint) &&
    !where &&
    parts.every((part) => part.column && !part.isDescending && !part.options));

export const uniqueness = ({ isPrimary }: IndexStructure) => (isPrimary ? 'PRIMARY KEY' : 'UNIQUE');

export function indexConstraintClause(index: IndexStructure): string {
  const kind =
    index.kind === 'exclusion' ? `EXCLUDE USING ${quote(index.method)}` : words(uniqueness(index), nulls(index));
  const rest = words(
    partsOf(index),
    including(index),
    storing(index),
    filtering(index),
    deferralClause(index.deferral),
  );
  return words(index.name && `CONSTRAINT ${quote(index.name)}`, kind, rest);
}

export const createIndex = (table: ObjectName, index: IndexStructure, { concurrently = false } = {}) =>
  words(
    index.kind === 'unique' ? 'CREATE UNIQUE INDEX' : 'CREATE INDEX',
    concurrently && 'CONCURRENTLY',
    `${quote(index.name)} ON ${named(table)}`,
    index.method !== 'btree' && `USING ${quote(index.method)}`,
    partsOf(index),
    including(index),
    nulls(index),
    storing(index),
    filtering(index),
  );

export const checkClause = ({ name, condition, isUnproven }: CheckStructure) =>
  words(`CONSTRAINT ${quote(name)} CHECK (${condition.sql})`, isUnproven && 'NOT VALID');

const ACTIONS = { refuse: undefined, cascade: 'CASCADE', 'set-null': 'SET NULL', 'set-default': 'SET DEFAULT' };

export function foreignKeyClause(key: ForeignKeyStructure): string {
  const onDelete = key.restricts?.includes('delete') ? 'RESTRICT' : ACTIONS[key.onDelete];
  const onUpdate = key.restricts?.includes('update') ? 'RESTRICT' : ACTIONS[key.onUpdate];
  return words(
    `CONSTRAINT ${quote(key.name)} FOREIGN KEY ${list(key.columns)} REFERENCES ${named(key.parent)} ${list(key.parentColumns)}`,
    key.matchesFully && 'MATCH FULL',
    onUpdate && `ON UPDATE ${onUpdate}`,
    onDelete && words('ON DELETE', onDelete, key.nulledColumns && list(key.nulledColumns)),
    deferralClause(key.deferral),
    key.isUnproven && 'NOT VALID',
  );
}
