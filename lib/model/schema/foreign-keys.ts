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
  deferrable: boolean;
  /** It does not hold for every row: only some partitions have it, or it was never validated. */
  isPartial: boolean;
}

export interface Trigger {
  name: string;
  /** It fires even in a session that skips triggers. */
  firesAlways: boolean;
}

export const hasAction = ({ onDelete, onUpdate }: Pick<ForeignKey, 'onDelete' | 'onUpdate'>) =>
  onDelete !== 'refuse' || onUpdate !== 'refuse';
