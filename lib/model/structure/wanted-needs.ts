// The types and extensions that a PostgreSQL table needs, as far as its wanted columns and constraints name them.

import { groupBy } from '../../general/collections.ts';
import { quotedName, symbolOf, tokenize } from '../expressions/tokens.ts';
import type {
  CheckStructure,
  ColumnStructure,
  Expression,
  ObjectName,
  Structure,
  TableStructure,
  TypeStructure,
} from './structure.ts';
import { qualified } from './structure.ts';

/** As the catalog prints it, but for keywords. */
export const identifier = (name: string) => (/^[a-z_][a-z\d_]*$/.test(name) ? name : quotedName(name, 'postgres'));

/** Whatever is not PostgreSQL's own has its schema before it. An operator has no name here. */
export function mentionsIn(sql: string): (ObjectName & { start: number; end: number })[] {
  if (!sql.includes('.')) return [];
  const tokens = tokenize(sql, 'postgres');
  return tokens.flatMap(({ value, start, end }, at) =>
    symbolOf(tokens[at + 1]) === '.' && value !== 'pg_catalog'
      ? [{ schema: value, name: tokens[at + 2]?.value ?? '', start, end }]
      : [],
  );
}

/** Those that are not the user's own, as `Dialect.collations` names them. */
function collationsIn(sql: string): string[] {
  const tokens = sql.includes('COLLATE') ? tokenize(sql, 'postgres') : [];
  return tokens.flatMap((token, at) => {
    if (symbolOf(token) !== 'collate') return [];
    const [first = '', dot, name = ''] = tokens.slice(at + 1, at + 4).map(({ value }) => value);
    return dot !== '.' ? first : first === 'pg_catalog' ? name : [];
  });
}

export const carriedSql = (expression: Expression | undefined) =>
  expression && !expression.leftOut ? [expression.sql] : [];

/** A built-in one is not quoted, and may have a dot in its name. */
export const ownCollation = ({ collation }: { collation?: string }) => (collation?.startsWith('"') ? [collation] : []);

export function textsOf(type: TypeStructure): string[] {
  if (type.kind !== 'domain') return type.kind === 'other' ? [type.definition] : [];
  const checks = type.checks.flatMap((check) => (check.leftOut ? [] : check.condition.sql));
  return [type.declaration, ...ownCollation(type), ...carriedSql(type.default), ...checks];
}

export class Needs {
  private readonly types: Map<string, TypeStructure>;
  private readonly extensionsBySchema: Map<string, ObjectName[]>;
  private readonly lacking = new Map<string, string | undefined>();

  constructor(
    private readonly source: Structure,
    private readonly target: Structure,
  ) {
    this.types = new Map(source.types.map((type) => [qualified(type), type]));
    this.extensionsBySchema = groupBy(source.extensions, ({ schema }) => schema);
  }

  private get isWithinPostgres() {
    return this.source.dialect.engine === 'postgres' && this.target.dialect.engine === 'postgres';
  }

  /** The catalog does not say which extension a type or a function is from, but most are named after theirs. */
  private extensionsOf({ schema, name }: ObjectName): ObjectName[] {
    const all = this.extensionsBySchema.get(schema) ?? [];
    const named = all.filter((one) => name.includes(one.name.replace(/^pg_|-.*/, '')));
    return named.length > 0 ? named : all;
  }

  has = (extension: string) =>
    this.target.dialect.extensions.includes(extension) || this.target.extensions.some(({ name }) => name === extension);

  /** Why the target cannot have the extensions among these needs. */
  lackingAmong(needs: string[]): string | undefined {
    const lacking = this.source.extensions.find(({ name }) => needs.includes(name) && !this.has(name));
    return lacking && `It needs the extension ${lacking.name}, which the target lacks.`;
  }

  private whyMissing(object: ObjectName, among?: string[]): string | undefined {
    const type = this.types.get(qualified(object));
    if (!type) {
      const extensions = this.extensionsOf(object).map(({ name }) => name);
      return this.lackingAmong(extensions.filter((name) => !among || among.includes(name)));
    }
    if (this.target.dialect.variant === 'gaussdb') return `It needs the type ${qualified(type)}, which is not carried.`;
    if (!this.lacking.has(qualified(type))) {
      // A domain's check may name the domain itself.
      this.lacking.set(qualified(type), undefined);
      const text = type.kind === 'domain' ? type.declaration : textsOf(type).join();
      this.lacking.set(qualified(type), this.whyLacking(text, among));
    }
    return this.lacking.get(qualified(type));
  }

  /** `among` are the table's needs, which rule out the other extensions of a schema. */
  whyLacking(sql: string, among?: string[]): string | undefined {
    if (!this.isWithinPostgres) return undefined;
    const collation = collationsIn(sql).find((name) => !this.target.dialect.collations.includes(name));
    if (collation) return `It needs the collation ${collation}, which the target lacks.`;
    return mentionsIn(sql)
      .map((object) => this.whyMissing(object, among))
      .find(Boolean);
  }

  /** One of the user's own is made like a type. Without one that the target lacks, texts are equal only if they are the same. */
  carriedCollation(name: string | undefined): string | undefined {
    if (!name || this.target.dialect.collations.includes(name)) return name;
    return mentionsIn(name).some((own) => this.types.has(qualified(own)) && !this.whyMissing(own)) ? name : undefined;
  }

  /** The target may have an extension in another schema than the source. */
  relocated(sql: string): string {
    if (!this.isWithinPostgres) return sql;
    return mentionsIn(sql).reduceRight((text, object) => {
      const names = this.types.has(qualified(object)) ? [] : this.extensionsOf(object).map(({ name }) => name);
      const { schema = object.schema } = this.target.extensions.find(({ name }) => names.includes(name)) ?? {};
      return schema === object.schema
        ? text
        : text.slice(0, object.start) + identifier(schema) + text.slice(object.end);
    }, sql);
  }

  /** The types that these texts need through any chain, and whether they need an extension. */
  of(texts: string[]): { types: TypeStructure[]; namesExtension: boolean } {
    const [types, waiting] = [new Set<TypeStructure>(), this.isWithinPostgres ? [...texts] : []];
    let namesExtension = false;
    for (const text of waiting) {
      for (const name of mentionsIn(text).map(qualified)) {
        const type = this.types.get(name);
        if (!type) namesExtension = true;
        else if (!types.has(type)) waiting.push(...textsOf(this.carried(type)));
        if (type) types.add(type);
      }
    }
    return { types: [...types], namesExtension };
  }

  /** For a target that gets no domains: each column has its domain's NOT NULL, default and checks as its own. */
  withDomainsInlined(table: TableStructure): TableStructure {
    if (this.isWithinPostgres && this.target.dialect.variant !== 'gaussdb') return table;
    const checks = [...table.checks];
    const inlined = (column: ColumnStructure, declaration: string): ColumnStructure => {
      const [named] = declaration.endsWith('[]') ? [] : mentionsIn(declaration);
      const domain = named && this.types.get(qualified(named));
      if (domain?.kind !== 'domain') return column;
      for (const { condition, ...check } of domain.checks) {
        const sql = tokenize(condition.sql, 'postgres')
          .filter((token) => symbolOf(token) === 'value')
          .reduceRight(
            (text, { start, end }) => text.slice(0, start) + quotedName(column.name, 'postgres') + text.slice(end),
            condition.sql,
          );
        checks.push({ ...check, name: `${table.name}_${column.name}_${check.name}`, condition: { ...condition, sql } });
      }
      const given = column.default ?? (column.generated ? undefined : domain.default);
      return inlined({ ...column, nullable: column.nullable && domain.nullable, default: given }, domain.declaration);
    };
    return { ...table, columns: table.columns.map((column) => inlined(column, column.declaration)), checks };
  }

  carried(type: TypeStructure): TypeStructure {
    if (type.kind === 'other') return { ...type, definition: this.relocated(type.definition) };
    if (type.kind !== 'domain') return type;
    const expression = ({ sql, routines }: Expression): Expression => {
      const leftOut = routines?.length ? whyNotCalled(routines) : this.whyLacking(sql);
      return leftOut ? { sql, leftOut } : { sql: this.relocated(sql) };
    };
    const check = ({ name, condition, isUnproven }: CheckStructure): CheckStructure => {
      const { sql, leftOut = isUnproven ? UNPROVEN : undefined } = expression(condition);
      return { name, condition: { sql }, ...(leftOut && { leftOut }) };
    };
    return {
      ...type,
      declaration: this.relocated(type.declaration),
      collation: this.carriedCollation(type.collation),
      default: type.default && expression(type.default),
      checks: type.checks.map(check),
    };
  }
}

export const UNPROVEN = 'The source has not checked it against all its rows, so some may break it.';
export const whyNotCalled = (routines: string[]) => `It calls ${routines.join(', ')}, and routines are not carried.`;
