// A session can log a statement in place of its rows, as a checksum tool does. That loses nothing unless it may write
// one of the task's tables: by name, or through a view, a trigger, a stored function or a cascade.
import { unique } from '../../../../general/collections.ts';
import type { TableName } from '../../../../model/schema/mysql-statement.ts';
import { type Write, writeOf } from '../../../../model/schema/mysql-writes.ts';
import type { DriverError } from '../../../sql/faults.ts';
import { execute, literal, type MysqlPool, quote } from '../../pool.ts';
import { UNLOGGED_ENGINES } from './checks.ts';
import type { FollowedTables } from './followed.ts';
import type { OutsideCascades } from './outside-cascades.ts';
import { logLost } from './server.ts';

/** What the server answers where it has looked for a stored function. */
const SOUGHT_ROUTINE = [1046, 1305, 1318, 1370, 1630];

const isAmong = (schemaField: string, nameField: string, tables: Required<TableName>[]) =>
  `${schemaField} in (${unique(tables.map(({ schema }) => literal(schema)))})
    and lower(${nameField}) in (${unique(tables.map(({ name }) => literal(name.toLowerCase())))})`;

export class StatementWrites {
  private readonly builtIn = new Set<string>();

  constructor(
    private readonly pool: MysqlPool,
    private readonly followed: FollowedTables,
    private readonly outside: OutsideCascades,
  ) {}

  /** `schema` is the database of the statement's session. */
  async demandHarmless(sql: string, schema: string): Promise<void> {
    const write = writeOf(sql);
    const way = (await this.byTables(write, schema)) ?? (await this.byRoutines(write, schema));
    if (way === undefined) return;
    throw logLost(
      `The binary log holds a statement in place of the rows that it changed, ${way}. Set binlog_format = ROW, in every session.`,
    );
  }

  private async byTables(write: Write, session: string): Promise<string | undefined> {
    const { followed, outside, pool } = this;
    const located = ({ schema = session, name }: TableName) => ({ schema: followed.fold(schema), name });
    const nameOf = ({ schema, name }: Required<TableName>) => followed.fold(`${schema}.${name}`);
    const written = write.written.map(located);
    if (written.length === 0) return 'through a stored function';
    const names = written.map(nameOf);
    for (const name of names) if (await outside.touchesTask(name)) return `in ${name}`;

    const named = [...written, ...write.named.map(located)];
    const listed =
      await pool.select(`select concat(table_schema, '.', table_name), engine from information_schema.tables
      where ${isAmong('table_schema', 'table_name', named)}`);
    const engines = new Map(listed.map(([name, engine]) => [followed.fold(name as string), engine]));
    // A view that is only read may still call a function that writes.
    const view = named.map(nameOf).find((name) => engines.get(name) === null);
    const conduit = view ?? names.find((name) => UNLOGGED_ENGINES.test(engines.get(name) ?? ''));
    if (conduit) return `through ${conduit}`;

    const triggered = await pool.select(`select concat(event_object_schema, '.', event_object_table)
      from information_schema.triggers where ${isAmong('event_object_schema', 'event_object_table', written)}`);
    const firing = triggered.map(([name]) => followed.fold(name as string)).find((name) => names.includes(name));
    if (firing) return `through a trigger of ${firing}`;

    const schemas = followed.schemas.map((schema) => followed.fold(schema));
    const beside = written.filter(({ schema }) => schemas.includes(schema));
    // Of a statement on several tables, most words are no table's name.
    const [first] = beside;
    if (first && !names.some((name) => engines.has(name))) return `in ${nameOf(first)}, which cannot be looked at`;
    for (const schema of unique(beside.map(({ schema }) => schema)))
      if (!(await this.seesTriggers(schema)))
        return `in ${schema}, whose triggers are hidden from a user without the TRIGGER privilege`;
    return undefined;
  }

  private async seesTriggers(schema: string): Promise<boolean> {
    const grants = (await this.pool.select('show grants')).flat();
    return grants.some((grant) => {
      const on = grant?.match(/\b(?:ALL PRIVILEGES|TRIGGER)(?:,.*)? ON (.+)\.\* TO/)?.[1];
      return on === '*' || on?.replaceAll('\\', '') === quote(schema);
    });
  }

  private async byRoutines({ called }: Write, session: string): Promise<string | undefined> {
    if (called.length === 0) return undefined;
    const sought = called.map(({ schema = session, name }) => ({ schema, name }));
    const [[stored] = []] = await this.pool.select(`select routine_name from information_schema.routines
      where routine_type = 'FUNCTION' and ${isAmong('routine_schema', 'routine_name', sought)}`);
    if (stored) return `through the function ${stored}`;
    for (const { schema, name } of called)
      if (schema !== undefined || !(await this.isBuiltIn(name))) return 'through a stored function';
    return undefined;
  }

  /** The catalogue hides the functions that the user may not run, so the server's parser is asked. Nothing is run. */
  private async isBuiltIn(name: string): Promise<boolean> {
    if (this.builtIn.has(name)) return true;
    if (!/^\w+$/.test(name)) return false;
    const errno = await this.pool.using((client) =>
      execute(client, `prepare rowkeeper_word from ${literal(`select ${name}()`)}`).then(
        () => 0,
        (error: DriverError) => (error.sqlState && !error.fatal ? (error.errno as number) : Promise.reject(error)),
      ),
    );
    if (!SOUGHT_ROUTINE.includes(errno)) this.builtIn.add(name);
    return this.builtIn.has(name);
  }
}
