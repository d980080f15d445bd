export interface Index {
  /** Its leading columns, as far as they can be searched. */
  columns: string[];
  /** No two rows are equal in those. */
  isUnique: boolean;
}

/** Whether a search for values of these columns meets only the rows that have them, or one row at most. */
export function leadsStraightTo({ columns, isUnique }: Index, sought: string[]): boolean {
  const leading = columns.slice(0, sought.length);
  const isSought = leading.length > 0 && leading.every((name) => sought.includes(name));
  return isSought && (isUnique || leading.length === sought.length);
}
