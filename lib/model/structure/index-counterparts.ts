// What an index becomes in another engine, or in a MySQL that it does not fit. It has the target's names already.

import { sum } from '../../general/collections.ts';
import { columnsOf } from '../expressions/columns.ts';
import { quotedName } from '../expressions/tokens.ts';
import { bytesOf, characterBytes, isString, LONGEST_KEY, shareOf } from './mysql-sizes.ts';
import type { ColumnStructure, IndexPart, IndexStructure } from './structure.ts';
import { asText, crossesEngines, type Draft, isBare, keepsDialect, tableSql } from './wanted-draft.ts';

const MOST_PARTS = 16;
/** A PostgreSQL btree rejects a row whose entry is above 2,704 bytes. That is so many characters of four bytes, and of three. */
const [LONGEST_ENTRY, LONGEST_WHOLE] = [670, 890];

/** As it is, or will be, at the target. */
function columnOf({ table, copied }: Draft, name: string | undefined): ColumnStructure | undefined {
  const { actual, isOutgrown } = [...copied.values()].find(({ wanted }) => wanted.name === name) ?? {};
  return (!isOutgrown && actual) || table.columns.find((column) => column.name === name);
}

/** A condition that only keeps NULLs out, which no unique index compares. */
function skipsOnlyNulls({ where = '', parts }: IndexStructure): boolean {
  const isIndexed = (name: string) => parts.some(({ column }) => column === name);
  const rest = where.replace(/("(?:[^"]|"")*"|\w+) IS NOT NULL/g, '');
  return /^([() ]|AND)*$/.test(rest) && columnsOf(where, 'postgres').every(isIndexed);
}

function whyNotInMysql(draft: Draft, index: IndexStructure, original: IndexStructure): string | undefined {
  const { kind, method, parts } = index;
  if (parts.some(({ expression }) => expression) && draft.to.variant === 'mariadb')
    return 'MariaDB indexes no expressions.';
  if (!crossesEngines(draft)) return undefined;
  if (kind === 'exclusion') return 'MySQL has no exclusion constraints.';
  if (!/^(btree|hash|brin)$/.test(method)) return `MySQL has no ${method} indexes.`;
  if (kind === 'unique' && !skipsOnlyNulls(original))
    return 'MySQL has no partial indexes, and it is unique only in some rows.';
  return parts.length > MOST_PARTS ? `MySQL indexes at most ${MOST_PARTS} columns together.` : undefined;
}

export function indexIntoMysql(draft: Draft, index: IndexStructure, original: IndexStructure): IndexStructure {
  const out = (leftOut: string) => ({ ...index, leftOut });
  const why = whyNotInMysql(draft, index, original);
  if (why) return out(why);
  const { name, kind } = index;
  // MariaDB keeps a long unique index as a hash.
  if (/^(fulltext|spatial)$/.test(index.method) || (index.method === 'hash' && keepsDialect(draft))) return index;
  if (keepsDialect(draft) && index.parts.some(({ expression }) => expression)) return index;
  const hasDescending = draft.to.variant !== 'mariadb' || draft.to.version >= 1008;
  const sized = index.parts.map(({ column: name, expression, isDescending, prefix: given }) => {
    const column = columnOf(draft, name);
    const inputs = expression ? columnsOf(expression, 'mysql').flatMap((input) => columnOf(draft, input) ?? []) : [];
    const yields = column !== undefined && isString(column);
    const prefix = yields && given && given < (column.type.length ?? Number.POSITIVE_INFINITY) ? given : undefined;
    const bytes = !column ? sum(inputs.map((input) => bytesOf(input))) : bytesOf(column, prefix);
    const part: IndexPart = {
      column: name,
      expression,
      prefix,
      isDescending: (hasDescending && isDescending) || undefined,
    };
    return { part, bytes, unit: yields ? characterBytes(column) : undefined };
  });
  const room = LONGEST_KEY - sum(sized.flatMap(({ bytes, unit }) => (unit ? [] : bytes)));
  const share = shareOf(
    sized.flatMap(({ bytes, unit }) => (unit ? bytes : [])),
    room,
  );
  if (room < 0 || share < 4) return out('MySQL cannot index JSON, a geometry or so long an expression.');
  if (kind === 'unique' && Number.isFinite(share))
    return out(
      `It is longer than MySQL's ${LONGEST_KEY} bytes, and a unique prefix would reject rows that differ after it.`,
    );
  const parts = sized.map(({ part, bytes, unit }) =>
    unit && bytes > share ? { ...part, prefix: Math.floor(share / unit) } : part,
  );
  return { name, kind, method: 'btree', parts, isInvisible: index.isInvisible };
}

function createIndexSql({ table, to }: Draft, { kind, method, parts }: IndexStructure): string {
  const spelt = parts.map(({ column = '', expression }) =>
    expression ? `(${expression})` : quotedName(column, to.engine),
  );
  return `CREATE ${kind === 'unique' ? 'UNIQUE ' : ''}INDEX ON ${tableSql(table, to)} USING ${method} (${spelt.join(', ')});`;
}

export function indexIntoPostgres(draft: Draft, index: IndexStructure): IndexStructure {
  const { name, kind, method } = index;
  if (method === 'spatial') return { ...index, leftOut: 'PostgreSQL needs PostGIS and its types for a spatial index.' };
  if (method === 'fulltext') {
    const texts = index.parts
      .flatMap(({ column }) => columnOf(draft, column) ?? [])
      .map((one) => `COALESCE(${asText(one)}, ''::text)`);
    const counterpart = {
      name,
      kind,
      method: 'gin',
      parts: [{ expression: `to_tsvector('simple'::regconfig, ${texts.join(" || ' '::text || ")})` }],
    };
    const leftOut = 'PostgreSQL searches texts otherwise, so the queries that use it must change too.';
    return { ...counterpart, leftOut, suggestion: createIndexSql(draft, counterpart) };
  }
  const room = Math.floor(LONGEST_ENTRY / index.parts.length);
  const parts = index.parts.map(({ prefix, ...part }): IndexPart => {
    const column = columnOf(draft, part.column);
    if (!column || !/^(text|binary)$/.test(column.type.kind)) return part;
    const source = [...draft.copied.values()].find(({ wanted }) => wanted.name === column.name)?.source.type;
    const length = source?.length ?? (source?.labels ? 0 : Number.POSITIVE_INFINITY);
    // Only an index of the whole column serves the application's queries as they are.
    if (prefix ? kind === 'plain' && length <= room : length <= LONGEST_WHOLE) return part;
    const [isText, { isDescending }] = [column.type.kind === 'text', part];
    const value = isText ? asText(column) : quotedName(column.name, 'postgres');
    const start = (count: number) => (isText ? `"left"(${value}, ${count})` : `substr(${value}, 1, ${count})`);
    if (kind === 'plain') return { expression: start(Math.min(prefix ?? room, room)), isDescending };
    const whole = prefix ? start(prefix) : value;
    return { expression: prefix && prefix <= LONGEST_WHOLE ? whole : `md5(${whole})`, isDescending };
  });
  const [only, second] = index.parts;
  // A hash index takes values of any length, and still serves a search for one.
  if (kind === 'plain' && only?.column && !only.prefix && !second && parts[0]?.expression)
    return { name, kind, method: 'hash', parts: [{ column: only.column }] };
  return { name, kind, method: 'btree', parts };
}

/** The carried index tells apart texts that the source calls equal. No collation of the target's is known to do as the source's. */
export function suggestionsFor(draft: Draft, carried: IndexStructure[]): IndexStructure[] {
  const { table, to, source } = draft;
  if (isBare(draft)) return [];
  const ignoring = [...draft.copied.values()].filter(
    ({ source, wanted, actual, mask }) =>
      /_ci$|^citext$/.test(source.type.collation ?? '') &&
      !source.type.labels &&
      !mask &&
      wanted.type.kind === 'text' &&
      !(actual ?? wanted).type.collation,
  );
  const key = {
    name: `${source.name}_pkey`,
    kind: 'unique',
    parts: table.primaryKey.map((column): IndexPart => ({ column })),
    leftOut: draft.planned.grouped,
  };
  return [key, ...carried].flatMap(({ name, kind, parts: given, leftOut }) => {
    const parts = given.map((part) => {
      const { wanted } = ignoring.find((one) => one.wanted.name === part.column) ?? {};
      return wanted
        ? { expression: `lower(${to.engine === 'mysql' ? quotedName(wanted.name, 'mysql') : asText(wanted)})` }
        : part;
    });
    if (kind !== 'unique' || leftOut || parts.every((part, at) => part === given[at])) return [];
    const index: IndexStructure = { name: `${name}_lower`, kind, method: 'btree', parts };
    const reason = 'The source ignores case in this unique index, and the target does not.';
    return [
      { ...index, leftOut: reason, ...(to.engine === 'postgres' && { suggestion: createIndexSql(draft, index) }) },
    ];
  });
}
