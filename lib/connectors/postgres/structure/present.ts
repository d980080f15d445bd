// What a target has at this moment, to tell whether an alteration has been made and whether its name is free.

import { isDeepStrictEqual } from 'node:util';
import type pg from 'pg';
import type { Alteration, ColumnAspect } from '../../../model/structure/alterations.ts';
import type {
  CheckStructure,
  ColumnStructure,
  Constraints,
  Dialect,
  ForeignKeyStructure,
  IndexStructure,
  ObjectName,
} from '../../../model/structure/structure.ts';
import { qualified } from '../../../model/structure/structure.ts';
import { findTables } from '../catalog.ts';
import { select } from '../pool.ts';
import { readColumns } from './read/columns.ts';
import { readConstraints } from './read/constraints.ts';
import { dependenciesIn } from './read/dependencies.ts';
import { withoutSearchPath } from './read/rows.ts';
import { run } from './session.ts';
import { createIndex, fitted, foreignKeyClause, isCarried, isLegacy, named, otherName } from './spell/clauses.ts';
import type { ColumnAlteration } from './spell/columns.ts';

/** A connection that is in a transaction. */
export interface Session {
  client: pg.PoolClient;
  dialect: Dialect;
}

const RELATION =
  'select c.oid from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = $1 and relname = $2';
const TYPE =
  'select t.oid from pg_type t join pg_namespace n on n.oid = typnamespace where nspname = $1 and typname = $2';
const COLLATION =
  'select 1 from pg_collation join pg_namespace n on n.oid = collnamespace where nspname = $1 and collname = $2';
const COLUMN = `select 1 from pg_attribute where attrelid = (${RELATION}) and attname = $3 and not attisdropped`;
const LABEL = `select 1 from pg_enum where enumtypid = (${TYPE}) and enumlabel::text = $3`;
const CONSTRAINT = `select 1 from pg_constraint where conrelid = (${RELATION}) and conname = $3`;
const IDENTITY_SEQUENCE = `select 1 from pg_depend where classid = 'pg_class'::regclass and objid = (${RELATION}) and deptype = 'i'`;

const finds = async ({ client }: Session, sql: string, ...values: string[]) =>
  (await select(client, sql, values)).length > 0;
const has = (session: Session, sql: string, { schema, name }: ObjectName, ...more: string[]) =>
  finds(session, sql, schema, name, ...more);

export const oidOf = async ({ client }: Session, { schema, name }: ObjectName) =>
  (await select(client, RELATION, [schema, name]))[0]?.[0] ?? undefined;

export const isIdentitysSequence = (session: Session, name: ObjectName) => has(session, IDENTITY_SEQUENCE, name);

/** For the alterations that a name alone tells of. */
export async function isMade(session: Session, alteration: Alteration): Promise<boolean> {
  const isRenamed = async (sql: string, owner: ObjectName, { from, to }: { from: string; to: string }) =>
    (await has(session, sql, owner, to)) && !(await has(session, sql, owner, from));
  switch (alteration.kind) {
    case 'create-schema':
      return finds(session, 'select 1 from pg_namespace where nspname = $1', alteration.name);
    case 'create-extension':
      return finds(session, 'select 1 from pg_extension where extname = $1', alteration.extension.name);
    case 'create-type':
      return has(session, 'isCollation' in alteration.type ? COLLATION : TYPE, alteration.type);
    case 'add-label':
      return has(session, LABEL, alteration.type, alteration.label);
    case 'rename-label':
      return isRenamed(LABEL, alteration.type, alteration);
    case 'create-sequence':
      return (
        (await has(session, RELATION, alteration.sequence)) &&
        !(await isIdentitysSequence(session, alteration.sequence))
      );
    case 'create-table':
      return has(session, RELATION, alteration.table);
    case 'rename-table':
      return (await has(session, RELATION, alteration.to)) && !(await has(session, RELATION, alteration.table));
    case 'add-partition': {
      const sql = `select 1 from pg_inherits where inhrelid = (${RELATION}) and inhparent = $3::regclass`;
      return has(session, sql, alteration.partition, named(alteration.table));
    }
    case 'drop-partition':
      return !(await has(session, RELATION, alteration.partition));
    case 'add-column':
      return has(session, COLUMN, alteration.table, alteration.column.name);
    case 'rename-column':
      return isRenamed(COLUMN, alteration.table, alteration);
    default:
      return false;
  }
}

/** Its own name, or else another. An index shares its names with all of its schema's relations. */
export async function freeName(session: Session, table: ObjectName, name: string, purpose: string, isIndex: boolean) {
  for (let candidate = fitted(name); ; candidate = otherName(name, `${table.name} ${purpose} ${candidate}`)) {
    const isTaken =
      (isIndex && (await has(session, RELATION, { ...table, name: candidate }))) ||
      (await has(session, CONSTRAINT, table, candidate));
    if (!isTaken) return candidate;
  }
}

const NO_DEPENDENCIES = dependenciesIn([]);

/** By a relation's oid. */
export const constraintsOf = ({ client, dialect }: Session, oids: string[]) =>
  withoutSearchPath(client, () => readConstraints(client, oids, isLegacy(dialect), NO_DEPENDENCIES));

export async function ownConstraints(session: Session, table: ObjectName): Promise<Constraints> {
  const oid = await oidOf(session, table);
  if (!oid) return { indexes: [], checks: [], foreignKeys: [] };
  return (await constraintsOf(session, [oid]))(oid, { ownOnly: true });
}

/** A translated expression is not spelt as the catalog prints it, so the planner is asked to print both. */
async function meanTheSame({ client }: Session, table: ObjectName, one?: string, other?: string): Promise<boolean> {
  if (one === other || one === undefined || other === undefined) return one === other;
  const plan = (sql: string) =>
    run(client, `EXPLAIN (VERBOSE, COSTS OFF) SELECT (${sql}) FROM ONLY ${named(table)} WHERE false`);
  const output = async (sql: string) => (await plan(sql)).filter(([line]) => !line?.startsWith('Query Identifier'));
  return isDeepStrictEqual(await output(one), await output(other));
}

/** What an index does, apart from its expressions. */
export const shapeOf = (index: IndexStructure) =>
  `${index.kind} ${index.deferral} ${createIndex(
    { schema: '', name: '' },
    {
      ...index,
      name: '',
      parameters: undefined,
      where: index.where && 'true',
      parts: index.parts.map((part) => ({ ...part, expression: '' })),
    },
  )}`;

const expressionsOf = ({ parts, where }: IndexStructure) => {
  const all = [...parts.map(({ expression }) => expression), where].filter(Boolean);
  return all.length > 0 ? `ROW(${all.join(', ')})` : undefined;
};

export async function indexesLike(
  session: Session,
  table: ObjectName,
  wanted: IndexStructure,
  among: IndexStructure[],
) {
  const found: IndexStructure[] = [];
  for (const index of among.filter((one) => shapeOf(one) === shapeOf(wanted))) {
    if (await meanTheSame(session, table, expressionsOf(index), expressionsOf(wanted))) found.push(index);
  }
  return found;
}

export async function checkLike(session: Session, table: ObjectName, wanted: CheckStructure, among: CheckStructure[]) {
  for (const check of provenFirst(among)) {
    if (await meanTheSame(session, table, check.condition.sql, wanted.condition.sql)) return check;
  }
  return undefined;
}

const provenFirst = <T extends CheckStructure | ForeignKeyStructure>(all: T[]) =>
  all.filter(isCarried).sort((one, other) => Number(Boolean(one.isUnproven)) - Number(Boolean(other.isUnproven)));

export const keyShapeOf = (key: ForeignKeyStructure) => foreignKeyClause({ ...key, name: '', isUnproven: false });

export const keyLike = (wanted: ForeignKeyStructure, among: ForeignKeyStructure[]) =>
  provenFirst(among).find((key) => keyShapeOf(key) === keyShapeOf(wanted));

async function columnOf(
  { client, dialect }: Session,
  table: ObjectName,
  name: string,
): Promise<ColumnStructure | undefined> {
  const legacy = isLegacy(dialect);
  const [found] = await findTables(client, [qualified(table)], { legacy });
  if (!found) return undefined;
  const { oid } = found.relation;
  const columnsOf = await withoutSearchPath(client, () => readColumns(client, [oid], legacy, NO_DEPENDENCIES));
  return columnsOf(oid, found.columns).find((column) => column.name === name);
}

/** With the column as it is now, and only those aspects that it still lacks. */
export async function remainderOf(session: Session, alteration: ColumnAlteration): Promise<ColumnAlteration> {
  const { table, wanted } = alteration;
  const actual = await columnOf(session, table, alteration.actual.name);
  if (!actual) return alteration;
  const generated = isCarried(wanted.generated) ? wanted.generated.sql : undefined;
  const isThere: Record<ColumnAspect, () => boolean | Promise<boolean>> = {
    type: () =>
      actual.collation === wanted.collation &&
      meanTheSame(session, table, `NULL::${actual.declaration}`, `NULL::${wanted.declaration}`),
    nullable: () => actual.nullable === wanted.nullable,
    default: () => actual.default?.sql === wanted.default?.sql,
    identity: () =>
      actual.identity && wanted.identity
        ? !actual.identity.isAlways === !wanted.identity.isAlways &&
          isDeepStrictEqual(actual.identity.options, wanted.identity.options)
        : wanted.identity
          ? (isLegacy(session.dialect) || actual.type.kind !== 'integer') &&
            Boolean(actual.default?.sql.startsWith('nextval('))
          : !actual.identity,
    generated: () => meanTheSame(session, table, actual.generated?.sql, generated),
    comment: () => actual.comment === wanted.comment,
  };
  const aspects: ColumnAspect[] = [];
  for (const aspect of alteration.aspects) if (!(await isThere[aspect]())) aspects.push(aspect);
  return { ...alteration, actual, aspects };
}
