import type { ColumnChange, SourceColumn } from './structure.ts';

/** What decides the values that a column can have, so not how they compare. */
const typeText = ({ type }: SourceColumn) =>
  type?.native?.sql.replace(/ collate \w+$/, '') ??
  JSON.stringify(type, (field, value) => (field === 'collation' ? undefined : value));

export const isRetyped = (old: SourceColumn, now: SourceColumn) =>
  Boolean(old.type && now.type) && typeText(old) !== typeText(now);

/** A rename is only reported where the source's own column ids prove it. */
export function compareColumns(before: SourceColumn[], after: SourceColumn[]): ColumnChange[] {
  const remaining = new Set(before);
  const claim = (test: (old: SourceColumn) => boolean) => {
    const old = [...remaining].find(test);
    if (old) remaining.delete(old);
    return old;
  };
  const sameId = after.map((column) => (column.id === undefined ? undefined : claim((old) => old.id === column.id)));
  const changes = after.flatMap((column, at): ColumnChange[] => {
    const old = sameId[at] ?? claim(({ name }) => name === column.name);
    if (!old) return [{ kind: 'add', column }];
    const renames: ColumnChange[] =
      old.name === column.name ? [] : [{ kind: 'rename', from: old.name, to: column.name }];
    return isRetyped(old, column) ? [...renames, { kind: 'retype', column }] : renames;
  });
  return [...[...remaining].map(({ name }): ColumnChange => ({ kind: 'drop', name })), ...changes];
}
