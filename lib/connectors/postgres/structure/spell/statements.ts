// Each alteration's statements, without their semicolons.

import type { Alteration } from '../../../../model/structure/alterations.ts';
import type {
  Constraints,
  Dialect,
  ObjectName,
  Partitioning,
  PartitionStructure,
  TableStructure,
  TypeStructure,
} from '../../../../model/structure/structure.ts';
import { quote } from '../../pool.ts';
import { literal } from '../../sql-text.ts';
import {
  alterTable,
  checkClause,
  collate,
  columnClause,
  commentOn,
  commentOnColumn,
  createIndex,
  defaultClause,
  foreignKeyClause,
  indexConstraintClause,
  isCarried,
  isConstraint,
  isLegacy,
  named,
  otherName,
  sequenceOptions,
  words,
} from './clauses.ts';
import { addColumn, alterColumn } from './columns.ts';

type Partitioned = { partitioning?: Partitioning };
type Domain = Extract<TypeStructure, { kind: 'domain' }>;

const partitionsOf = ({ partitioning }: Partitioned) => (isCarried(partitioning) ? partitioning.partitions : []);
const partitionBy = ({ partitioning }: Partitioned) => isCarried(partitioning) && `PARTITION BY ${partitioning.by}`;

const createPartition = (parent: ObjectName, partition: PartitionStructure): string[] => [
  words(`CREATE TABLE ${named(partition)} PARTITION OF ${named(parent)}`, partition.bounds, partitionBy(partition)),
  ...partitionsOf(partition).flatMap((part) => createPartition(partition, part)),
];

function keyClause({ primaryKey, primaryKeyIndex, columns }: TableStructure): string {
  return indexConstraintClause({
    name: '',
    ...primaryKeyIndex,
    include: primaryKeyIndex?.include?.filter((included) => columns.some(({ name }) => name === included)),
    kind: 'unique',
    method: 'btree',
    isPrimary: true,
    parts: primaryKey.map((column) => ({ column })),
  });
}

function createTable(table: TableStructure, dialect: Dialect): string[] {
  const parts = table.columns.map((column) => columnClause(column, dialect));
  if (table.primaryKey.length > 0) parts.push(keyClause(table));
  return [
    words(`CREATE TABLE ${named(table)} (\n  ${parts.join(',\n  ')}\n)`, partitionBy(table)),
    ...partitionsOf(table).flatMap((partition) => createPartition(table, partition)),
    ...(table.comment ? [commentOn(`TABLE ${named(table)}`, table.comment)] : []),
    ...table.columns.filter(({ comment }) => comment).map((column) => commentOnColumn(table, column)),
  ];
}

/** A table's come before its partitions', since a table's new index would adopt a partition's own that is like it. */
function additionsTo(owner: ObjectName & Partial<Constraints> & Partitioned): Alteration[] {
  const { indexes = [], checks = [], foreignKeys = [] } = owner;
  const table = { schema: owner.schema, name: owner.name };
  return [
    ...indexes.filter(isCarried).map((index) => ({ kind: 'add-index' as const, table, index })),
    ...checks.filter(isCarried).map((check) => ({ kind: 'add-check' as const, table, check })),
    ...partitionsOf(owner).flatMap(additionsTo),
    ...foreignKeys.filter(isCarried).map((key) => ({ kind: 'add-foreign-key' as const, table, key })),
  ];
}

/** The constraints that come with a new table or partition, as alterations that follow it. */
export function sequelsOf(alteration: Alteration): Alteration[] {
  if (alteration.kind === 'create-table') return additionsTo(alteration.table);
  return alteration.kind === 'add-partition' ? additionsTo(alteration.partition) : [];
}

/** Checks are matched by their conditions. */
function alterDomain(actual: Domain, wanted: Domain): string[] {
  const alter = (action: string) => `ALTER DOMAIN ${named(actual)} ${action}`;
  const drop = (name: string) => alter(`DROP CONSTRAINT IF EXISTS ${quote(name)}`);
  const conditions = ({ checks }: Domain) => checks.filter(isCarried).map(({ condition }) => condition.sql);
  const kept = actual.checks.filter(({ condition }) => conditions(wanted).includes(condition.sql));
  const added = wanted.checks
    .filter(
      (check) => isCarried(check) && isCarried(check.condition) && !conditions(actual).includes(check.condition.sql),
    )
    .map((check) =>
      kept.some(({ name }) => name === check.name)
        ? { ...check, name: otherName(check.name, check.condition.sql) }
        : check,
    );
  const filling = isCarried(wanted.default) ? wanted.default : undefined;
  return [
    ...actual.checks.filter((check) => !kept.includes(check)).map(({ name }) => drop(name)),
    ...(filling?.sql === actual.default?.sql
      ? []
      : [alter(filling ? `SET ${defaultClause(filling)}` : 'DROP DEFAULT')]),
    ...(wanted.nullable === actual.nullable ? [] : [alter(wanted.nullable ? 'DROP NOT NULL' : 'SET NOT NULL')]),
    ...added.flatMap((check) => [drop(check.name), alter(`ADD ${checkClause(check)}`)]),
  ];
}

function createType(type: TypeStructure): string[] {
  if (type.kind === 'enum') return [`CREATE TYPE ${named(type)} AS ENUM (${type.labels.map(literal).join(', ')})`];
  if (type.kind === 'other' && type.isCollation) return [`CREATE COLLATION ${named(type)} ${type.definition}`];
  if (type.kind === 'other') return [`CREATE TYPE ${named(type)} AS ${type.definition}`];
  const checks = type.checks.filter((check) => isCarried(check) && isCarried(check.condition));
  return [
    words(
      `CREATE DOMAIN ${named(type)} AS ${type.declaration}`,
      collate(type.collation),
      isCarried(type.default) && defaultClause(type.default),
      !type.nullable && 'NOT NULL',
    ),
    ...checks.map((check) => `ALTER DOMAIN ${named(type)} ADD ${checkClause(check)}`),
  ];
}

export const dropConstraint = (table: ObjectName, name: string) =>
  alterTable(table, `DROP CONSTRAINT IF EXISTS ${quote(name)}`);

/** Without those of its `sequelsOf`. */
export function spell(alteration: Alteration, dialect: Dialect): string[] {
  switch (alteration.kind) {
    case 'create-schema':
      return [`CREATE SCHEMA ${isLegacy(dialect) ? '' : 'IF NOT EXISTS '}${quote(alteration.name)}`];
    case 'create-extension': {
      const { schema, name } = alteration.extension;
      return [
        words(`CREATE EXTENSION IF NOT EXISTS ${quote(name)} SCHEMA ${quote(schema)}`, !isLegacy(dialect) && 'CASCADE'),
      ];
    }
    case 'create-type':
      return createType(alteration.type);
    case 'add-label': {
      const { type, label, before } = alteration;
      return [
        words(
          `ALTER TYPE ${named(type)} ADD VALUE ${literal(label)}`,
          before !== undefined && `BEFORE ${literal(before)}`,
        ),
      ];
    }
    case 'rename-label':
      return [
        `ALTER TYPE ${named(alteration.type)} RENAME VALUE ${literal(alteration.from)} TO ${literal(alteration.to)}`,
      ];
    case 'alter-domain':
      return alterDomain(alteration.actual, alteration.wanted);
    case 'create-sequence': {
      const { sequence } = alteration;
      const type = !isLegacy(dialect) && sequence.declaration && `AS ${sequence.declaration}`;
      return [words('CREATE SEQUENCE', named(sequence), type, ...sequenceOptions(sequence))];
    }
    case 'own-sequence': {
      const { ownedBy } = alteration.sequence;
      const owner = ownedBy ? `${named(ownedBy.table)}.${quote(ownedBy.column)}` : 'NONE';
      return [`ALTER SEQUENCE ${named(alteration.sequence)} OWNED BY ${owner}`];
    }
    case 'create-table':
      return createTable(alteration.table, dialect);
    case 'rename-table': {
      const { table, to } = alteration;
      return [
        ...(to.name === table.name ? [] : [alterTable(table, `RENAME TO ${quote(to.name)}`)]),
        ...(to.schema === table.schema
          ? []
          : [alterTable({ ...table, name: to.name }, `SET SCHEMA ${quote(to.schema)}`)]),
      ];
    }
    case 'drop-table':
      return [`DROP TABLE IF EXISTS ${named(alteration.table)}`];
    case 'add-partition':
      return createPartition(alteration.table, alteration.partition);
    case 'drop-partition': {
      // While it is attached, a foreign key to its table depends on it.
      const partition = named(alteration.partition);
      return [alterTable(alteration.table, `DETACH PARTITION ${partition}`), `DROP TABLE ${partition}`];
    }
    case 'add-column':
      return addColumn(alteration.table, alteration.column, dialect);
    case 'drop-column':
      return [alterTable(alteration.table, `DROP COLUMN IF EXISTS ${quote(alteration.column.name)}`)];
    case 'rename-column':
      return [alterTable(alteration.table, `RENAME COLUMN ${quote(alteration.from)} TO ${quote(alteration.to)}`)];
    case 'alter-column':
      return alterColumn(alteration, dialect);
    case 'add-index': {
      const { table, index } = alteration;
      return [
        isConstraint(index) ? alterTable(table, `ADD ${indexConstraintClause(index)}`) : createIndex(table, index),
      ];
    }
    case 'drop-index': {
      const { table, index } = alteration;
      return [
        isConstraint(index)
          ? dropConstraint(table, index.name)
          : `DROP INDEX IF EXISTS ${named({ ...table, name: index.name })}`,
      ];
    }
    case 'add-check':
      return [alterTable(alteration.table, `ADD ${checkClause(alteration.check)}`)];
    case 'drop-check':
      return [dropConstraint(alteration.table, alteration.check.name)];
    case 'add-foreign-key':
      return [alterTable(alteration.table, `ADD ${foreignKeyClause(alteration.key)}`)];
    case 'drop-foreign-key':
      return [dropConstraint(alteration.table, alteration.key.name)];
  }
}
