// Which of the server's tables are the task's. MySQL gives a table no lasting id, so its identity follows the logged
// DDL: a renamed table's rows are still told under the task's name for it, and another table that takes the name is new.
import { unique } from '../../../../general/collections.ts';
import type { Change } from '../../../../model/changes/change.ts';
import type { TableDefinition } from '../../../../model/definition/definition.ts';
import { RULE_FIELDS } from '../../../../model/definition/table-entry.ts';
import type { StatementEffect, TableName } from '../../../../model/schema/mysql-statement.ts';
import { candidateNames, findRelation, splitName } from '../../../../model/schema/names.ts';
import { noticesOf, noticesOfCopies } from '../../../../model/schema/statement-notices.ts';
import type { SchemaNotice } from '../../../../model/schema/structure.ts';
import { isCopyOf } from '../../../../model/schema/working-tables.ts';
import type { FollowedTable, LoggedTable } from '../../../../ports/change-log.ts';
import { literal, type MysqlPool } from '../../pool.ts';
import type { Server } from './server.ts';

/**
 * For each table that a statement has renamed, the name it has now; null if it is gone. Names are `database.table`. It goes by
 * the tables' ids, since the task learns their new names from it. Older tokens go by the task's names.
 */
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
  /** By their keys in `moved`, each with the task's name for it. */
  private tables = new Map<string, { name: string; logged: LoggedTable; definition: TableDefinition }>();
  /** The keys, by the task's names. */
  private byName = new Map<string, string>();
  private sources = '';

  constructor(
    private readonly pool: MysqlPool,
    private readonly server: Server,
    private readonly moved: Whereabouts,
    private readonly followsRenames = false,
  ) {}

  fold(name: string): string {
    return this.server.variables.lower_case_table_names === '0' ? name : name.toLowerCase();
  }

  /** A task spells its tables in any letter case, and perhaps without their database. Answers whether they have changed. */
  async follow(tables: FollowedTable[]): Promise<boolean> {
    const sources = tables.map(({ source }) => source);
    const spelt = JSON.stringify(tables.map((one) => [one.id, one.source, RULE_FIELDS.map((field) => one[field])]));
    if (spelt === this.sources) return false;
    const { database } = await this.pool.address();
    const listed = await this.pool.select(`select concat(table_schema, '.', table_name) from information_schema.tables
      where table_schema in (${unique([database, ...sources.flatMap((name) => splitName(name).schema ?? [])]).map(literal)})
        and lower(table_name) in (${['', ...candidateNames(sources)].map(literal)})`);
    const relations = unique([...(listed.flat() as string[]), ...Object.keys(this.moved)])
      .map(splitName)
      .map(({ schema = '', table }) => ({ schema, table, visible: this.fold(schema) === this.fold(database) }));
    const known = this.tables;
    [this.tables, this.byName] = [new Map(), new Map()];
    for (const definition of tables) {
      const { id, source } = definition;
      const { schema = database, table } = findRelation(relations, source) ?? splitName(source);
      const name = this.fold(`${schema}.${table}`);
      const [key, old] = [id ?? name, known.get(id ?? name)];
      this.tables.set(key, { name, definition, logged: old?.name === name ? old.logged : { schema, name: table, id } });
      this.byName.set(name, key);
      if (Object.hasOwn(this.moved, name)) this.moved[key] = this.moved[name] ?? null;
    }
    for (const key of Object.keys(this.moved)) if (!this.tables.has(key)) delete this.moved[key];
    this.sources = spelt;
    return true;
  }

  get schemas(): string[] {
    return unique([...this.tables.values()].map(({ logged }) => logged.schema));
  }

  /** Of the table that is called so now. */
  private keyOf(name: string): string | undefined {
    const key = this.byName.get(name);
    if (key !== undefined && !Object.hasOwn(this.moved, key)) return key;
    for (const other in this.moved) if (this.moved[other] === name) return other;
    return undefined;
  }

  private holder(name: string): LoggedTable | undefined {
    return this.tables.get(this.keyOf(name) ?? '')?.logged;
  }

  find(schema: string, table: string): LoggedTable | undefined {
    return this.named(`${schema}.${table}`);
  }

  named(name: string): LoggedTable | undefined {
    return this.holder(this.fold(name));
  }

  rulesOf(name: string): TableDefinition | undefined {
    return this.tables.get(this.keyOf(this.fold(name)) ?? '')?.definition;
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
      const present = [...this.tables].flatMap(([key, { name }]) =>
        key in this.moved ? (this.moved[key] ?? []) : name,
      );
      return present
        .filter((name) => name.startsWith(this.fold(`${effect.schema}.`)))
        .flatMap((name) => this.drop(name));
    }
    const qualified = (table: TableName) => this.fold(`${table.schema ?? schema}.${table.name}`);
    const name = qualified(effect.table);
    const table = this.holder(name);
    switch (effect.kind) {
      case 'create':
        return table ? [] : this.replace(name);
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
    const key = this.keyOf(name) ?? this.byName.get(name);
    if (key === undefined) return [];
    this.place(key, name);
    return this.tell(key, { kind: 'swapped', copy, notices: [] });
  }

  private tell(key: string, notice: SchemaNotice): TableChange[] {
    return noticed(this.tables.get(key)?.logged, notice);
  }

  /** A table that is back at the task's name stays noted, since the task may be just about to take the name that it has left. */
  private place(key: string, name: string): void {
    if (!this.followsRenames && this.byName.get(name) === key) delete this.moved[key];
    else this.moved[key] = name;
  }

  private drop(name: string): TableChange[] {
    const key = this.keyOf(name);
    if (key === undefined) return [];
    this.moved[key] = null;
    return this.tell(key, { kind: 'drop-table' });
  }

  private replace(name: string): TableChange[] {
    const key = this.keyOf(name) ?? this.byName.get(name);
    if (key === undefined) return [];
    this.place(key, name);
    return this.tell(key, { kind: 'replaced' });
  }

  private rename(from: string, to: string): TableChange[] {
    const key = this.keyOf(from);
    if (key === undefined) return this.replace(to);
    const rival = (this.followsRenames ? this.keyOf(to) : this.byName.get(to)) ?? key;
    if (rival === key) {
      this.place(key, to);
      return this.followsRenames ? this.tell(key, { kind: 'renamed', to }) : [];
    }
    this.moved[key] = null;
    return [...(this.followsRenames ? this.tell(key, { kind: 'drop-table' }) : []), ...this.replace(to)];
  }
}
