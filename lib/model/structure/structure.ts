// The one model of structure. Each engine reads its catalog into it and spells alterations from it. What a target should
// have (`wanted.ts`), and how that differs from what it has (`differences.ts`), are pure functions of it.
// It is plain JSON, so that it can be stored.

import type { Engine, SqlDialect } from '../expressions/dialect.ts';
import type { ForeignKey } from '../schema/foreign-keys.ts';
import type { ColumnType } from '../values/column.ts';

export type { Engine };

/** What a server is, and what it has to offer. */
export interface Dialect extends SqlDialect {
  /** Where a table goes that is named without a schema. */
  defaultSchema: string;
  schemas: string[];
  /** As `ColumnStructure.collation` names them. */
  collations: string[];
  /** Those that are installed, or that the login can install. */
  extensions: string[];
}

export interface ObjectName {
  schema: string;
  name: string;
}

/** In a wanted structure: why it is not carried. It is then listed, and never made. */
export interface MayBeLeftOut {
  leftOut?: string;
  /** The statements for its nearest counterpart, for a person to weigh. */
  suggestion?: string;
}

export interface Expression extends MayBeLeftOut {
  /** In the structure's dialect, ready to stand in a statement: a literal default has its quotes. */
  sql: string;
  /** The routines and operators of the user's own that it calls, which another database may lack. */
  routines?: string[];
}

export interface SequenceOptions {
  start: string;
  increment: string;
  min: string;
  max: string;
  cycles: boolean;
}

export interface SequenceStructure extends ObjectName, SequenceOptions, MayBeLeftOut {
  declaration?: string;
  /** As for a `serial`: the column that it is dropped with. */
  ownedBy?: { table: ObjectName; column: string };
}

export interface Identity {
  /** It refuses a value that a statement gives. */
  isAlways?: boolean;
  /** Missing where they are its type's defaults. */
  options?: SequenceOptions;
}

export interface ColumnStructure {
  name: string;
  /** Survives a rename, where the engine has such a thing. */
  id?: number;
  /** What it holds. A domain's is that of its base type, and an enum's has its labels. */
  type: ColumnType;
  /** The type as the catalog prints it, without its collation. A type of the user's own is qualified. */
  declaration: string;
  /** Missing where it is the default of a PostgreSQL type. One of the user's own is qualified, with both names quoted. */
  collation?: string;
  nullable: boolean;
  default?: Expression;
  /** MySQL's `ON UPDATE`. */
  onUpdate?: Expression;
  /** An identity column or `AUTO_INCREMENT`. A `serial` has a default and a sequence instead. */
  identity?: Identity;
  generated?: Expression & { isStored: boolean };
  comment?: string;
  isInvisible?: boolean;
  /** MySQL takes only shapes of this spatial reference system. */
  srid?: number;
  /** How MySQL's primary key holds it, where that is not whole and ascending. */
  inKey?: Pick<IndexPart, 'prefix' | 'isDescending'>;
  /** The condition of a check that MariaDB keeps in its definition. It is among the table's checks too. */
  ownCheck?: string;
  /** In a wanted structure: the source's type, which a target's own choice of type must hold. */
  sourceType?: ColumnType;
  /** In a wanted structure: its type is Rowkeeper's choice, and the source may hold values that it cannot. */
  mayBeOutgrown?: boolean;
}

export interface IndexPart {
  /** One of the two. */
  column?: string;
  expression?: string;
  isDescending?: boolean;
  /** MySQL indexes only so many of its characters. */
  prefix?: number;
  /** Whatever else follows it, as the catalog prints that: a collation, an operator class, `NULLS FIRST`, `WITH &&`. */
  options?: string;
}

/** Any but the primary key's. */
export interface IndexStructure extends MayBeLeftOut {
  name: string;
  kind: 'plain' | 'unique' | 'exclusion';
  /** In lower case: btree, hash, gin, gist, fulltext, spatial. */
  method: string;
  parts: IndexPart[];
  where?: string;
  include?: string[];
  /** PostgreSQL has it as a constraint, and not only as an index. */
  isConstraint?: boolean;
  /** It is the primary key of a partition whose table has none. */
  isPrimary?: boolean;
  deferral?: 'immediate' | 'deferred';
  nullsAreEqual?: boolean;
  /** Storage parameters, as the catalog prints them. They make no difference. */
  parameters?: string;
  /** As in `Expression`. */
  routines?: string[];
  /** Its build is under way, or has failed. */
  isUnfinished?: boolean;
  /** MySQL keeps it up, but no query uses it. */
  isInvisible?: boolean;
  /** MySQL must have an index like it, for a foreign key or for `AUTO_INCREMENT`. */
  isNeeded?: boolean;
}

export interface CheckStructure extends MayBeLeftOut {
  name: string;
  condition: Expression;
  /** MariaDB keeps it in this column's definition. */
  declaredIn?: ColumnStructure;
  /** `NOT VALID` or `NOT ENFORCED`, so rows may break it. */
  isUnproven?: boolean;
}

export interface ForeignKeyStructure
  extends Pick<ForeignKey, 'name' | 'columns' | 'parentColumns' | 'onDelete' | 'onUpdate' | 'nulledColumns'>,
    MayBeLeftOut {
  parent: ObjectName;
  /** The events that it refuses with `RESTRICT`, and not with `NO ACTION`. */
  restricts?: ('delete' | 'update')[];
  deferral?: 'immediate' | 'deferred';
  matchesFully?: boolean;
  /** In a wanted structure: the source lets 'abc' refer to 'ABC', and this does not. It gives way to such a row. */
  isStricter?: boolean;
  isUnproven?: boolean;
}

export interface Constraints {
  indexes: IndexStructure[];
  checks: CheckStructure[];
  /** Those from it. */
  foreignKeys: ForeignKeyStructure[];
}

/** Its constraints are those that it declares by itself. In MySQL its schema is its table's. */
export interface PartitionStructure extends ObjectName, Partial<Constraints> {
  /** As the catalog prints them: `FOR VALUES IN (1)`, `DEFAULT`, `VALUES LESS THAN (10)`. */
  bounds: string;
  partitioning?: Partitioning;
}

export interface Partitioning extends MayBeLeftOut {
  /** What follows `PARTITION BY`. */
  by: string;
  partitions: PartitionStructure[];
}

export interface TableStructure extends ObjectName, Constraints {
  columns: ColumnStructure[];
  primaryKey: string[];
  /** What else PostgreSQL's primary key has. */
  primaryKeyIndex?: Pick<IndexStructure, 'name' | 'include' | 'deferral'>;
  partitioning?: Partitioning;
  comment?: string;
  /** What MySQL gives a text column that is added without one. */
  collation?: string;
  /** The names of those that are the user's own. */
  triggers: string[];
  /** The qualified names of the types and sequences, and the names of the extensions, that it needs through any chain. */
  needs: string[];
}

export type TypeStructure = ObjectName &
  (
    | { kind: 'enum'; labels: string[] }
    | ({ kind: 'domain'; checks: CheckStructure[] } & Pick<
        ColumnStructure,
        'declaration' | 'collation' | 'nullable' | 'default'
      >)
    /** A composite or a range. `definition` is what follows `CREATE TYPE name AS`. A collation is needed and made alike. */
    | { kind: 'other'; definition: string; isCollation?: boolean }
  );

/** What Rowkeeper does not carry. */
export interface OtherObject extends ObjectName {
  kind: 'view' | 'routine' | 'grant' | 'policy' | 'event';
  /** The qualified names of the tables that it reads or is on, as far as the catalog tells. */
  tables: string[];
}

export interface Structure {
  dialect: Dialect;
  /** By the name that each was asked for by. One that is missing is left out. */
  tables: Record<string, TableStructure>;
  /** Each after those that it needs. These and the rest are of all schemas that the login sees; in MySQL, of the tables' own. */
  types: TypeStructure[];
  /** Not those of identity columns. */
  sequences: SequenceStructure[];
  /** Those that are installed. */
  extensions: ObjectName[];
  others: OtherObject[];
}

export const qualified = ({ schema, name }: ObjectName) => `${schema}.${name}`;
