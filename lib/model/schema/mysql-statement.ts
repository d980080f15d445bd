// Reads what a MySQL or MariaDB statement does to tables, as the binary log and its readers pass it on.
import type { KeyAction, KeyRule } from './foreign-keys.ts';
import { changeOf, clausesOf, columnsIn, isHarmless } from './mysql-clauses.ts';
import { endsInOpenText, splitAtCommas, takePhrase, tokensOf, unquote } from './mysql-tokens.ts';
import type { ColumnChange, ColumnClause } from './structure.ts';

export interface TableName {
  /** Missing where the statement relies on its session's database. */
  schema?: string;
  name: string;
}

/** A foreign key with an action. Its `rule` is missing where the statement does not spell all of it. */
export interface DeclaredKey {
  parent: TableName;
  rule?: KeyRule;
}

export type StatementEffect =
  | { kind: 'create' | 'drop' | 'truncate' | 'altered'; table: TableName }
  | { kind: 'rename'; table: TableName; to: TableName }
  | { kind: 'columns'; table: TableName; changes: ColumnChange[] }
  /** The `filled` columns got values that no row event tells. Whether the `clauses` gave any depends on what was before. */
  | { kind: 'values'; table: TableName; filled: string[]; clauses: ColumnClause[] }
  /** It is not known to leave values alone. */
  | { kind: 'unknown'; table: TableName; by: string; clauses?: ColumnClause[] }
  /** Foreign keys from it or to it may have changed, or the names of their columns. */
  | { kind: 'foreign-keys'; table: TableName; added?: DeclaredKey[] }
  /** Empty if it was only dropped. */
  | { kind: 'key'; table: TableName; primaryKey: string[] }
  /** Rows come or go with no row event. `by` is the clause, such as DROP PARTITION. */
  | { kind: 'unlogged-rows'; table: TableName; by: string }
  | { kind: 'drop-schema'; schema: string }
  /** It writes rows, or calls what may. */
  | { kind: 'write' };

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

function primaryKeyIn(clause: string[]): string[] | undefined {
  const at = clause.findIndex((token, at) => `${token} ${clause[at + 1]}`.toLowerCase() === 'primary key');
  if (at < 0) return undefined;
  const [column] = columnsIn(clause);
  if (column?.to !== undefined) return [column.to];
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

/** For a clause with one REFERENCES, which is a constraint or part of a column. */
function ruleIn(clause: string[]): KeyRule | undefined {
  const placeOf = (word: string) => clause.findIndex((token) => token.toLowerCase() === word);
  const listIn = (tokens: string[]) =>
    tokens.includes('(')
      ? splitAtCommas(tokens.slice(tokens.indexOf('(') + 1, tokens.indexOf(')'))).map(([name]) => unquote(name))
      : [];
  const [own, rest] = [clause.slice(0, placeOf('references')), clause.slice(placeOf('references') + 1)];
  takeName(rest);
  const columns = placeOf('foreign') < 0 ? columnsIn(clause).flatMap(({ to }) => to ?? []) : listIn(own);
  const parentColumns = rest[0] === '(' ? listIn(rest) : [];
  const actionOn = (event: string): KeyAction => {
    const has = (action: string) => ` ${rest.join(' ')} `.toLowerCase().includes(` on ${event} ${action} `);
    return has('cascade') ? 'cascade' : has('set null') ? 'set-null' : 'refuse';
  };
  if (columns.length === 0 || columns.length !== parentColumns.length) return undefined;
  return { columns, parentColumns, onDelete: actionOn('delete'), onUpdate: actionOn('update') };
}

function foreignKeyEffects(table: TableName, clauses: string[][]): StatementEffect[] {
  const parentsIn = (clause: string[]) =>
    clause
      .flatMap((token, at) => (token.toLowerCase() === 'references' ? takeName(clause.slice(at + 1)) : []))
      .map(({ schema = table.schema, name }) => ({ schema, name }));
  const parents = clauses.flatMap(parentsIn);
  const mayChangeKey = (clause: string[]) =>
    takePhrase([...clause], 'drop foreign', 'drop constraint') || columnsIn(clause).map(changeOf)[0]?.kind === 'rename';
  if (parents.length === 0 && !clauses.some(mayChangeKey)) return [];
  const added = clauses
    .filter((clause) => ACTS.test(clause.join(' ')))
    .flatMap((clause) =>
      parentsIn(clause).map((parent, _, all) => ({ parent, rule: all.length === 1 ? ruleIn(clause) : undefined })),
    );
  return [
    { kind: 'foreign-keys', table, added },
    ...parents.map((parent) => ({ kind: 'foreign-keys' as const, table: parent })),
  ];
}

function columnEffects(table: TableName, all: string[][], isMisread: boolean): StatementEffect[] {
  const columns = all.flatMap(columnsIn);
  const clauses = columns.map(({ from, to, declaration }) => ({ from, to, declaration }));
  const filled = columns.flatMap(({ to, fills }) => (fills ? (to ?? []) : []));
  const isKnown = (clause: string[]) =>
    columnsIn(clause).length > 0 || isHarmless(clause) || unloggedRows(table, clause).length > 0;
  const effects: StatementEffect[] =
    columns.length > 0 ? [{ kind: 'columns', table, changes: clauses.map(changeOf) }] : [];
  if (isMisread || !all.every(isKnown)) return [...effects, { kind: 'unknown', table, by: 'ALTER TABLE', clauses }];
  return columns.length > 0 ? [...effects, { kind: 'values', table, filled, clauses }] : [];
}

function alterEffects(tokens: string[], dropsRefusedRows: boolean, isMisread: boolean): StatementEffect[] {
  takePhrase(tokens, 'if exists');
  const table = takeName(tokens);
  const clauses = clausesOf(tokens);
  const effects: StatementEffect[] = clauses.flatMap((clause) => unloggedRows(table, clause));
  if (dropsRefusedRows) effects.push({ kind: 'unlogged-rows', table, by: 'ALTER IGNORE' });
  // The log then tells of a delete as an update, and of each old version as an insert.
  if (clauses.some(([...clause]) => takePhrase(clause, 'add system versioning', 'with system versioning')))
    effects.push({ kind: 'unlogged-rows', table, by: 'SYSTEM VERSIONING' });
  effects.push(...columnEffects(table, clauses, isMisread));
  const keys = clauses.map(primaryKeyIn).filter((key) => key !== undefined);
  if (keys.length > 0) effects.push({ kind: 'key', table, primaryKey: keys.flat() });
  return [
    ...effects,
    ...foreignKeyEffects(table, clauses),
    { kind: 'altered', table },
    ...clauses.flatMap((clause) => newName(table, clause)),
  ];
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
  if (take('alter table', 'alter online table')) return alterEffects(tokens, false, endsInOpenText(sql));
  if (take('alter ignore table', 'alter online ignore table')) return alterEffects(tokens, true, endsInOpenText(sql));
  if (take('repair table', 'repair tables'))
    return splitAtCommas(tokens).map((one) => ({ kind: 'unknown', table: takeName(one), by: 'REPAIR TABLE' }));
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
