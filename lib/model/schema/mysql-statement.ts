// Reads what a MySQL or MariaDB statement does to tables, as the binary log and its readers pass it on.
import { splitAtCommas, takePhrase, tokensOf, unquote } from './mysql-tokens.ts';
import { mysqlType } from './mysql-types.ts';
import type { ColumnChange, SchemaNotice, SourceColumn } from './structure.ts';

export interface TableName {
  /** Missing where the statement relies on its session's database. */
  schema?: string;
  name: string;
}

export type StatementEffect =
  | { kind: 'create' | 'drop' | 'truncate'; table: TableName }
  | { kind: 'rename'; table: TableName; to: TableName }
  | { kind: 'columns'; table: TableName; changes: ColumnChange[] }
  /** The rows that are there may get values which no row event tells, in these columns or else in any. */
  | { kind: 'fill'; table: TableName; columns?: string[]; retyped?: SourceColumn[] }
  /** Foreign keys from it or to it may have changed, or the names of their columns. It gets keys with an action to `actingParents`. */
  | { kind: 'foreign-keys'; table: TableName; actingParents?: TableName[] }
  /** Empty if it was only dropped. */
  | { kind: 'key'; table: TableName; primaryKey: string[] }
  /** Rows come or go with no row event. `by` is the clause, such as DROP PARTITION. */
  | { kind: 'unlogged-rows'; table: TableName; by: string }
  | { kind: 'drop-schema'; schema: string }
  /** It writes rows, or calls what may. */
  | { kind: 'write' };

const NOT_A_COLUMN = /^(index|key|primary|unique|foreign|constraint|check|fulltext|spatial|partition|system|period)$/i;
const GIVES_A_VALUE = /(^| )(default (?!null)|not null|as \(|auto_increment|serial|primary key)/i;
const COMPUTES = /(^| )(as \(|auto_increment|serial)/i;
const MOVES_ROWS =
  /^((drop|truncate|exchange|discard|import|convert) partition|(discard|import) tablespace|convert table)\b/i;
const ACTS = / on (delete|update) (cascade|set null)/i;
const WRITES = /^(insert|update|delete|replace|load|select|do|call|with|\()$/i;

export function takeName(tokens: string[]): TableName {
  const [first, , second] = tokens.splice(0, tokens[1] === '.' ? 3 : 1);
  // MariaDB takes a limit for the lock after a name.
  if (takePhrase(tokens, 'wait')) tokens.shift();
  else takePhrase(tokens, 'nowait');
  return second === undefined ? { name: unquote(first) } : { schema: unquote(first), name: unquote(second) };
}

function columnOf([name, type = '', ...rest]: string[]) {
  const sizeEnd = rest[0] === '(' ? rest.indexOf(')') + 1 : 0;
  const declaration = `${type}${rest.slice(0, sizeEnd).join('')} ${rest[sizeEnd]?.match(/^unsigned$/i) ?? ''}`;
  return { name: unquote(name), type: mysqlType(declaration), nullable: true };
}

function columnChangesOf([verb = '', ...rest]: string[]): ColumnChange[] {
  if (NOT_A_COLUMN.test(rest[0] ?? 'key')) return [];
  const isColumn = takePhrase(rest, 'column');
  takePhrase(rest, 'if not exists', 'if exists');
  switch (verb.toLowerCase()) {
    case 'add':
      return (rest[0] === '(' ? splitAtCommas(rest.slice(1, -1)) : [rest])
        .filter(([first = '']) => !NOT_A_COLUMN.test(first))
        .map((one) => ({ kind: 'add', column: columnOf(one) }));
    case 'drop':
      return [{ kind: 'drop', name: unquote(rest[0]) }];
    case 'modify':
      return [{ kind: 'retype', column: columnOf(rest) }];
    case 'change': {
      const [from, column] = [unquote(rest[0]), columnOf(rest.slice(1))];
      return [
        from === column.name
          ? { kind: 'retype', column }
          : { kind: 'rename', from, to: column.name, type: column.type },
      ];
    }
    case 'rename':
      return isColumn ? [{ kind: 'rename', from: unquote(rest[0]), to: unquote(rest[2]) }] : [];
    default:
      return [];
  }
}

/** Whether a new type changes values depends on the old one, which the statement does not name. */
function filledBy(clause: string[]): string[] {
  const givesValue = GIVES_A_VALUE.test(clause.join(' '));
  return columnChangesOf(clause).flatMap((change) => {
    if (change.kind === 'rename') return change.type ? change.to : [];
    return change.kind === 'retype' || (change.kind === 'add' && givesValue) ? change.column.name : [];
  });
}

function retypedBy(clause: string[]): SourceColumn[] {
  if (COMPUTES.test(clause.join(' '))) return [];
  return columnChangesOf(clause).flatMap((change) => (change.kind === 'retype' ? change.column : []));
}

function primaryKeyIn(clause: string[]): string[] | undefined {
  const at = clause.findIndex((token, at) => `${token} ${clause[at + 1]}`.toLowerCase() === 'primary key');
  if (at < 0) return undefined;
  const [change] = columnChangesOf(clause);
  if (change?.kind === 'rename') return [change.to];
  if (change && 'column' in change) return [change.column.name];
  const open = clause.indexOf('(', at);
  const parts = open < 0 ? [] : splitAtCommas(clause.slice(open + 1));
  return parts.map(([name]) => unquote(name));
}

function unloggedRows(table: TableName, clause: string[]): StatementEffect[] {
  const by = clause.slice(0, 2).join(' ').match(MOVES_ROWS)?.[0].toUpperCase();
  if (!by) return [];
  const other = clause.findIndex((token) => token.toLowerCase() === 'table');
  const tables = other < 0 ? [table] : [table, takeName(clause.slice(other + 1))];
  return tables.map((one) => ({ kind: 'unlogged-rows', table: one, by }));
}

function newName(table: TableName, [...clause]: string[]): StatementEffect[] {
  if (!takePhrase(clause, 'rename') || takePhrase(clause, 'column', 'index', 'key')) return [];
  takePhrase(clause, 'to', 'as', '=');
  return [{ kind: 'rename', table, to: takeName(clause) }];
}

function foreignKeyEffects(table: TableName, clauses: string[][]): StatementEffect[] {
  const parentsIn = (clause: string[]) =>
    clause
      .flatMap((token, at) => (token.toLowerCase() === 'references' ? takeName(clause.slice(at + 1)) : []))
      .map(({ schema = table.schema, name }) => ({ schema, name }));
  const parents = clauses.flatMap(parentsIn);
  const mayChangeKey = (clause: string[]) =>
    takePhrase([...clause], 'drop foreign', 'drop constraint') || columnChangesOf(clause)[0]?.kind === 'rename';
  if (parents.length === 0 && !clauses.some(mayChangeKey)) return [];
  const actingParents = clauses.filter((clause) => ACTS.test(clause.join(' '))).flatMap(parentsIn);
  return [
    { kind: 'foreign-keys', table, actingParents },
    ...parents.map((parent) => ({ kind: 'foreign-keys' as const, table: parent })),
  ];
}

function alterEffects(tokens: string[], dropsRefusedRows: boolean): StatementEffect[] {
  takePhrase(tokens, 'if exists');
  const table = takeName(tokens);
  const clauses = splitAtCommas(tokens);
  const changes = clauses.flatMap(columnChangesOf);
  const effects: StatementEffect[] = clauses.flatMap((clause) => unloggedRows(table, clause));
  if (dropsRefusedRows) effects.push({ kind: 'unlogged-rows', table, by: 'ALTER IGNORE' });
  // The log then tells of a delete as an update, and of each old version as an insert.
  if (clauses.some(([...clause]) => takePhrase(clause, 'add system versioning', 'with system versioning')))
    effects.push({ kind: 'unlogged-rows', table, by: 'SYSTEM VERSIONING' });
  if (changes.length > 0) effects.push({ kind: 'columns', table, changes });
  const filled = clauses.flatMap(filledBy);
  if (clauses.some(([...clause]) => takePhrase(clause, 'convert to'))) effects.push({ kind: 'fill', table });
  else if (filled.length > 0)
    effects.push({ kind: 'fill', table, columns: filled, retyped: clauses.flatMap(retypedBy) });
  const keys = clauses.map(primaryKeyIn).filter((key) => key !== undefined);
  if (keys.length > 0) effects.push({ kind: 'key', table, primaryKey: keys.flat() });
  return [...effects, ...foreignKeyEffects(table, clauses), ...clauses.flatMap((clause) => newName(table, clause))];
}

/** MariaDB's SET STATEMENT … FOR stands before the statement itself. */
export const withoutSettings = (tokens: string[]) =>
  takePhrase(tokens, 'set statement')
    ? tokens.slice(tokens.findIndex((token) => token.toLowerCase() === 'for') + 1)
    : tokens;

/** In the order in which they happen. A statement that touches no table's rows, columns or name has none. */
export function effectsOf(sql: string): StatementEffect[] {
  const tokens = withoutSettings(tokensOf(sql));
  const take = (...phrases: string[]) => takePhrase(tokens, ...phrases);
  if (WRITES.test(tokens[0] ?? '')) return [{ kind: 'write' }];
  if (take('truncate table', 'truncate')) return [{ kind: 'truncate', table: takeName(tokens) }];
  if (take('alter table', 'alter online table')) return alterEffects(tokens, false);
  if (take('alter ignore table', 'alter online ignore table')) return alterEffects(tokens, true);
  if (take('create table if not exists', 'create table')) return [{ kind: 'create', table: takeName(tokens) }];
  if (take('create or replace table')) {
    const table = takeName(tokens);
    return [
      { kind: 'drop', table },
      { kind: 'create', table },
    ];
  }
  if (take('drop table', 'drop tables')) {
    take('if exists');
    return splitAtCommas(tokens).map((one) => ({ kind: 'drop', table: takeName(one) }));
  }
  if (take('rename table', 'rename tables')) {
    take('if exists');
    return splitAtCommas(tokens).map((pair) => ({
      kind: 'rename',
      table: takeName(pair),
      to: takeName(pair.slice(1)),
    }));
  }
  if (take('drop database', 'drop schema', 'create or replace database', 'create or replace schema')) {
    take('if exists');
    return [{ kind: 'drop-schema', schema: unquote(tokens[0]) }];
  }
  return [];
}

/** What the writer is told of rows that a statement changed with no row event. */
export function noticeOfRows(effect: Extract<StatementEffect, { kind: 'fill' | 'unlogged-rows' }>): SchemaNotice {
  if (effect.kind === 'unlogged-rows')
    return { kind: 'drift', reason: `${effect.by} changed rows at the source, and no change says which.` };
  const { columns, retyped } = effect;
  return { kind: 'refresh', reason: 'ALTER TABLE gave rows new values', columns, retyped };
}
