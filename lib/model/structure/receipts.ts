import { RECEIPT_COLUMNS } from '../definition/bags.ts';
import { splitName } from '../schema/names.ts';
import type { Alteration } from './alterations.ts';
import { columnFor } from './columns.ts';
import type { Dialect } from './structure.ts';

/** The table in which each transaction of a keyless table leaves its receipt. */
export function receiptsTable(qualified: string, dialect: Dialect): Alteration[] {
  const { schema = dialect.defaultSchema, table: name } = splitName(qualified);
  const columns = RECEIPT_COLUMNS.map((column, at) => ({
    ...columnFor({ name: column, type: { kind: 'text', length: 64 } }, dialect),
    nullable: at > 0,
  }));
  const table = {
    schema,
    name,
    columns,
    primaryKey: RECEIPT_COLUMNS.slice(0, 1),
    indexes: [],
    checks: [],
    foreignKeys: [],
    triggers: [],
    needs: [],
  };
  return [
    ...(dialect.schemas.includes(schema) ? [] : [{ kind: 'create-schema', name: schema } as const]),
    { kind: 'create-table', table },
  ];
}
