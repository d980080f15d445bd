// What would keep Rowkeeper from writing tables of a MySQL target, or from creating them.
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared } from '../../../model/shared-problems.ts';
import { missingTableProblem } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { MysqlTable } from '../catalog.ts';
import { type MysqlClient, quote, select } from '../pool.ts';
import { currentUser, granting, ifAllowed, placesOf } from '../rights.ts';

const TO_WRITE = 'SELECT, INSERT, UPDATE, DELETE';
const TO_CREATE = `${TO_WRITE}, CREATE, ALTER, DROP, INDEX, REFERENCES, CREATE TEMPORARY TABLES`;

/** Privileges are checked first, so a statement that the server refuses for another reason has passed them. */
const isDenied = (client: MysqlClient, statement: string) =>
  ifAllowed(select(client, statement)).then(
    (rows) => !rows,
    (error: DriverError) => (error.fatal ? Promise.reject(error) : false),
  );

async function mayWrite(client: MysqlClient, { sql, columns }: MysqlTable): Promise<boolean> {
  const column = quote(columns.find(({ computed }) => !computed)?.name ?? '');
  const upsert = `explain insert into ${sql} (${column}) select ${column} from ${sql} where false on duplicate key update ${sql}.${column} = values(${column})`;
  return !(await isDenied(client, upsert)) && !(await isDenied(client, `explain delete from ${sql} where false`));
}

const withoutTransactions = (table: MysqlTable) =>
  shared(table, ({ named, sql, say }) => {
    const subject = say(`The target table ${named} uses`, `At the target, ${named} use`);
    const statements = sql.map((one) => `ALTER TABLE ${one} ENGINE = InnoDB;`).join(' ');
    return `${subject} ${table.engine}, which has no transactions. Run: ${statements}`;
  });

export async function tableProblems(
  client: MysqlClient,
  tables: MysqlTable[],
  missing: string[],
  willCreate: boolean,
): Promise<TableProblem[]> {
  const user = await currentUser(client);
  const lacking = (table: Pick<MysqlTable, 'name' | 'schema' | 'sql'>) =>
    shared(
      table,
      (all) => `The target user lacks privileges on ${all.named}. Run: ${granting(TO_WRITE, table.schema, user, all)}`,
    );
  const problems: TableProblem[] = [];
  for (const place of await placesOf(client, missing)) {
    const { name, schema, sql } = place;
    if (!willCreate)
      problems.push(
        (await isDenied(client, `select 1 from ${sql} limit 0`)) ? lacking(place) : missingTableProblem(name),
      );
    // Without columns, it creates nothing.
    else if (await isDenied(client, `create table ${sql}`))
      problems.push(
        shared(
          place,
          ({ named }) =>
            `The target user can neither see nor create ${named}. Run: GRANT ${TO_CREATE} ON ${quote(schema)}.* TO ${user};`,
        ),
      );
  }
  for (const table of tables) {
    if (/^(MyISAM|Aria|MEMORY|CSV|ARCHIVE)$/i.test(table.engine ?? '')) problems.push(withoutTransactions(table));
    else if (!(await mayWrite(client, table))) problems.push(lacking(table));
  }
  return problems;
}
