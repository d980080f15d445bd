import { type ColumnType, matchColumn } from '../values/column.ts';
import type { SqlDialect } from './dialect.ts';
import { literalFor, type TypeAtBothEnds } from './literals.ts';
import { operate, type Place } from './operations.ts';
import { parse } from './parse.ts';
import { TEXT_TYPE } from './spellings.ts';
import { asCondition, asNumber, sortOf, type Term } from './terms.ts';
import { quotedName, quotedText } from './tokens.ts';
import { type Call, giveUp, ifUnderstood, isCall, isLiteral, type Literal, type Tree } from './tree.ts';

export interface TranslationContext {
  /** Those that the target has. An expression that names another is not translated. */
  columns: { from: { name: string; type: ColumnType; nullable?: boolean }; to: { name: string; type: ColumnType } }[];
  /** The type of the column that it fills. A check or an index's `where` is a `condition`. Missing for an index's part. */
  result?: TypeAtBothEnds | 'condition';
}

type Scope = Place & Pick<TranslationContext, 'columns'>;

function columnTerm(name: string, { columns, engines }: Scope): Term {
  const named = columns.map((column) => ({ ...column, name: column.from.name }));
  const { from, to } = matchColumn(named, name) ?? giveUp();
  const [before, sort] = [sortOf(from.type), sortOf(to.type)];
  const isFlag =
    [before, sort].includes('boolean') && [before, sort].every((one) => /^(boolean|number|bit)$/.test(one));
  const isRounded = (from.type.kind === 'float') !== (to.type.kind === 'float');
  if (to.type.emptyIsNull || from.type.variant === 'money' || isRounded) giveUp();
  const sql = quotedName(to.name, engines.to);
  const types = [{ from: from.type, to: to.type }];
  if (isFlag) return { sql, sort: sort === 'boolean' || engines.to === 'mysql' ? 'boolean' : sort, types: [] };
  // An instant is held as its time in UTC.
  if (before === sort || (before === 'timestamptz' && sort === 'timestamp'))
    return { sql: to.type.labels && engines.to === 'postgres' ? `(${sql})::text` : sql, sort: before, types };
  // Its values are no longer compared or computed with as they were, but they are still NULL or not.
  return { sql, sort: sort === 'json' ? sort : 'other', types };
}

function literalTerm(literal: Literal, { engines, target }: Scope): Term {
  const { kind, value } = literal;
  if (kind === 'bits' || kind === 'bytes' || value.includes('\0')) giveUp();
  if (kind === 'text' && value === '' && target.variant === 'gaussdb') giveUp();
  const sql = kind === 'text' ? quotedText(value, engines.to) : kind === 'null' ? 'NULL' : value;
  return { sql: sql.startsWith('-') ? `(${sql})` : sql, sort: kind, types: [], literal };
}

function termOf(tree: Tree, scope: Scope): Term {
  if (tree.kind === 'column') return columnTerm(tree.name, scope);
  if (isLiteral(tree)) return literalTerm(tree, scope);
  if (tree.kind === 'call') {
    const { name, args } = tree;
    const { lenient: outer } = scope;
    const lenient = /^(and|or)$/.test(name) ? outer : name === 'not' && outer !== undefined ? !outer : undefined;
    return operate(
      name,
      args.map((arg) => termOf(arg, { ...scope, lenient })),
      scope,
    );
  }
  // Only the casts that PostgreSQL adds by itself, and that change no value.
  const term = termOf(tree.of, { ...scope, lenient: undefined });
  const isExact = term.types.every(({ from }) => from.kind !== 'float');
  const isIdle =
    term.sort === 'text'
      ? TEXT_TYPE.test(tree.type) && term.types.every(({ from }) => !from.collation)
      : term.sort === 'number' &&
        ((tree.type === 'numeric' && isExact) ||
          (tree.type === 'bigint' && tree.of.kind === 'column' && term.types[0]?.from.kind === 'integer'));
  return isIdle && scope.engines.from === 'postgres' && (term.sort === 'text' || scope.engines.to === 'mysql')
    ? term
    : giveUp();
}

/** The defaults that give another value each time. */
function freshValue({ name, args }: Call, type: ColumnType, { engine, variant, version }: SqlDialect) {
  const isMysql = engine === 'mysql';
  const isMoment = type.kind.startsWith('timestamp');
  if (name === 'uuid()' && (type.kind === 'uuid' || type.kind === 'text')) {
    if (isMysql) return '(uuid())';
    return variant !== 'gaussdb' && version >= 1300 ? 'gen_random_uuid()' : undefined;
  }
  const isNow = name === 'now()' || name === 'localtimestamp()';
  // MySQL wants the very precision of the column.
  if (isNow && isMoment) return `CURRENT_TIMESTAMP${isMysql && type.precision ? `(${type.precision})` : ''}`;
  const [zone, moment] = args;
  const isUtcNow =
    name === 'utc_timestamp()' ||
    (name === 'timezone()' && zone?.kind === 'text' && /^utc$/i.test(zone.value) && isCall(moment, 'now()'));
  if (isUtcNow && type.kind === 'timestamp')
    return isMysql ? `(utc_timestamp(${type.precision || ''}))` : "timezone('utc', now())";
  if ((isNow && type.kind === 'date') || (name === 'current_date()' && (isMoment || type.kind === 'date')))
    return isMysql ? '(curdate())' : 'CURRENT_DATE';
  if (/^(current_|local)time\(/.test(name) && type.kind === 'time' && args.length === 0)
    return isMysql ? '(curtime())' : 'LOCALTIME';
  return undefined;
}

function withoutIdleCast(tree: Tree): Tree {
  if (tree.kind === 'call' && isCall(tree, 'array') && tree.args.length === 0) return { kind: 'text', value: '{}' };
  if (tree.kind !== 'cast') return tree;
  const { of, type } = tree;
  const isIdle =
    (of.kind === 'text' && /^jsonb?$/.test(type)) ||
    (isCall(of, 'uuid()') && TEXT_TYPE.test(type)) ||
    (isCall(of, 'now()') && type.startsWith('timestamp'));
  return isIdle ? of : tree;
}

function filling(whole: Tree, types: TypeAtBothEnds, scope: Scope): string {
  const { engines, target } = scope;
  const { to } = types;
  const tree = withoutIdleCast(whole);
  if (isLiteral(tree)) {
    const sql = literalFor(tree, types, engines);
    // MySQL takes the default of a TEXT, a BLOB or JSON only as an expression.
    const isLarge = /^(text|binary|json)$/.test(to.kind) && to.length === undefined && !to.labels;
    return engines.to === 'mysql' && isLarge && tree.kind !== 'null' ? `(${sql})` : sql;
  }
  const fresh = tree.kind === 'call' && freshValue(tree, to, target);
  if (fresh) return fresh;
  const term = termOf(tree, scope);
  if (to.kind === 'boolean' && term.sort !== 'boolean') giveUp();
  if (sortOf(to) === 'number') return `(${asNumber(term, engines.to).sql})`;
  return term.sort === sortOf(to) ? `(${term.sql})` : giveUp();
}

/**
 * The same meaning in the target's dialect and names, or undefined. For MySQL, whatever is no literal and no
 * `CURRENT_TIMESTAMP` has the brackets that a default needs.
 */
export function translate(
  sql: string,
  from: SqlDialect,
  to: SqlDialect,
  { columns, result }: TranslationContext,
): string | undefined {
  const tree = parse(sql, from.engine);
  if (!tree) return undefined;
  const scope: Scope = { columns, engines: { from: from.engine, to: to.engine }, target: to };
  // MySQL has no partial indexes, so its conditions are checks.
  const lenient = from.engine === 'mysql' || undefined;
  return ifUnderstood(() => {
    if (result === 'condition') return asCondition(termOf(tree, { ...scope, lenient }), to.engine);
    return result ? filling(tree, result, scope) : `(${termOf(tree, scope).sql})`;
  });
}
