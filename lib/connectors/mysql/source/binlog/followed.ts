// Which of the server's tables are the task's. MySQL gives a table no lasting id, so its identity follows the logged
// DDL: a renamed table's rows are still told under the task's name for it, and another table that takes the name is new.
import { getOrMake, unique } from '../../../../general/collections.ts';
import type { Change } from '../../../../model/changes/change.ts';
import type { TableDefinition } from '../../../../model/definition/definition.ts';
import { RULE_FIELDS } from '../../../../model/definition/table-entry.ts';
import { isCopyOf } from '../../../../model/definition/table-patterns.ts';
import type { StatementEffect, TableName } from '../../../../model/schema/mysql-statement.ts';
import { candidateNames, findRelation, splitName } from '../../../../model/schema/names.ts';
import { noticesOf, noticesOfCopies } from '../../../../model/schema/statement-notices.ts';
import type { SchemaNotice } from '../../../../model/schema/structure.ts';
import type { LoggedTable } from '../../../../ports/change-log.ts';
import { literal, type MysqlPool } from '../../pool.ts';
import type { Server } from './server.ts';

/** For each table that has lost its name, the one it has now; null if it is gone. Names are `database.table`. */
export type Whereabouts = Record<string, string | null>;

export interface TableChange {
  table: LoggedTable;
  change: Change;
}

export const noticed = (table: LoggedTable | undefined, notice: SchemaNotice): TableChange[] =>
  table ? [{ table, change: { op: 'schema', notice } }] : [];

/** The next rows bring their columns and their key with them. Only a rename cannot be told from those. */
function loggedNotices(effect: StatementEffect): SchemaNotice[] {
  if (effect.kind !== 'columns') return noticesOf(effect);
  const changes = effect.changes.filter(({ kind }) => kind === 'rename');
  return changes.length > 0 ? noticesOf({ ...effect, changes }) : [];
}

export class FollowedTables {
  private byName = new Map<string, LoggedTable>();
  private sources = '';
  private readonly sourceOf = new Map<LoggedTable, string>();
  private definitions = new Map<string, TableDefinition>();

  constructor(
    private readonly pool: MysqlPool,
    private readonly server: Server,
    private readonly moved: Whereabouts,
  ) {}

  fold(name: string): string {
    return this.server.variables.lower_case_table_names === '0' ? name : name.toLowerCase();
  }

  /** A task spells its tables in any letter case, and perhaps without their database. Answers whether they have changed. */
  async follow(tables: TableDefinition[]): Promise<boolean> {
    const sources = tables.map(({ source }) => source);
    const spelt = JSON.stringify(tables.map((table) => [table.source, RULE_FIELDS.map((field) => table[field])]));
    this.definitions = new Map(tables.map((table) => [table.source, table]));
    if (spelt === this.sources) return false;
    const { database } = await this.pool.address();
    const listed = await this.pool.select(`select concat(table_schema, '.', table_name) from information_schema.tables
      where table_schema in (${unique([database, ...sources.flatMap((name) => splitName(name).schema ?? [])]).map(literal)})
        and lower(table_name) in (${['', ...candidateNames(sources)].map(literal)})`);
    const relations = unique([...(listed.flat() as string[]), ...Object.keys(this.moved)])
      .map(splitName)
      .map(({ schema = '', table }) => ({ schema, table, visible: this.fold(schema) === this.fold(database) }));
    const known = this.byName;
    this.byName = new Map();
    for (const source of sources) {
      const { schema = database, table } = findRelation(relations, source) ?? splitName(source);
      const name = this.fold(`${schema}.${table}`);
      this.sourceOf.set(
        getOrMake(this.byName, name, () => known.get(name) ?? { schema, name: table }),
        source,
      );
    }
    for (const name of Object.keys(this.moved)) if (!this.byName.has(name)) delete this.moved[name];
    this.sources = spelt;
    return true;
  }

  get schemas(): string[] {
    return unique([...this.byName.values()].map(({ schema }) => schema));
  }

  /** The task's name for the table that is called so now. */
  private taskNameOf(name: string): string | undefined {
    if (this.byName.has(name) && !Object.hasOwn(this.moved, name)) return name;
    for (const own in this.moved) if (this.moved[own] === name) return own;
    return undefined;
  }

  private holder(name: string): LoggedTable | undefined {
    return this.byName.get(this.taskNameOf(name) ?? '');
  }

  find(schema: string, table: string): LoggedTable | undefined {
    return this.named(`${schema}.${table}`);
  }

  named(name: string): LoggedTable | undefined {
    return this.holder(this.fold(name));
  }

  rulesOf(name: string): TableDefinition | undefined {
    const table = this.named(name);
    return table && this.definitions.get(this.sourceOf.get(table) as string);
  }

  /** `schema` is the database of the statement's session. */
  applyStatement(effects: StatementEffect[], schema: string): TableChange[] {
    const ofCopies = noticesOfCopies(effects, loggedNotices).flatMap(({ table, notice }) =>
      noticed(this.find(table.schema ?? schema, table.name), notice),
    );
    return [...ofCopies, ...effects.flatMap((effect) => this.apply(effect, schema))];
  }

  private apply(effect: StatementEffect, schema: string): TableChange[] {
    if (effect.kind === 'write') return [];
    if (effect.kind === 'drop-schema') {
      const present = [...this.byName.keys()].flatMap((own) => (own in this.moved ? (this.moved[own] ?? []) : own));
      return present
        .filter((name) => name.startsWith(this.fold(`${effect.schema}.`)))
        .flatMap((name) => this.drop(name));
    }
    const qualified = (table: TableName) => this.fold(`${table.schema ?? schema}.${table.name}`);
    const name = qualified(effect.table);
    const table = this.holder(name);
    switch (effect.kind) {
      case 'create':
        return Object.hasOwn(this.moved, name) ? this.replace(name) : [];
      case 'drop':
        return this.drop(name);
      case 'rename':
        if (!table && isCopyOf(effect.table.name, effect.to.name))
          return this.swap(qualified(effect.to), effect.table.name);
        return this.rename(name, qualified(effect.to));
      case 'truncate':
        return table ? [{ table, change: { op: 'truncate' } }] : [];
      case 'foreign-keys':
        return noticed(table, { kind: 'foreign-keys' });
      default:
        return loggedNotices(effect).flatMap((notice) => noticed(table, notice));
    }
  }

  private swap(name: string, copy: string): TableChange[] {
    delete this.moved[name];
    return noticed(this.byName.get(name), { kind: 'swapped', copy, notices: [] });
  }

  private drop(name: string): TableChange[] {
    const own = this.taskNameOf(name);
    if (own === undefined) return [];
    this.moved[own] = null;
    return noticed(this.byName.get(own), { kind: 'drop-table' });
  }

  private replace(name: string): TableChange[] {
    delete this.moved[name];
    return noticed(this.byName.get(name), { kind: 'replaced' });
  }

  private rename(from: string, to: string): TableChange[] {
    const own = this.taskNameOf(from);
    if (own === to) {
      delete this.moved[own];
      return [];
    }
    const takesName = this.byName.has(to);
    if (own !== undefined) this.moved[own] = takesName ? null : to;
    return takesName ? this.replace(to) : [];
  }
}
