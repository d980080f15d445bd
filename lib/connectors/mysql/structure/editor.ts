import type { StructureEditor } from '../../../ports/structure.ts';
import type { Side } from '../../sql/audit.ts';
import type { MysqlPool } from '../pool.ts';

export function mysqlStructure(_pool: MysqlPool, _side: Side): StructureEditor {
  throw new Error('Not built yet');
}
