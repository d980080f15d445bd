// The names that a target can have. Those of tables and columns are the user's to mend, and the rest are made to fit.

import { groupBy } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import { joinName, splitName } from '../schema/names.ts';
import type { Dialect, Engine, ObjectName, Structure, TableStructure } from './structure.ts';

const POSTGRES_SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];
const INNODB_COLUMNS = ['db_row_id', 'db_trx_id', 'db_roll_ptr', 'fts_doc_id'];
/** MySQL's catalog has no room for these. */
export const BEYOND_BMP = /[\u{10000}-\u{10ffff}]/gu;

function whyUnfit(name: string, engine: Engine): string | undefined {
  if (engine === 'postgres') return Buffer.byteLength(name) > 63 ? 'is longer than 63 bytes' : undefined;
  if (name.match(BEYOND_BMP)) return 'has an emoji or another character that MySQL allows in no name';
  if (name.length > 64) return 'is longer than 64 characters';
  return /[ \t\r\n]$/.test(name) ? 'ends in a space' : undefined;
}

/** One that is cut ends in a digest of the whole, so that two long names stay apart. */
export function fitted(name: string, engine: Engine): string {
  if (!whyUnfit(name, engine)) return name;
  const [letters, suffix] = [[...name.replace(BEYOND_BMP, '_').trimEnd()].slice(0, 64), `_${digest(name).slice(0, 6)}`];
  while (whyUnfit(letters.join('') + suffix, engine)) letters.pop();
  return letters.join('') + suffix;
}

/** A table may be called `constructor`. */
export const tableIn = ({ tables }: Structure, name: string): TableStructure | undefined =>
  Object.hasOwn(tables, name) ? tables[name] : undefined;

export function placeOf(target: string, structure: Structure): ObjectName {
  const actual = tableIn(structure, target);
  const { schema = structure.dialect.defaultSchema, table } = splitName(target);
  return { schema: actual?.schema ?? schema, name: actual?.name ?? table };
}

export function tableNameProblems(source: string, { schema, name }: ObjectName, dialect: Dialect): string[] {
  const { engine, defaultSchema } = dialect;
  const mended = joinName({
    schema: schema === defaultSchema ? undefined : fitted(schema, engine),
    table: fitted(name, engine),
  });
  return [schema, name].flatMap((part) => {
    const why = whyUnfit(part, engine);
    return why ? `The name "${part}" ${why}. Give ${source} the line target: ${JSON.stringify(mended)}` : [];
  });
}

function isReserved(name: string, { engine, variant, version }: Dialect): boolean {
  if (engine === 'mysql') return INNODB_COLUMNS.includes(name.toLowerCase()) && name !== 'FTS_DOC_ID';
  return POSTGRES_SYSTEM_COLUMNS.includes(name) || (name === 'oid' && (variant === 'gaussdb' || version < 1200));
}

/** PostgreSQL would cut a longer name, and the column would never match. */
export const isColumnName = (name: string, dialect: Dialect) =>
  /^[^\0]+$/.test(name) && !whyUnfit(name, dialect.engine) && !isReserved(name, dialect);

/** `columns` have their names at both ends. One that is Rowkeeper's own has none at the source. */
export function columnNameProblems(source: string, columns: { from?: string; to: string }[], dialect: Dialect) {
  const { engine } = dialect;
  const alike = groupBy(columns, ({ to }) => (engine === 'mysql' ? to.toLowerCase() : to));
  return [...alike.values()].flatMap((all) =>
    all.flatMap(({ from, to }, at) => {
      const clash = at > 0 && `is the same to the target as "${all[0]?.from ?? all[0]?.to}"`;
      const taken = clash || (isReserved(to, dialect) && 'is one that the target keeps for itself');
      const why = taken || whyUnfit(to, engine);
      const mended = JSON.stringify(fitted(taken ? `${to}_${at + 1}` : to, engine));
      const remedy = from
        ? `Give ${source} the line rename: { ${JSON.stringify(from)}: ${mended} }`
        : 'Choose another.';
      return why ? `The column name "${to}" ${why}. ${remedy}` : [];
    }),
  );
}

type Named = 'relation' | 'index' | 'check' | 'foreign-key';

/** Hands out the names of indexes, constraints, partitions and sequences, so that none is taken twice. */
export class Names {
  /** By scope and name: the table that has it at the target, or null once it is handed out. */
  private readonly owners = new Map<string, string | null>();
  private readonly engine: Engine;

  constructor(target: Structure, places: ObjectName[]) {
    this.engine = target.dialect.engine;
    const note = (kind: Named, table: ObjectName, name: string, owner: string | null = table.name) =>
      this.owners.set(this.keyOf(kind, table, name), owner);
    for (const table of Object.values(target.tables)) {
      for (const { name } of table.indexes) note('index', table, name);
      for (const { name } of table.checks) note('check', table, name);
      for (const { name } of table.foreignKeys) note('foreign-key', table, name);
    }
    for (const one of target.sequences) note('relation', one, one.name, one.ownedBy?.table.name ?? null);
    for (const place of places) {
      note('relation', place, place.name, null);
      note('index', place, this.engine === 'mysql' ? 'primary' : `${place.name}_pkey`, null);
    }
  }

  /** Whether names of the kind must differ in a whole schema, and not only in a table. */
  private isShared = (kind: Named) => (this.engine === 'postgres') === (kind === 'relation' || kind === 'index');

  private keyOf(kind: Named, { schema, name: table }: ObjectName, name: string): string {
    const scope = this.isShared(kind) ? [schema] : [schema, table];
    return JSON.stringify(this.engine === 'mysql' ? [kind, scope, name.toLowerCase()] : [scope, name]);
  }

  /**
   * For what is called `name` in the source's table `from`. With `wasShared`, no other table's has that name there.
   * `isHeld` tells a name that the table itself has for something else.
   */
  give(kind: Named, name: string, from: string, to: ObjectName, wasShared: boolean, isHeld = (_: string) => false) {
    const moved = name.startsWith(`${from}_`) ? to.name + name.slice(from.length) : name;
    const isOwn = moved.startsWith(`${to.name}_`) || (wasShared && from === to.name);
    const base = this.isShared(kind) && !isOwn ? `${to.name}_${moved}` : moved;
    for (let count = 1; ; count++) {
      const tried = fitted(count === 1 ? base : `${base}_${count}`, this.engine);
      const key = this.keyOf(kind, to, tried);
      if ((this.owners.has(key) && this.owners.get(key) !== to.name) || isHeld(tried)) continue;
      this.owners.set(key, null);
      return tried;
    }
  }
}
