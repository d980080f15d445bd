// How a statement finds the rows that have some values.

import type { Value } from '../../../model/values/image.ts';
import { canonicalNumber } from '../../../model/values/numbers.ts';
import { leadsStraightTo } from '../../sql/indexes.ts';
import type { MysqlColumn, NamedIndex } from '../catalog.ts';
import { quote } from '../pool.ts';
import type { TableContext } from './context.ts';

/** From 1,000 on, MariaDB turns a list into a subquery. */
export const SOUGHT_A_STATEMENT = 500;

/** The field of the given rows that holds their values at this place. */
export const field = (at: number) => `rowkeeper_${at}`;

/** A union gives all its rows one type. It would round some fractions, and turn JSON into text that is parsed again. */
function unitable(column: MysqlColumn | undefined, value: string): string {
  const kind = column?.type.kind;
  if (kind === 'json') return `cast(${value} as json)`;
  return kind === 'decimal' || kind === 'float' ? `'${value}'` : value;
}

/** A table of rows of literals. */
function givenRows(columns: MysqlColumn[], rows: Value[][]): string {
  const lists = rows.map((values, row) =>
    values.map((value, at) => {
      const literal = value === null ? 'null' : unitable(columns[at], value);
      return row === 0 ? `${literal} as ${field(at)}` : literal;
    }),
  );
  return `(select ${lists.join(' union all select ')}) rowkeeper_given`;
}

/** Values are given as SQL literals, parallel to `by`. */
export class Search {
  readonly index: NamedIndex | undefined;
  /** The table, held to that index. By its statistics, the server might otherwise read all of it for each statement. */
  readonly table: string;

  /** A reference is compared by the columns' collations alone. */
  constructor(
    private readonly context: TableContext,
    private readonly by: string[],
    private readonly isOfReferences = false,
  ) {
    this.index = context.table.indexes.find((index) => leadsStraightTo(index, by));
    this.table = `${context.table.sql}${this.index ? ` force index (${quote(this.index.name)})` : ''}`;
  }

  get findsOneAtMost(): boolean {
    return this.index?.isUnique === true && this.index.columns.length <= this.by.length;
  }

  private isExact(name: string): boolean {
    return !this.isOfReferences && this.context.sourceKeys.matchedExactly.has(name);
  }

  private toTheLetter(name: string, value: string): string {
    if (!this.isExact(name)) return '';
    return ` and cast(convert(${quote(name)} using utf8mb4) as binary) = cast(${value} as binary)`;
  }

  /** A key is compared as it would be stored, which for numbers and times means rounded. */
  private hasValue(name: string, literal: string): string {
    const { kind, scale, precision } = this.context.column(name).type;
    if (kind === 'decimal' && literal.includes('.')) return `${quote(name)} = ${canonicalNumber(literal, scale)}`;
    if (kind.startsWith('timestamp') && literal.includes('.'))
      return `${quote(name)} = cast(${literal} as datetime(${precision}))`;
    return `${quote(name)} = ${literal}${this.toTheLetter(name, literal)}`;
  }

  readonly matches = (literals: string[]): string =>
    this.by.map((name, at) => this.hasValue(name, literals[at] ?? 'null')).join(' and ');

  /** Whether a join finds the very rows that `matches` does. Other types read a literal otherwise than a field. */
  get canJoin(): boolean {
    return this.by
      .map(this.context.column)
      .every(({ type }) => /^(integer|decimal|text|uuid|binary|date|timestamp)/.test(type.kind) && !type.labels);
  }

  private equalsField(name: string, given: string): string {
    const { type, collation } = this.context.column(name);
    const is = (value: string) => `${quote(name)} = ${value}${this.toTheLetter(name, given)}`;
    if (type.kind === 'decimal') return is(`cast(${given} as decimal(65, ${type.scale ?? 0}))`);
    if (type.kind.startsWith('timestamp')) return is(`cast(${given} as datetime(${type.precision ?? 0}))`);
    if (!collation) return is(given);
    // In the column's collation, without which no index is used.
    const converted = `convert(${given} using ${collation.split('_')[0]})`;
    if (collation.startsWith('utf8mb4')) return is(`${converted} collate ${collation}`);
    // A character that the column's charset lacks becomes "?", which may be another row's key.
    const isIntact = `cast(convert(${converted} using utf8mb4) as binary) = cast(${given} as binary)`;
    return `${is(`${converted} collate ${collation}`)} and ${isIntact}`;
  }

  /** Lists are searched, so they spare most rows of the table a comparison with every given row. */
  private sieve(rows: Value[][], places: number[]): string[] {
    return this.by.flatMap((name, at) => {
      const { kind } = this.context.column(name).type;
      // With repeats: MySQL takes a list of one for an equality, and then searches the given rows by that column alone.
      const literals = rows.map((row) => row[places[at] as number] ?? 'null');
      return kind === 'integer' || kind === 'text' ? [`${quote(name)} in (${literals})`] : [];
    });
  }

  /** Joins the table with rows of literals, whose values at `places` are sought. Without an index, it is read once. */
  joinedWith(columns: string[], rows: Value[][], places: number[]): string {
    const given = givenRows(columns.map(this.context.column), rows);
    const on = this.by.map((name, at) => this.equalsField(name, field(places[at] as number)));
    return this.index
      ? `${given} straight_join ${this.table} on ${on.join(' and ')}`
      : `${this.table} straight_join ${given} on ${[...this.sieve(rows, places), ...on].join(' and ')}`;
  }

  /**
   * What follows FROM in a statement for the rows that have any of the values, and an expression that lists the places
   * of those that a row has. A join makes the server search for each. For a list, it may read the whole index instead.
   */
  rowsWith(sought: string[][]): { from: string; places: string } {
    const { by } = this;
    if (sought.length > 1 && this.canJoin) {
      const numbered = sought.map((literals, place) => [...literals, String(place)]);
      return {
        from: this.joinedWith(by, numbered, [...by.keys()]),
        places: field(by.length),
      };
    }
    const places = sought.map((literals, place) => `if(${this.matches(literals)}, ${place}, null)`);
    return {
      from: `${this.table} where ${sought.map(this.matches).join(' or ') || 'false'}`,
      places: `concat_ws(',', ${places})`,
    };
  }
}

/** Reads the field of `places`. */
export const placesIn = (text: Value | undefined) => text?.match(/\d+/g)?.map(Number) ?? [];
