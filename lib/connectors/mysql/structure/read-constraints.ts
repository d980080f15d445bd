import { groupBy } from '../../../general/collections.ts';
import type {
  CheckStructure,
  ColumnStructure,
  Dialect,
  ForeignKeyStructure,
  IndexPart,
  IndexStructure,
  ObjectName,
} from '../../../model/structure/structure.ts';
import { IS_VISIBLE } from '../catalog.ts';
import { unescaped } from '../expressions.ts';
import type { MysqlForeignKey } from '../foreign-keys.ts';
import { type MysqlClient, quote } from '../pool.ts';
import type { Declared } from './declared.ts';
import { isJsonCheck } from './read-columns.ts';
import { ask, type Question, type Row } from './views.ts';

export const INDEXES: Question = {
  fields: `index_name, lower(index_type), non_unique, true ${IS_VISIBLE}, column_name, sub_part, collation /*!80013 , expression */`,
  view: 'statistics',
  rest: 'order by index_name, seq_in_index',
};

export const isFullText = ([, method]: Row) => method === 'fulltext';

function partOf([, method, , , column, prefix, order, expression = '']: Row): IndexPart {
  return {
    ...(column === undefined ? { expression: unescaped(expression) } : { column }),
    ...(order === 'D' && { isDescending: true }),
    // A spatial index shows the size of its boxes there.
    ...(prefix && method !== 'spatial' && { prefix: Number(prefix) }),
  };
}

/** The primary key's is among them. */
export function indexesOf(rows: Row[], { parsers }: Declared, engine = ''): IndexStructure[] {
  return [...groupBy(rows, ([name = '']) => name)].map(([name, parts]) => {
    const [, method = '', repeats, visible] = parts[0] as Row;
    const parser = parsers.get(name);
    return {
      name,
      kind: repeats === '0' ? 'unique' : 'plain',
      // InnoDB would make a MEMORY table's hash a tree. Any other is MariaDB's unique index on long values.
      method: method === 'hash' && engine === 'MEMORY' ? 'btree' : method,
      parts: parts.map(partOf),
      ...(parser && { parameters: `WITH PARSER ${quote(parser)}` }),
      ...(visible === '0' && { isInvisible: true }),
    };
  });
}

/** Whether it can be the index that a foreign key or AUTO_INCREMENT must have on these columns. */
export const serves = ({ method, parts }: Pick<IndexStructure, 'method' | 'parts'>, columns: string[]) =>
  method === 'btree' && columns.every((name, at) => parts[at]?.column === name && !parts[at].prefix);

/** MySQL's. The two views are joined here, since the server would take time in the square of their rows. */
export async function askChecks(client: MysqlClient, tables: ObjectName[]): Promise<(table: ObjectName) => Row[]> {
  const named = await ask(client, tables, {
    fields: 'constraint_name /*!80016 , enforced */',
    view: 'table_constraints',
    rest: "and constraint_type = 'CHECK' order by constraint_name",
  });
  const checks = tables.flatMap((table) => named(table).map(([name = '']) => ({ schema: table.schema, name })));
  const clauses = await ask(client, checks, {
    fields: 'check_clause',
    view: 'check_constraints',
    by: ['constraint_schema', 'constraint_name'],
  });
  return (table) =>
    named(table).map(([name = '', enforced]) => [name, clauses({ schema: table.schema, name })[0]?.[0], enforced]);
}

export function checksOf(
  rows: Row[],
  declared: Declared,
  columns: ColumnStructure[],
  { variant }: Dialect,
): CheckStructure[] {
  if (variant !== 'mariadb')
    return rows.map(([name = '', clause = '', enforced]) => ({
      name,
      condition: { sql: unescaped(clause) },
      ...(enforced === 'NO' && { isUnproven: true }),
    }));
  return [
    ...columns.flatMap((column) =>
      column.ownCheck ? { name: column.name, condition: { sql: column.ownCheck }, declaredIn: column } : [],
    ),
    ...declared.checks
      .filter(({ condition }) => !columns.some((column) => isJsonCheck(column, condition)))
      .map(({ name, condition }) => ({ name, condition: { sql: condition } })),
  ];
}

export function foreignKeyOf(key: MysqlForeignKey): ForeignKeyStructure {
  const { name, columns, parentName, parentColumns, onDelete, onUpdate, restricts } = key;
  return {
    name,
    columns,
    parent: parentName,
    parentColumns,
    onDelete,
    onUpdate,
    ...(restricts.length > 0 && { restricts }),
  };
}
