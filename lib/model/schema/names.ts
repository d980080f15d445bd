export interface Relation {
  schema: string;
  table: string;
  /** A bare name finds it. */
  visible: boolean;
}

export function splitName(name: string): { schema?: string; table: string } {
  const dot = name.indexOf('.');
  return dot < 1 ? { table: name } : { schema: name.slice(0, dot), table: name.slice(dot + 1) };
}

/** Every lower-case table name that one of these names could mean. */
export const candidateNames = (names: string[]) =>
  names.flatMap((name) => [name, splitName(name).table]).map((name) => name.toLowerCase());

/** By exact name, else by the only one that differs just in case. With `anySchema`, a bare name may be in any one. */
export function findRelation<R extends Relation>(relations: R[], name: string, anySchema = false): R | undefined {
  const bare = (relation: R) => (relation.visible ? relation.table : '');
  const qualified = (relation: R) => `${relation.schema}.${relation.table}`;
  const spellings = [qualified, bare, ...(anySchema ? [(relation: R) => relation.table] : [])];
  for (const fold of [(text: string) => text, (text: string) => text.toLowerCase()]) {
    for (const spell of spellings) {
      const found = relations.filter((relation) => fold(spell(relation)) === fold(name));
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

const IDENTIFIER = /'(?:[^']|'')*'|"((?:[^"]|"")*)"|`((?:[^`]|``)*)`|([\p{L}_][\p{L}\d_$]*)(?![\p{L}\d_$(])/gu;

/** Those of the columns that an expression names, as a catalogue prints it. */
export function columnsIn(expression: string, columns: { name: string }[]): string[] {
  const named = new Set(
    [...expression.matchAll(IDENTIFIER)].map(
      ([, quoted, ticked, bare]) => quoted?.replaceAll('""', '"') ?? ticked?.replaceAll('``', '`') ?? bare,
    ),
  );
  return columns.map(({ name }) => name).filter((name) => named.has(name));
}
