// What can be done to a target's structure. Each engine spells these.

import type {
  CheckStructure,
  ColumnStructure,
  ForeignKeyStructure,
  IndexStructure,
  ObjectName,
  PartitionStructure,
  SequenceStructure,
  TableStructure,
  TypeStructure,
} from './structure.ts';

export type ColumnAspect = 'type' | 'nullable' | 'default' | 'identity' | 'generated' | 'comment';

type Domain = Extract<TypeStructure, { kind: 'domain' }>;

type OfTable =
  | { kind: 'rename-table'; to: ObjectName }
  | { kind: 'drop-table' }
  /** `table` is its parent, which may be a partition itself. */
  | { kind: 'add-partition' | 'drop-partition'; partition: PartitionStructure }
  | { kind: 'add-column' | 'drop-column'; column: ColumnStructure }
  | { kind: 'rename-column'; from: string; to: string }
  /** Gives `actual` these aspects of `wanted`, and leaves all else about it as it is. */
  | {
      kind: 'alter-column';
      actual: ColumnStructure;
      wanted: ColumnStructure;
      aspects: ColumnAspect[];
      /** With a new type: every row gets NULL or the default, and no value is converted. */
      discardsValues?: true;
    }
  | { kind: 'add-index' | 'drop-index'; index: IndexStructure }
  | { kind: 'add-check' | 'drop-check'; check: CheckStructure }
  | { kind: 'add-foreign-key' | 'drop-foreign-key'; key: ForeignKeyStructure };

export type Alteration =
  | { kind: 'create-schema'; name: string }
  | { kind: 'create-extension'; extension: ObjectName }
  | { kind: 'create-type'; type: TypeStructure }
  | { kind: 'add-label'; type: ObjectName; label: string; before?: string }
  | { kind: 'rename-label'; type: ObjectName; from: string; to: string }
  /** Its NOT NULL, default and checks. */
  | { kind: 'alter-domain'; actual: Domain; wanted: Domain }
  | { kind: 'create-sequence'; sequence: SequenceStructure }
  /** Comes after the table of its `ownedBy`. */
  | { kind: 'own-sequence'; sequence: SequenceStructure }
  /** Its columns, key, partitions and comments, and those of its constraints that it is given here. Nothing that is left out. */
  | { kind: 'create-table'; table: TableStructure }
  | (OfTable & { table: ObjectName });

const FIELDS_OF: Record<ColumnAspect, (keyof ColumnStructure)[]> = {
  type: ['type', 'declaration', 'collation', 'srid'],
  nullable: ['nullable'],
  default: ['default', 'onUpdate'],
  identity: ['identity'],
  generated: ['generated'],
  comment: ['comment'],
};

/** The column as an `alter-column` leaves it. */
export const alteredColumn = ({
  actual,
  wanted,
  aspects,
}: Extract<Alteration, { kind: 'alter-column' }>): ColumnStructure => ({
  ...actual,
  ...Object.fromEntries(aspects.flatMap((aspect) => FIELDS_OF[aspect]).map((field) => [field, wanted[field]])),
});
