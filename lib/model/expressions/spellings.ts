// Gives the calls and casts that a parser meets their one form in a tree.

import type { Engine } from './dialect.ts';
import { call, isCall, NUMBER, type Tree } from './tree.ts';

const SHARED = { 'character_length()': 'char_length()', 'current_timestamp()': 'now()', 'mod()': '%', '!=': '<>' };
const SYNONYMS: Record<Engine, Map<string, string>> = {
  postgres: new Map(
    Object.entries({
      ...SHARED,
      'length()': 'char_length()',
      'btrim()': 'trim()',
      'transaction_timestamp()': 'now()',
      'pg_systimestamp()': 'now()',
      'uuid_generate_v4()': 'uuid()',
      'public.uuid_generate_v4()': 'uuid()',
      'gen_random_uuid()': 'uuid()',
      'uuidv4()': 'uuid()',
      '~~': 'like',
    }),
  ),
  mysql: new Map(
    Object.entries({
      ...SHARED,
      'length()': 'octet_length()',
      'lcase()': 'lower()',
      'ucase()': 'upper()',
      'ifnull()': 'coalesce()',
      'substring()': 'substr()',
      'localtimestamp()': 'now()',
      'localtime()': 'now()',
      'curdate()': 'current_date()',
      'curtime()': 'current_time()',
      'isnull()': 'is null',
      'if()': 'case',
      mod: '%',
    }),
  ),
};

const isNowText = (tree: Tree | undefined) => tree?.kind === 'text' && tree.value === 'now';

export function callOf(spelt: string, args: Tree[], engine: Engine): Tree {
  const name = SYNONYMS[engine].get(spelt) ?? spelt;
  const [first] = args;
  if (name === '!~~') return call('not', call('like', ...args));
  if (name === 'negative' && first?.kind === 'number')
    return { kind: 'number', value: `-${first.value}`.replace('--', '') };
  // GaussDB's CURRENT_DATE.
  if (name === 'text_date()' && isNowText(first)) return call('current_date()');
  if (engine === 'mysql' && !first && /^json_(array|object)\(/.test(name))
    return { kind: 'text', value: name === 'json_array()' ? '[]' : '{}' };
  if (engine === 'mysql' && name === 'date()' && first) return castOf(first, 'date');
  return { kind: 'call', name, args };
}

export const INTEGER_TYPE = /^(smallint|integer|bigint)$/;
export const FRACTION_TYPE = /^(numeric|real|double precision)$/;
export const TEXT_TYPE = /^(text|character varying)$/;

/** A literal needs no cast that only tells its type. One that may cut or round it stays, as does that to jsonb. */
export function castOf(of: Tree, type: string): Tree {
  if (of.kind === 'null') return of;
  if (type === 'date' && (isNowText(of) || isCall(of, 'now()'))) return call('current_date()');
  if (isNowText(of) && type.startsWith('timestamp'))
    return call(type.includes('without') ? 'localtimestamp()' : 'now()');
  if (of.kind === 'call' && of.name === 'array' && type.endsWith('[]'))
    return call('array', ...of.args.map((element) => castOf(element, type.slice(0, -2))));
  if (of.kind === 'text' || of.kind === 'number') {
    const { value } = of;
    if (FRACTION_TYPE.test(type) && NUMBER.test(value))
      // The point tells a division by it from one of integers.
      return { kind: 'number', value: /^-?\d+$/.test(value) ? `${value}.0` : value };
    if (INTEGER_TYPE.test(type) && /^-?\d+$/.test(value)) return { kind: 'number', value };
    const length = Number(type.match(/^character varying\((\d+)\)$/)?.[1]);
    if (of.kind === 'text' && (value.length <= length || !/\(|^jsonb$/.test(type))) return of;
  }
  return { kind: 'cast', of, type };
}
