// Whose fault an error is, is found by trying. The lists say where trying cannot tell, and what to call a row's fault.
import type { ResultSetHeader } from 'mysql2';
import type { DirtyCause, Rejection } from '../../../model/values/rejection.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { MysqlTable } from '../catalog.ts';
import type { MysqlCheck } from '../checks.ts';
import { BEYOND_PACKET } from '../long-values.ts';
import type { MysqlClient } from '../pool.ts';

/** A subquery gave several rows, which is how a statement is made to fail on a condition. */
export const SEVERAL_ROWS = 1242;

// By number: the driver names MariaDB's codes after MySQL's.
const ERRORS: Partial<Record<DirtyCause, number[]>> = {
  'too-long': [1406, BEYOND_PACKET],
  'out-of-range': [1264, 1690],
  'bad-value': [1265, 1292, 1366, 1367, 1411, 1416, 1525, 1300, 1267, 3140, 3141, 3157, 3988, 4078],
  'not-null': [1048, 1364],
  unique: [1062, 1586],
  'foreign-key': [1216, 1217, 1451, 1452],
  check: [3819, 4025, 1369],
  other: [1644, SEVERAL_ROWS],
};
const CAUSES = new Map(
  Object.entries(ERRORS).flatMap(([cause, numbers]) => numbers.map((errno) => [errno, cause as DirtyCause])),
);

/** The next row might succeed by chance. */
const INTERRUPTIONS = Object.values({
  conflict: [1020, 1205, 1213, 1412],
  stopped: [1053, 1317, 1927, 1969, 3024, 4031],
  readOnly: [1036, 1290, 1792, 1836, 1874],
  exhausted: [3, 1021, 1026, 1030, 1037, 1041, 1114, 1197, 1206, 1226],
}).flat();

/** A privilege or an object, such as a forced index, is missing or broken. See `demandWitness`. */
const SETUP = [1044, 1049, 1054, 1142, 1143, 1146, 1176, 1194, 1195, 1227, 1305, 1356, 1370, 1442, 1449, 1665, 3098];
export const isAboutSetup = (code: string) => SETUP.includes(Number(code));

/** Only a row can cause it, so the statement itself needs no trial. */
export const isAboutData = ({ errno = 0 }: DriverError) => CAUSES.has(errno);

const IN_TRANSACTION = 1;

/** Throws the error unless it could be a row's fault, and undid no more than its own statement. */
export async function assertRefusal(client: MysqlClient, error: DriverError): Promise<void> {
  const { errno = 0, sqlState, fatal } = error;
  if (!sqlState || fatal || /^(08|25|40|70)/.test(sqlState) || INTERRUPTIONS.includes(errno)) throw error;
  if (isAboutData(error)) return;
  // Had it rolled the transaction back, each later statement would commit by itself.
  const [{ serverStatus }] = await client.query<ResultSetHeader>('do 0');
  if (!(serverStatus & IN_TRANSACTION)) throw error;
}

/** The same, where there is no other row to try. */
export async function assertRowsFault(client: MysqlClient, error: DriverError): Promise<void> {
  if (isAboutSetup(String(error.errno))) throw error;
  await assertRefusal(client, error);
}

function columnIn(message: string, table: MysqlTable, checks: MysqlCheck[]): string | null {
  const lower = message.toLowerCase();
  const isNamed = ({ name }: { name: string }) =>
    [`column '${name}'`, `field '${name}'`, `\`.\`${name}\` at row`, `.${name}\` failed`, `column ${name} at row`].some(
      (form) => lower.includes(form.toLowerCase()),
    );
  const constraint = [...table.uniqueIndexes, ...table.foreignKeys, ...checks].find(({ name }) =>
    [`key '${name}'`, `.${name}'`, `constraint '${name}'`, `CONSTRAINT \`${name}\``].some((form) =>
      message.includes(form),
    ),
  );
  return (
    table.columns.find(isNamed)?.name ?? (constraint?.columns.length === 1 ? (constraint.columns[0] as string) : null)
  );
}

export function rejectionFor(table: MysqlTable, error: DriverError, checks: MysqlCheck[] = []): Rejection {
  const { errno = 0, sqlState, message } = error;
  const cause = CAUSES.get(errno) ?? (sqlState?.startsWith('22') ? 'bad-value' : 'other');
  return { cause, column: columnIn(message, table, checks), code: String(errno), message };
}
