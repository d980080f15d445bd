import type { ListedTable } from '../../../model/schema/names.ts';
import type { MysqlPool } from '../pool.ts';

const TABLES = `
  select table_schema, table_name, table_schema = database(), table_rows from information_schema.tables
  where table_type in ('BASE TABLE', 'SYSTEM VERSIONED')
    and table_schema not in ('mysql', 'sys', 'information_schema', 'performance_schema')
  order by 1, 2`;

export async function listTables(pool: MysqlPool): Promise<ListedTable[]> {
  return (await pool.select(TABLES)).map(([schema, table, visible, rows]) => ({
    schema: schema as string,
    table: table as string,
    visible: visible === '1',
    estimatedRows: Number(rows),
    isElsewhere: visible === '0',
  }));
}
