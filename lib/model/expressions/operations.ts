// The operators and functions that mean the same at the target, each with the cases in which it does not.

import type { SqlDialect } from './dialect.ts';
import type { Engines } from './literals.ts';
import { alike, areEqualAlike, asCondition, asNumber, keepsCollations, predicate, type Term } from './terms.ts';
import { giveUp } from './tree.ts';

export interface Place {
  engines: Engines;
  target: SqlDialect;
  /** In a check, the outcome of this part that lets more rows pass. Missing where it must be the very same. */
  lenient?: boolean;
}

type Operation = (args: Term[], place: Place, name: string) => Term;

const listed = (terms: Term[], between = ', ') => terms.map(({ sql }) => sql).join(between);
const typesOf = (terms: Term[]) => terms.flatMap(({ types }) => types);
const only = ([first, second]: Term[]) => (first && !second ? first : giveUp());
const text = (term: Term) => (term.sort === 'text' ? term : giveUp());
const staysInMysql = ({ from, to }: Engines) => from === 'mysql' && to === 'mysql';

function compared(args: Term[], { engines, lenient }: Place, name: string): Term[] {
  const terms = alike(args, engines);
  const { sort } = terms.find((term) => term.sort !== 'null') ?? giveUp();
  const isOrder = /^[<>]=?$/.test(name);
  if (sort === 'text') {
    // A collation may also take spaces for an empty text, so the target refuses no more than the source.
    const asksForText =
      lenient === (name === '<>') &&
      terms.slice(1).every(({ literal }) => literal?.value === '') &&
      typesOf(terms).every(({ to }) => !to.collation);
    const isSame = isOrder ? keepsCollations(terms, engines) : asksForText || areEqualAlike(terms, engines);
    return isSame ? terms : giveUp();
  }
  // A date or a local time beside an instant depends on the session's time zone, and so `alike` has refused it.
  const isKnown = /^(number|boolean|date|time|timestamp|timestamptz)$/.test(sort) || (sort === 'uuid' && !isOrder);
  return isKnown ? terms : giveUp();
}

const comparison: Operation = (args, place, name) => {
  const sign = name === '<=>' && place.engines.to === 'postgres' ? 'IS NOT DISTINCT FROM' : name;
  return predicate(listed(compared(args, place, name), ` ${sign} `));
};

const logic: Operation = (args, { engines }, name) =>
  predicate(args.map((term) => asCondition(term, engines.to)).join(` ${name.toUpperCase()} `));

function exactNumbers(args: Term[], { engines }: Place): Term[] {
  // PostgreSQL computes with a real in four bytes, and MySQL in eight.
  if (!staysInMysql(engines) && typesOf(args).some(({ from }) => from.kind === 'float' && from.bytes === 4)) giveUp();
  return args.map((term) => asNumber(term, engines.to));
}

const arithmetic: Operation = (args, place, name) => {
  const { engines } = place;
  const terms = exactNumbers(args, place);
  const types = typesOf(terms);
  const hasFloat = types.some(({ from }) => from.kind === 'float');
  // The engines keep other digits of a quotient, and only one of them fails on a division by zero.
  const isSafeRemainder = name === '%' && !hasFloat && Number(terms[1]?.literal?.value ?? 0) !== 0;
  if (/^(\/|div|%)$/.test(name) && !staysInMysql(engines) && !isSafeRemainder) giveUp();
  // MySQL computes with any integer in eight bytes, where PostgreSQL would overflow in two or four.
  const mayOverflow =
    engines.from === 'mysql' &&
    engines.to === 'postgres' &&
    name !== '%' &&
    types.every(({ to }) => to.kind === 'integer');
  const [left, right] = terms.map(({ sql }, at) => (at === 0 && mayOverflow ? `(${sql})::numeric` : sql));
  const sql = name === 'abs()' ? `abs(${left})` : name === 'negative' ? `(- ${left})` : `(${left} ${name} ${right})`;
  return { sql, sort: 'number', types };
};

const concatenation: Operation = (args, { engines }, name) => {
  if (name === '||' && engines.from === 'mysql') giveUp();
  const parts = args.map((term) => {
    if (term.sort === 'text') return term.sql;
    // A decimal may be printed with other zeros, as is an integer with ZEROFILL.
    const [type, ...others] = term.types;
    const isInteger = term.sort === 'number' && type?.from.kind === 'integer' && others.length === 0;
    if (!isInteger || !/^[`"]/.test(term.sql) || /zerofill/.test(type.from.native?.sql ?? '')) giveUp();
    return engines.to === 'postgres' ? `(${term.sql})::text` : term.sql;
  });
  // Only PostgreSQL's concat() skips a NULL.
  const skipsNull = name === 'concat()' && engines.from === 'postgres';
  const sql =
    engines.to === 'mysql'
      ? `${skipsNull ? "concat_ws('', " : 'concat('}${parts.join(', ')})`
      : skipsNull
        ? `concat(${parts.join(', ')})`
        : `(${parts.join(' || ')})`;
  return { sql, sort: 'text', types: typesOf(args.filter(({ sort }) => sort === 'text')).map(unlabelled) };
};

/** What is computed from a label need be none. */
const unlabelled = ({ from, to }: Term['types'][number]) => ({ from: { ...from, labels: undefined }, to });

const ofText: Operation = (args, _, name) => {
  const { sql, types } = text(only(args));
  return { sql: name.replace('()', () => `(${sql})`), sort: 'text', types: types.map(unlabelled) };
};

const oneOf = (sql: string, results: Term[]): Term => ({
  sql,
  sort: results.find(({ sort }) => sort !== 'null')?.sort ?? giveUp(),
  types: typesOf(results).map(unlabelled),
});

const truth: Operation = (args, { engines }, name) =>
  predicate(`${asCondition(only(args), engines.to)} ${name.toUpperCase()}`);

const each = (names: string, operation: Operation) =>
  Object.fromEntries(names.split(' ').map((name) => [name, operation]));

const OPERATIONS: Record<string, Operation> = {
  ...each('= <> < <= > >= <=>', comparison),
  ...each('and or', logic),
  ...each('+ - * / div % negative abs()', arithmetic),
  ...each('|| concat()', concatenation),
  ...each('lower() upper() trim() ltrim() rtrim()', ofText),
  not: (args, { engines }) => predicate(`NOT ${asCondition(only(args), engines.to)}`),
  'is null': (args) => predicate(`${only(args).sql} IS NULL`),
  'is true': truth,
  'is false': truth,
  in(args, place) {
    const terms = compared(args, place, '=');
    return terms.length < 2 ? giveUp() : predicate(`${terms[0]?.sql} IN (${listed(terms.slice(1))})`);
  },
  like(args, { engines }) {
    const isExact = typesOf(args).every(
      ({ from, to }) => !from.collation && !to.collation && !from.variant && !to.variant,
    );
    if (!args[1]?.literal || !(isExact || keepsCollations(args, engines))) giveUp();
    return predicate(listed(args.map(text), ' LIKE '));
  },
  case(args, { engines }) {
    const results = alike(
      args.filter((_, at) => at % 2 === 1 || at === args.length - 1),
      engines,
    );
    const branches = results.map(({ sql }, at) =>
      at === results.length - 1
        ? `ELSE ${sql}`
        : `WHEN ${asCondition(args[2 * at] ?? giveUp(), engines.to)} THEN ${sql}`,
    );
    return oneOf(`(CASE ${branches.join(' ')} END)`, results);
  },
  'coalesce()'(args, { engines }) {
    const terms = alike(args, engines);
    return oneOf(`coalesce(${listed(terms)})`, terms);
  },
  'char_length()': (args) => ({ sql: `char_length(${text(only(args)).sql})`, sort: 'number', types: [] }),
  'octet_length()'(args, { engines }) {
    const { sql, sort, types } = only(args);
    // A text has other bytes in another character set, and PostgreSQL counts a CHAR's padding.
    const isUtf8 = types.every(({ from, to }) =>
      [from, to].every(({ collation = 'utf8', variant }) => collation.startsWith('utf8') && variant !== 'padded'),
    );
    if (sort !== 'binary' && !(sort === 'text' && (isUtf8 || keepsCollations(args, engines)))) giveUp();
    return { sql: `octet_length(${sql})`, sort: 'number', types: [] };
  },
  'json_valid()'(args, { target }) {
    const { sql, sort } = only(args);
    if (sort !== 'text' && sort !== 'json') giveUp();
    if (target.engine === 'mysql') return predicate(`json_valid(${sql}) <> 0`);
    return target.variant !== 'gaussdb' && target.version >= 1600 ? predicate(`${sql} IS JSON`) : giveUp();
  },
};

export const operate = (name: string, args: Term[], place: Place): Term =>
  (Object.hasOwn(OPERATIONS, name) && OPERATIONS[name]?.(args, place, name)) || giveUp();
