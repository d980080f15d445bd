import { mysqlDeclaration } from '../../../model/schema/mysql-types.ts';
import type { SourceColumn } from '../../../model/schema/structure.ts';
import type { Alteration } from '../../../model/schema/target-table.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { definitionLines } from '../checks.ts';
import { type MysqlClient, quote, select } from '../pool.ts';

/** In characters of four bytes: what an index holds, and what leaves room in a row. */
const LONGEST_INDEXED = 768;
const LONGEST_VARCHAR = 8000;

export async function declarer(client: MysqlClient): Promise<(column: SourceColumn, isKey?: boolean) => string> {
  const collations = (await select(client, 'show collation')).map(([name]) => name as string);
  return ({ type }, isKey = false) => mysqlDeclaration(type, collations, isKey);
}

export async function alterSql(client: MysqlClient, table: MysqlTable, alterations: Alteration[]): Promise<string> {
  const [declare, lines] = [await declarer(client), await definitionLines(client, table)];

  /** MODIFY replaces the whole definition, so everything after the type is carried over from the server's own text. */
  function attributesOf({ name, declaration, nullable }: MysqlColumn): string {
    const start = `${quote(name)} ${declaration}`;
    return lines.find((line) => line.startsWith(start))?.slice(start.length) ?? (nullable ? '' : ' NOT NULL');
  }

  function widerType(column: MysqlColumn, to: SourceColumn): string {
    const type = declare(to).replace(/ (character set|collate) .*/, '');
    if (!type.endsWith('text') || !column.type.length) return type;
    // Unlimited text can have no plain default, and no whole index.
    const isIndexed = lines.some(
      (line) => /^(PRIMARY |UNIQUE )?KEY /.test(line) && line.slice(line.indexOf('(')).includes(quote(column.name)),
    );
    if (!isIndexed && !attributesOf(column).includes(" DEFAULT '")) return type;
    const longest = isIndexed ? LONGEST_INDEXED : LONGEST_VARCHAR;
    return `varchar(${Math.max(column.type.length, Math.min(longest, Math.max(255, 4 * column.type.length)))})`;
  }

  function actionFor(one: Alteration): string {
    if (one.kind === 'rename') return `RENAME COLUMN ${quote(one.from)} TO ${quote(one.to)}`;
    if (one.kind === 'add') return `ADD COLUMN ${quote(one.column.name)} ${declare(one.column)} NULL`;
    const column = matchColumn(table.columns, one.kind === 'retype' ? one.column.name : one.name) as MysqlColumn;
    const definition =
      one.kind === 'retype'
        ? widerType(column, one.column) + attributesOf(column)
        : column.declaration + attributesOf(column).replace(' NOT NULL', ' NULL');
    return `MODIFY ${quote(column.name)} ${definition}`;
  }

  return `ALTER TABLE ${table.sql} ${alterations.map(actionFor).join(', ')};`;
}
