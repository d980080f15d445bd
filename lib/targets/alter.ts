import type { SourceColumn } from '../sources/structure.ts';
import { matchColumn, type TargetColumn } from './column.ts';
import type { DatabaseTarget } from './target.ts';
import { holds } from './widening.ts';

export interface Alterations<Column> {
  add(column: SourceColumn): Promise<unknown>;
  rename(column: Column, to: string): Promise<unknown>;
  widen(column: Column, to: SourceColumn): Promise<unknown>;
}

/** Decides what a source's change means for a table with these columns. See `DatabaseTarget.alter`. */
export async function alterColumns<Column extends TargetColumn>(
  columns: Column[],
  change: Parameters<DatabaseTarget['alter']>[1],
  engine: Alterations<Column>,
): Promise<boolean> {
  if (change.kind === 'rename') {
    const [from, to] = [matchColumn(columns, change.from), matchColumn(columns, change.to)];
    if (from && !to) await engine.rename(from, change.to);
    return from === to ? Boolean(from) : !(from && to);
  }
  const { name, type } = change.column;
  const existing = matchColumn(columns, name);
  if (!existing) await engine.add(change.column);
  else if (change.kind === 'retype' && type && !holds(existing.type, type)) {
    if (!holds(type, existing.type)) return false;
    await engine.widen(existing, change.column);
  }
  return true;
}
