import type { ForeignKey } from '../../model/schema/foreign-keys.ts';
import type { Lookup } from '../../ports/target.ts';

export const areSame = (one: string[], other: string[]) =>
  one.length === other.length && one.every((name, at) => name === other[at]);

/** A foreign key compares by the target's collation, also where the source keeps two spellings of a key apart. */
export const isOfReferences = ({ locks, under, referredBy }: Lookup) => Boolean(locks || under || referredBy);

/** The table's own description of a key that a caller may have from the table at its other end. */
export const ownKey = <Key extends ForeignKey>(keys: Key[], key: ForeignKey | undefined) =>
  key &&
  keys.find(
    ({ name, child, parent, columns }) =>
      name === key.name && child === key.child && parent === key.parent && areSame(columns, key.columns),
  );
