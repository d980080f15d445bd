export interface Relation {
  schema: string;
  table: string;
  /** A bare name finds it. */
  visible: boolean;
}

export interface NameParts {
  schema?: string;
  table: string;
}

const QUOTED_TABLE = /^(?:([^."]+)\.)?"(.*\..*)"$/s;

/** The schema ends at the first dot. A table's name that has a dot stands after its schema, or in double quotes. */
export function splitName(name: string): NameParts {
  const [, schema, table] = QUOTED_TABLE.exec(name) ?? [];
  if (table) return { ...(schema && { schema }), table };
  const dot = name.indexOf('.');
  return dot < 1 ? { table: name } : { schema: name.slice(0, dot), table: name.slice(dot + 1) };
}

/** The reverse of `splitName`. */
export const joinName = ({ schema, table }: NameParts) =>
  schema ? `${schema}.${table}` : splitName(table).table === table ? table : `"${table}"`;

/** As a catalogue or a log spells it. */
export function unquotedName(name: string): string {
  const { schema, table } = splitName(name);
  return schema ? `${schema}.${table}` : table;
}

/** Every lower-case table name that one of these names could mean. */
export const candidateNames = (names: string[]) =>
  names.flatMap((name) => [name, splitName(name).table]).map((name) => name.toLowerCase());

/** By exact name, else by the only one that differs just in case. With `anySchema`, a bare name may be in any one. */
export function findRelation<R extends Relation>(relations: R[], name: string, anySchema = false): R | undefined {
  const bare = (relation: R) => (relation.visible ? relation.table : '');
  const qualified = (relation: R) => `${relation.schema}.${relation.table}`;
  const spellings = [
    ...(splitName(name).schema ? [qualified] : []),
    bare,
    ...(anySchema ? [(relation: R) => relation.table] : []),
  ];
  const sought = unquotedName(name);
  for (const fold of [(text: string) => text, (text: string) => text.toLowerCase()]) {
    for (const spell of spellings) {
      const found = relations.filter((relation) => fold(spell(relation)) === fold(sought));
      if (found.length === 1) return found[0];
    }
  }
  return undefined;
}

export const qualifiedName = ({ schema, table }: Pick<Relation, 'schema' | 'table'>) => `${schema}.${table}`;

/** A table that a source has. */
export interface ListedTable extends Relation {
  estimatedRows: number;
  /** For a partition: the qualified name of the table that it is part of. */
  root?: string;
  /** In another database than the connection's, so a pattern takes it only by naming a database. */
  isElsewhere?: boolean;
}
