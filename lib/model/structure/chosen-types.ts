// A table's `types`, which are the user's own text, as the target's catalog will print them.

import type { ColumnType } from '../values/column.ts';
import { asMysql, exactCollation, mysqlTyped, printed } from './mysql-types.ts';
import { asPostgres, type Typed } from './postgres-types.ts';
import type { Dialect, Structure } from './structure.ts';
import { qualified } from './structure.ts';
import { identifier } from './wanted-needs.ts';

const WORD = '[a-z_][a-z\\d_]*';
const FURTHER =
  '(?: (?:varying|precision|with|without|time|zone|unsigned|zerofill|year|month|day|hour|minute|to|second))*';
const ARGUMENT = `(?:-?\\d+|${WORD}|'[^'\\\\\\0]*')`;
/** Nothing else may follow a name, or `int primary key` and `int, more int` would pass for types. */
const FORM = new RegExp(
  `^((?:${WORD}\\.)?${WORD}${FURTHER}) ?(?:\\((${ARGUMENT}(?:, ?${ARGUMENT})*)\\))?(${FURTHER})((?:\\[\\])*)(?: collate (\\w+))?$`,
  'i',
);

/** Each with the other names that it goes by. */
const POSTGRES: [string, ColumnType, ...string[]][] = [
  ['boolean', { kind: 'boolean' }, 'bool'],
  ['smallint', { kind: 'integer', bytes: 2 }, 'int2'],
  ['integer', { kind: 'integer', bytes: 4 }, 'int', 'int4'],
  ['bigint', { kind: 'integer', bytes: 8 }, 'int8'],
  ['numeric', { kind: 'decimal' }, 'decimal'],
  ['money', { kind: 'decimal', variant: 'money', precision: 19, scale: 2 }],
  ['real', { kind: 'float', bytes: 4 }, 'float4'],
  ['double precision', { kind: 'float', bytes: 8 }, 'float8', 'float'],
  ['text', { kind: 'text' }],
  ['character varying', { kind: 'text' }, 'varchar'],
  ['character', { kind: 'text', variant: 'padded' }, 'char'],
  ['bytea', { kind: 'binary' }],
  ['bit', { kind: 'bit', variant: 'padded' }],
  ['bit varying', { kind: 'bit' }, 'varbit'],
  ['json', { kind: 'json' }],
  ['jsonb', { kind: 'json' }],
  ['uuid', { kind: 'uuid' }],
  ['date', { kind: 'date' }],
  ['interval', { kind: 'interval' }],
  ['time without time zone', { kind: 'time' }, 'time'],
  ['time with time zone', { kind: 'timetz' }, 'timetz'],
  ['timestamp without time zone', { kind: 'timestamp' }, 'timestamp'],
  ['timestamp with time zone', { kind: 'timestamptz' }, 'timestamptz'],
];
const MYSQL_NAMES = new Map(
  Object.entries({
    integer: 'int',
    bool: 'tinyint(1)',
    boolean: 'tinyint(1)',
    numeric: 'decimal',
    real: 'double',
    'double precision': 'double',
    'character varying': 'varchar',
    character: 'char',
  }),
);
const POSTGIS_TYPES = ['geometry', 'geography'];

/** The extension that a type is from, if the target offers one. */
export function extensionOfType(name: string, { extensions }: Dialect): string | undefined {
  return extensions.find((one) => one === (POSTGIS_TYPES.includes(name) ? 'postgis' : name));
}

function ownPostgresType(name: string, sizes: string, target: Structure): Typed {
  const { defaultSchema } = target.dialect;
  const own = target.types.find((type) => [name, `${defaultSchema}.${name}`].includes(qualified(type)));
  const bare = name.replace(/^.*\./, '');
  const extension = extensionOfType(bare, target.dialect);
  const installed = target.extensions.find((one) => one.name === extension);
  const schema = own?.schema ?? (extension && (installed?.schema ?? defaultSchema));
  const declaration = (schema ? `${identifier(schema)}.${bare}` : name) + (sizes && `(${sizes})`);
  if (own?.kind === 'enum') return asPostgres(declaration, { kind: 'text', labels: own.labels });
  return asPostgres(declaration, bare === 'citext' ? { kind: 'text', collation: 'citext' } : { kind: 'other' });
}

function postgresChoice(name: string, sizes: string, target: Structure): Typed {
  const [spelt, type] = POSTGRES.find(([own, , ...others]) => own === name || others.includes(name)) ?? [];
  if (!spelt || !type) return ownPostgresType(name, sizes, target);
  const [size = type.variant === 'padded' ? 1 : undefined, scale = 0] = sizes ? sizes.split(',').map(Number) : [];
  if (size === undefined) return asPostgres(spelt, type);
  if (type.kind === 'decimal') return asPostgres(`${spelt}(${size},${scale})`, { ...type, precision: size, scale });
  if (type.kind.startsWith('time')) return asPostgres(spelt.replace(' ', `(${size}) `), { ...type, precision: size });
  return asPostgres(`${spelt}(${size})`, { ...type, length: size });
}

function mysqlChoice(words: string, sizes: string, collation: string | undefined, dialect: Dialect): Typed {
  const [, given = '', sign = ''] = /^(.*?)((?: unsigned| zerofill)*)$/.exec(words) ?? [];
  const name = MYSQL_NAMES.get(given) ?? given;
  if (name === 'json') return mysqlTyped({ kind: 'json' }, dialect);
  let size = sizes || (/^(char|binary|bit)$/.test(name) ? '1' : name === 'decimal' ? '10' : '');
  if (name === 'decimal' && !size.includes(',')) size += ',0';
  if (/time/.test(name) && size === '0') size = '';
  const declaration = printed(name + (size && `(${size})`) + sign, dialect);
  return asMysql(
    declaration,
    asMysql(declaration).type.kind === 'text' ? (collation ?? exactCollation(dialect)) : undefined,
  );
}

/** Undefined for a text that is more than a type. */
export function chosenType(text: string, target: Structure): Typed | undefined {
  const [, first, given = '', rest = '', brackets, collation] = FORM.exec(text.trim()) ?? [];
  if (!first || /^(small|big)?serial\d?$/i.test(first)) return undefined;
  const name = (first + rest).toLowerCase();
  const sizes = given.replace(/('[^']*')|, /g, (_, label) => label ?? ',');
  if (target.dialect.engine === 'mysql')
    return brackets ? undefined : mysqlChoice(name, sizes, collation?.toLowerCase(), target.dialect);
  if (collation) return undefined;
  const typed = postgresChoice(name, sizes, target);
  return brackets ? asPostgres(`${typed.declaration}[]`, { kind: 'array', element: typed.type }) : typed;
}
