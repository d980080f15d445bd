// A locking read of a table meets every row that is not committed, and takes only SELECT. It reads the whole table, so
// further rights are used to rule tables out first.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy, sum, unique } from '../../../general/collections.ts';
import type { DriverError } from '../../sql/faults.ts';
import { findTables } from '../catalog.ts';
import { execute, type MysqlClient, quote, select } from '../pool.ts';
import { currentUser, ifAllowed } from '../rights.ts';

const [LOCK_TIMED_OUT, DEADLOCK, LOCK_IS_TAKEN] = [1205, 1213, 3572];
const OUT_OF_TIME = [1969, 3024];
/** For all locking reads together. */
const READING_SECONDS = 60;
/** InnoDB renews its list of transactions only when nobody has read it for 100 ms. */
const [LIST_TRIES, LIST_REST_MS] = [4, 120];
/** Before 8.0.40, MySQL stalls every transaction while it lists locks. */
const MOST_LOCKS_LISTED = 100_000;

interface Table {
  schema: string;
  name: string;
  sql: string;
}

interface Transaction {
  id: string;
  /** "0" for a prepared one that has left its session. */
  session: string;
  hasWritten: boolean;
  lockedRows: number;
}

const isLocked = ({ errno = 0 }: DriverError) => [LOCK_TIMED_OUT, DEADLOCK, LOCK_IS_TAKEN].includes(errno);

/** Undefined without PROCESS, or if the list stays old. It is new if it shows the very query that asks for it. */
async function listTransactions(client: MysqlClient): Promise<Transaction[] | undefined> {
  for (let tries = 0; tries < LIST_TRIES; tries++) {
    if (tries > 0) await sleep(LIST_REST_MS);
    // Only at this level does the statement put a transaction on the list.
    await execute(client, 'set transaction isolation level repeatable read');
    await execute(client, 'start transaction with consistent snapshot, read only');
    const rows = await ifAllowed(
      select(
        client,
        `select trx_query like '%${randomUUID()}%', trx_id, trx_mysql_thread_id, trx_rows_modified > 0, trx_rows_locked
        from information_schema.innodb_trx order by trx_mysql_thread_id`,
      ),
    );
    await execute(client, 'commit');
    if (!rows) return undefined;
    if (rows.some(([isThisQuery]) => isThisQuery === '1'))
      return (rows as string[][]).map(([, id = '', session = '', hasWritten, locked]) => ({
        id,
        session,
        hasWritten: hasWritten === '1',
        lockedRows: Number(locked),
      }));
  }
  return undefined;
}

/** The tables that each transaction has locked for writing, by its id. Only MySQL lists them. */
async function listLocks(client: MysqlClient, transactions: Transaction[]) {
  if (sum(transactions.map(({ lockedRows }) => lockedRows)) > MOST_LOCKS_LISTED) return undefined;
  if (String(await select(client, 'select @@performance_schema')) !== '1') return undefined;
  const rows = await ifAllowed(
    select(
      client,
      `select engine_transaction_id, concat(object_schema, '.', object_name) from performance_schema.data_locks
      where lock_type = 'TABLE' and lock_mode in ('IX', 'X') and lock_status = 'GRANTED'`,
    ),
  );
  return rows && groupBy(rows, ([id]) => id);
}

/** Those that cannot be locked for an instant. Only MariaDB can ask without making writers queue behind it. */
async function unlockable(client: MysqlClient, tables: Table[]): Promise<Table[]> {
  const left: Table[] = [];
  // Otherwise InnoDB is not asked, and it alone knows of a cascade's or a prepared transaction's writes.
  await execute(client, 'set autocommit = 0, innodb_table_locks = 1');
  for (const table of tables) {
    const locked = await ifAllowed(execute(client, `lock tables ${table.sql} read nowait`)).catch((error) =>
      isLocked(error) ? undefined : Promise.reject(error),
    );
    if (locked === undefined) left.push(table);
    else await execute(client, 'unlock tables');
  }
  await execute(client, 'set autocommit = 1, innodb_table_locks = default');
  return left;
}

/**
 * At READ COMMITTED, a row that fails the condition is unlocked at once. No index is used, since an update of other
 * columns leaves it unlocked.
 */
async function readLocking(client: MysqlClient, { sql }: Table, isMariadb: boolean, ms: number) {
  const rows = `1 from ${sql} use index () where rand() < 0`;
  try {
    await select(
      client,
      isMariadb
        ? `set statement max_statement_time = ${ms / 1000} for select ${rows} lock in share mode nowait`
        : `select /*+ max_execution_time(${ms}) set_var(lock_wait_timeout = 1) */ ${rows} for share nowait`,
    );
    return 'free';
  } catch (error) {
    if (isLocked(error as DriverError)) return 'written';
    if (OUT_OF_TIME.includes((error as DriverError).errno ?? 0)) return 'unknown';
    throw error;
  }
}

/** The earlier writer that is now alone in holding rows. With two to choose from, the wrong session might be killed. */
async function onlyLocker(client: MysqlClient, writers: Transaction[]): Promise<Transaction | undefined> {
  const [only, ...others] =
    (await listTransactions(client))?.filter((one) => one.hasWritten || one.lockedRows > 0) ?? [];
  return others.length === 0 ? writers.find(({ id }) => id === only?.id) : undefined;
}

const ENDING_XA = 'Find it with XA RECOVER; and end it with XA COMMIT or XA ROLLBACK.';

const ofTransaction = ({ session }: Transaction, tables: string) =>
  session === '0'
    ? `A prepared XA transaction has written ${tables}. ${ENDING_XA}`
    : `Session ${session} has written ${tables} in a transaction that is still open. Let it finish, or run: KILL ${session};`;

const ofUnknownTransaction = (table: string) =>
  `A transaction that is still open has written ${table}, or locked rows of it for writing. Let it finish, or find it with: SELECT trx_mysql_thread_id FROM information_schema.innodb_trx; and KILL that session. XA RECOVER; lists the prepared ones.`;

async function tooLarge(client: MysqlClient, { name, schema }: Table, isMariadb: boolean): Promise<string> {
  const user = await currentUser(client);
  const narrowing = isMariadb ? `LOCK TABLES ON ${quote(schema)}.*` : 'SELECT ON performance_schema.data_locks';
  return `Looking for open transactions took over ${READING_SECONDS} seconds, and ended at ${name}. To have no rows read, run: GRANT PROCESS ON *.* TO ${user}; GRANT ${narrowing} TO ${user};`;
}

type Found = Awaited<ReturnType<typeof findTables>>;

/** The tables of which nothing can be told: the catalog hides them, or their transactions are not InnoDB's. */
async function unknowable(client: MysqlClient, names: string[], found: Found): Promise<string[]> {
  const engineOf = new Map(found.map(({ name, relation }) => [name, relation.engine]));
  const others = await select(
    client,
    "select engine from information_schema.engines where transactions = 'YES' and engine <> 'InnoDB'",
  );
  return names.flatMap((name) => {
    const engine = engineOf.get(name);
    const opening = `Open transactions cannot be looked for in ${name}`;
    if (engine === undefined) return `${opening}, since it is gone or hidden. Grant the source user SELECT on it.`;
    return others.flat().includes(engine) ? `${opening}, since its engine is ${engine}. Convert it to InnoDB.` : [];
  });
}

async function innodbWriters(client: MysqlClient, found: Found[number]['relation'][]): Promise<string[]> {
  const isMariadb = found[0]?.isMariadb ?? false;
  const tables = found
    .filter(({ engine }) => engine === 'InnoDB')
    .map(({ schema, table }) => ({ schema, name: `${schema}.${table}`, sql: `${quote(schema)}.${quote(table)}` }));
  if (tables.length === 0) return [];

  const transactions = await listTransactions(client);
  const writers = transactions?.filter(({ hasWritten }) => hasWritten);
  if (writers?.length === 0) return [];
  const locks = transactions && !isMariadb ? await listLocks(client, transactions) : undefined;
  if (writers && locks) {
    const asked = new Set(tables.map(({ name }) => name));
    return writers.flatMap((writer) => {
      const written = unique((locks.get(writer.id) ?? []).map(([, name]) => name ?? '')).filter((name) =>
        asked.has(name),
      );
      return written.length > 0 ? [ofTransaction(writer, written.sort().join(', '))] : [];
    });
  }

  const written: string[] = [];
  const suspects = isMariadb ? await unlockable(client, tables) : tables;
  const deadline = Date.now() + READING_SECONDS * 1000;
  for (const table of suspects) {
    const state = await readLocking(client, table, isMariadb, Math.max(1, deadline - Date.now()));
    if (state === 'unknown') return [...written.map(ofUnknownTransaction), await tooLarge(client, table, isMariadb)];
    if (state === 'written') written.push(table.name);
  }
  const only = writers && written.length > 0 ? await onlyLocker(client, writers) : undefined;
  return only ? [ofTransaction(only, written.join(', '))] : written.map(ofUnknownTransaction);
}

export async function openWriters(client: MysqlClient, names: string[]): Promise<string[]> {
  const found = await findTables(client, names);
  const relations = found.map(({ relation }) => relation);
  return [...(await unknowable(client, names, found)), ...(await innodbWriters(client, relations))];
}
