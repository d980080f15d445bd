import type { StructureEditor } from '../../../ports/structure.ts';
import type { Side } from '../../sql/audit.ts';
import type { PostgresPool } from '../pool.ts';

export function postgresStructure(_pool: PostgresPool, _side: Side, _options: { legacy: boolean }): StructureEditor {
  throw new Error('Not built yet');
}
