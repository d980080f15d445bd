import type { Table } from '../../model/state/table.ts';
import type { LaneSession } from '../lane/session.ts';
import { copyPage } from './full-sync.ts';

/** The tables are those that are ready to be copied, parents first. */
export function copyTables(session: LaneSession, tables: Table[]): Promise<void> {
  const [first] = tables as [Table];
  return copyPage(session, first);
}
