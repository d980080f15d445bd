import type { ColumnChange } from './structure.ts';

/** What the column of this name is called after the `changes`. A column that was added under it since is another. */
export function latestName(name: string, changes: ColumnChange[] = []): string {
  const since = changes.findLastIndex((change) => change.kind === 'add' && change.column.name === name);
  return changes
    .slice(since + 1)
    .reduce((now, change) => (change.kind === 'rename' && change.from === now ? change.to : now), name);
}
