import { unique } from '../../general/collections.ts';
import type { Engine } from './dialect.ts';
import { parse, withoutIntroducers } from './parse.ts';
import { TEXT_TYPE } from './spellings.ts';
import { tokenize } from './tokens.ts';
import { call, isCall, type Literal, OPPOSITES, plainNumber, type Tree } from './tree.ts';

const ZERO: Tree = { kind: 'number', value: '0' };
const PREDICATE = /^(and|or|xor|not|in|like|regexp|is .*|[<>=]+|json_valid\(\))$/;
const MOMENT = /^((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)?(?:\+00)?$/;

const isPredicate = (tree: Tree) => tree.kind === 'call' && PREDICATE.test(tree.name);
/** '007' is none, since as a text it is not '7'. */
const isQuotedNumber = (text: string) => /^-?\d+(\.\d+)?$/.test(text) && plainNumber(text) === text;
const isZero = (tree: Tree | undefined) => tree?.kind === 'number' && tree.value === '0';

/** jsonb keeps neither spaces nor the order of keys. Numbers are compared as they stand, since a double would round them. */
const jsonbText = (json: string) =>
  JSON.stringify(
    JSON.parse(json.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (one) => (one[0] === '"' ? one : `["#","${one}"]`))),
    (_, value) =>
      value?.constructor === Object
        ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
        : value,
  );

function literalText({ kind, value }: Literal, engine: Engine): string {
  if (kind === 'number') return plainNumber(value);
  if (kind === 'boolean') return engine === 'mysql' ? String(Number(value === 'true')) : value;
  if (kind === 'bits') return engine === 'mysql' ? String(BigInt(`0b0${value}`)) : JSON.stringify(value);
  if (kind === 'bytes') return value ? `x'${value}'` : '""';
  return kind === 'null'
    ? kind
    : JSON.stringify(value.replace(MOMENT, '$1$2').replace(/(?<=^[\d-]{10}) 00:00:00$/, ''));
}

/** MySQL and MariaDB each move a NOT inwards in their own way, so here it goes all the way. */
function negated(tree: Tree): Tree {
  if (tree.kind !== 'call') return call('not', tree);
  const { name, args } = tree;
  if (name === 'not') return args[0] ?? tree;
  if (name === 'and' || name === 'or') return call(name === 'and' ? 'or' : 'and', ...args.map(negated));
  const opposite = OPPOSITES.get(name);
  return opposite ? call(opposite, ...args) : call('not', tree);
}

/** In a division, a cast to numeric or a number's point decides whether the remainder is dropped. */
function simplified(tree: Tree, engine: Engine, isDivided = false): Tree {
  if (tree.kind === 'number' && isDivided && engine === 'postgres' && /[.e]/i.test(tree.value))
    return { kind: 'cast', of: tree, type: 'numeric' };
  if (tree.kind === 'cast') {
    const of = simplified(tree.of, engine, isDivided);
    const isIdle = TEXT_TYPE.test(tree.type) || (!isDivided && /^(numeric|double precision|bpchar)$/.test(tree.type));
    return isIdle || (of.kind === 'cast' && of.type === tree.type) ? of : { ...tree, of };
  }
  if (tree.kind !== 'call') return tree;
  const { name } = tree;
  const args = tree.args.map((arg, at) => {
    const simple = simplified(arg, engine, name === '/' || isDivided);
    const isAsked = /^(and|or|not)$/.test(name) || (name === 'case' && at % 2 === 0 && at < tree.args.length - 1);
    // MySQL prints a number that serves as a condition with `0 <>`.
    return engine === 'mysql' && isAsked && !isPredicate(simple) ? call('<>', simple, ZERO) : simple;
  });
  const [first, ...rest] = args;
  if (!first) return tree;
  if (name === 'not') return negated(first);
  if (name === 'in') return { kind: 'call', name: 'or', args: rest.map((one) => call('=', first, one)) };
  const truth = engine === 'postgres' && (name === '=' || name === '<>') && rest[0];
  if (truth && truth.kind === 'boolean') return (truth.value === 'true') === (name === '=') ? first : negated(first);
  const tested = (name === '<>' || name === '=') && args.some(isZero) && args.find(isPredicate);
  if (tested) return name === '=' ? negated(tested) : tested;
  return { kind: 'call', name, args };
}

const joinedBy = (name: string, tree: Tree): Tree[] =>
  tree.kind === 'call' && (tree.name === name || (/^(and|or)$/.test(tree.name) && tree.args.length === 1))
    ? tree.args.flatMap((arg) => joinedBy(name, arg))
    : [tree];

function textOf(tree: Tree, engine: Engine): string {
  const text = (one: Tree) => textOf(one, engine);
  if (tree.kind === 'column') return `\`${engine === 'mysql' ? tree.name.toLowerCase() : tree.name}\``;
  if (tree.kind === 'cast') {
    if (tree.type !== 'jsonb' || tree.of.kind !== 'text') return `${text(tree.of)}::${tree.type}`;
    try {
      return JSON.stringify(jsonbText(tree.of.value));
    } catch {
      return text(tree.of);
    }
  }
  if (tree.kind !== 'call') return literalText(tree, engine);
  const { name, args } = tree;
  if (name === 'and' || name === 'or') {
    const parts = unique(joinedBy(name, tree).map(text)).sort();
    return parts.length === 1 ? parts.join() : `${name}(${parts})`;
  }
  const parts = args.map(text);
  if (name === '>' || name === '>=') return `${name.replace('>', '<')}(${parts.reverse()})`;
  return `${name.replace('()', '')}(${name === '=' || name === '<>' ? parts.sort() : parts})`;
}

/**
 * One text for expressions that mean the same, however a catalog or a person has spelt them. It is empty for NULL,
 * which as a default is the same as none. What is no known expression, such as a partition's bounds, is its tokens.
 */
export function canonical(sql: string, engine: Engine): string {
  const parsed = parse(sql, engine);
  if (!parsed)
    return withoutIntroducers(tokenize(sql, engine))
      .map(({ kind, value }) => (kind === 'text' && !isQuotedNumber(value) ? JSON.stringify(value) : value))
      .join(' ');
  const tree = simplified(parsed, engine);
  // A whole default takes its column's type and precision.
  if (tree.kind === 'null') return '';
  const moment = tree.kind === 'cast' && tree.type.startsWith('timestamp') ? tree.of : tree;
  if (isCall(moment, 'now()') || isCall(moment, 'localtimestamp()')) return 'now()';
  if (tree.kind === 'text' && isQuotedNumber(tree.value)) return tree.value;
  return textOf(tree, engine);
}
