// Reads the clauses of an ALTER TABLE. One that is not known to leave values alone counts as having changed them.
import { readDeclaration } from './mysql-declaration.ts';
import { splitAtCommas, takePhrase, unquote } from './mysql-tokens.ts';
import { mysqlType } from './mysql-types.ts';
import type { ColumnChange, ColumnClause } from './structure.ts';

// All are reserved, so no column has such a name without quotes. PERIOD, SYSTEM and VECTOR are not.
const OTHER_OBJECT =
  /^(index|key|primary|unique|foreign|constraint|check|fulltext|spatial|partition|period for|period if not exists for|system versioning|vector (index|key))( |$)/i;
const TABLE_OPTION =
  /^(default )?(algorithm|lock|force|engine|auto_increment|comment|character set|charset|collate|row_format|key_block_size|stats_\w+|avg_row_length|(max|min)_rows|checksum|pack_keys|compression|encrypt\w+|page_\w+|tablespace|(en|dis)able keys|with(out)? validation)( |$)/i;
const OTHER_HARMLESS =
  /^(rename|order by|partition by|remove partitioning|(reorganize|coalesce|rebuild|analyze|optimize|check) partition)( |$)/i;
const ALTERS_NO_ROW = / ((set|drop) default|(in)?visible|enforced|ignored)( |$)/i;
const KEEPS_ROWS = /^['"`]?(innodb|myisam|aria|rocksdb)['"`]?$/i;
const LISTS_NAMES = /^(\w+ partition|order by)$/i;

const headOf = (tokens: string[]) => tokens.slice(0, 5).join(' ');

/** The commas in a list of partitions, or of columns to order by, begin no clause. */
export function clausesOf(tokens: string[]): string[][] {
  const clauses = splitAtCommas(tokens).filter((clause) => clause.length > 0);
  const last = clauses.findIndex((clause) => LISTS_NAMES.test(clause.slice(0, 2).join(' ')));
  return clauses.filter((clause, at) => last < 0 || at <= last || clause.length > 2);
}

export interface ReadColumn extends ColumnClause {
  /** It gives rows values whatever the column was before. */
  fills?: boolean;
}

function declared(from: string | undefined, [name, ...rest]: string[]): ReadColumn {
  const { declaration, hasDefault } = readDeclaration(rest);
  const isFilled = from === undefined && (hasDefault || !declaration.nullable || declaration.type === 'serial');
  return { from, to: unquote(name), declaration, fills: declaration.isUnsure || isFilled };
}

/** Empty for a clause that is not about columns. */
export function columnsIn([verb = '', ...rest]: string[]): ReadColumn[] {
  if (OTHER_OBJECT.test(headOf(rest))) return [];
  const isColumn = takePhrase(rest, 'column');
  takePhrase(rest, 'if not exists', 'if exists');
  const first = unquote(rest[0]);
  switch (verb.toLowerCase()) {
    case 'add':
      return (rest[0] === '(' ? splitAtCommas(rest.slice(1, -1)) : [rest])
        .filter((one) => !OTHER_OBJECT.test(headOf(one)))
        .map((one) => declared(undefined, one));
    case 'drop':
      return [{ from: first }];
    case 'modify':
      return [declared(first, rest)];
    case 'change':
      return [declared(first, rest.slice(1))];
    case 'rename':
      return isColumn ? [{ from: first, to: unquote(rest[2]) }] : [];
    default:
      return [];
  }
}

export function changeOf({ from, to, declaration }: ColumnClause): ColumnChange {
  if (to === undefined) return { kind: 'drop', name: from as string };
  const type = declaration && mysqlType(declaration.type);
  if (from !== undefined && (from !== to || !type)) return { kind: 'rename', from, to, ...(type && { type }) };
  return { kind: from === undefined ? 'add' : 'retype', column: { name: to, type, nullable: true } };
}

/** For a clause that is not about columns. */
export function isHarmless(clause: string[]): boolean {
  const [verb = '', ...rest] = clause;
  if (/^(add|drop)$/i.test(verb)) return OTHER_OBJECT.test(headOf(rest));
  if (/^alter$/i.test(verb)) return ALTERS_NO_ROW.test(rest.slice(0, 5).join(' '));
  if (!TABLE_OPTION.test(headOf(clause))) return OTHER_HARMLESS.test(headOf(clause));
  // BLACKHOLE discards the rows, and MEMORY loses them.
  const [word, engine = ''] = clause
    .slice(clause.findIndex((token) => /^engine$/i.test(token)))
    .filter((token) => token !== '=');
  return word?.toLowerCase() !== 'engine' || KEEPS_ROWS.test(engine);
}
