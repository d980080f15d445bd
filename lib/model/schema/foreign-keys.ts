import type { Value } from '../values/image.ts';

/** What a parent's delete or key change does to the rows that refer to it. */
export type KeyAction = 'refuse' | 'cascade' | 'set-null' | 'set-default';

/** Tables are named as in `TableDescription`; a key that is declared on partitions belongs to their root. */
export interface ForeignKey {
  name: string;
  child: string;
  columns: string[];
  parent: string;
  /** Parallel to `columns`. */
  parentColumns: string[];
  onDelete: KeyAction;
  onUpdate: KeyAction;
  /** Those of `columns` that a delete sets to null or to their defaults, where that is not all of them. */
  nulledColumns?: string[];
  /** Parallel to `columns`: what SET DEFAULT gives them, where those are constants. */
  defaults?: Value[];
  deferrable: boolean;
  /** MATCH FULL: a row with NULL in only some of `columns` breaks it. */
  isMatchFull?: true;
  /** Only some of the child's partitions have it, or it refers to only one of the parent's. */
  isPartial: boolean;
  /** For a target's key: the statements that drop it. */
  dropSql?: string;
}

export type KeyRule = Pick<ForeignKey, 'columns' | 'parentColumns' | 'onDelete' | 'onUpdate'>;

/** A key with an action as a logged statement added it, between two tables of the task, which go by their ids. */
export interface AddedKey extends KeyRule, Pick<ForeignKey, 'name' | 'child' | 'parent'> {
  /** The statement's position in the log. */
  addedAt: string;
}

export interface Trigger {
  name: string;
  /** The name of its function, without a schema, where the engine has such. */
  function?: string;
  /** In which sessions, by PostgreSQL's `session_replication_role`. */
  fires: 'origin' | 'replica' | 'always';
}

export const hasAction = ({ onDelete, onUpdate }: Pick<ForeignKey, 'onDelete' | 'onUpdate'>) =>
  onDelete !== 'refuse' || onUpdate !== 'refuse';
