// A translated part of an expression, with what must be known to use it in a larger one.

import type { ColumnType } from '../values/column.ts';
import type { Engine } from './dialect.ts';
import { type Engines, literalFor, type TypeAtBothEnds } from './literals.ts';
import { giveUp, type Literal } from './tree.ts';

export type Sort = 'boolean' | 'number' | 'text' | 'null' | ColumnType['kind'];

export interface Term {
  /** It binds as tightly as a name does. */
  sql: string;
  sort: Sort;
  /** Those of the columns that its value comes from. */
  types: TypeAtBothEnds[];
  literal?: Literal;
  /** MySQL takes it as a whole check, which it does not a boolean column. */
  isPredicate?: boolean;
}

export const sortOf = ({ kind }: ColumnType): Sort => (/^(integer|decimal|float)$/.test(kind) ? 'number' : kind);

export const predicate = (sql: string): Term => ({ sql: `(${sql})`, sort: 'boolean', types: [], isPredicate: true });

export function asCondition({ sql, sort, isPredicate }: Term, engine: Engine): string {
  if (isPredicate || (sort === 'boolean' && engine === 'postgres')) return sql;
  return sort === 'number' || sort === 'boolean' ? `(${sql} <> 0)` : giveUp();
}

export function asNumber(term: Term, engine: Engine): Term {
  if (term.sort === 'number' || term.sort === 'null') return term;
  if (term.sort !== 'boolean') giveUp();
  return { sql: engine === 'postgres' ? `(${term.sql})::integer` : term.sql, sort: 'number', types: [] };
}

/** Makes them of one sort, as the source does by itself: a text beside a date is a date, and MySQL's 1 is true. */
export function alike(terms: Term[], engines: Engines): Term[] {
  const known = terms.filter(({ sort }) => sort !== 'null');
  const lead = known.find(({ literal }) => !literal) ?? known[0] ?? giveUp();
  const isFlag = ({ sort, literal }: Term) => sort === 'boolean' || /^[01]$/.test(literal?.value ?? '');
  if (lead.sort === 'number' || (lead.sort === 'boolean' && !known.every(isFlag)))
    return terms.map((term) => asNumber(term, engines.to));
  const flag: ColumnType = { kind: 'boolean' };
  return terms.map((term) => {
    if (term.sort === 'null' || term.sort === lead.sort) return term;
    const types = lead.sort === 'boolean' ? { from: flag, to: flag } : lead.types[0];
    if (!term.literal || !types || lead.sort === 'text') giveUp();
    return { sql: literalFor(term.literal, types, engines), sort: lead.sort, types: [] };
  });
}

export const keepsCollations = (terms: Term[], { from, to }: Engines) =>
  from === 'mysql' &&
  to === from &&
  terms.every(({ types }) => types.every((type) => type.from.collation === type.to.collation));

/** Whether the same of these texts are equal at both ends. */
export function areEqualAlike(terms: Term[], engines: Engines): boolean {
  if (keepsCollations(terms, engines)) return true;
  const types = terms.flatMap((term) => term.types);
  const texts = terms.flatMap(({ literal }) => literal?.value ?? []);
  if (types.some(({ from }) => from.variant === 'padded') && texts.some((text) => text.endsWith(' '))) return false;
  // No two labels of an enum are equal, whatever its collation.
  const isAmongLabels = ({ labels, variant }: ColumnType) =>
    variant !== 'set' && texts.length === terms.length - 1 && texts.every((text) => labels?.includes(text));
  return types.length > 0 && types.every(({ from, to }) => (!from.collation && !to.collation) || isAmongLabels(from));
}
