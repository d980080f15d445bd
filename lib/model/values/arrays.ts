// An array comes as JSON or as PostgreSQL's literal. A JSON column gets the first, and a text column the second.
import { parse } from 'postgres-array';
import { toValue } from '../../general/json.ts';
import { BadValue } from './values.ts';

export function itemsOfLiteral(literal: string): unknown[] {
  try {
    if (literal.trimEnd().endsWith('}')) return parse(literal.trim());
  } catch {
    // Refused below.
  }
  throw new BadValue('An array must be JSON or a PostgreSQL literal');
}

export function literalAsJson(literal: string, element: 'text' | 'number' | 'boolean'): string {
  const json = (item: unknown): string => {
    if (Array.isArray(item)) return `[${item.map(json)}]`;
    if (item !== null && element === 'boolean') return String(item === 't');
    // NaN and the infinities are no JSON numbers.
    return element === 'number' && /^-?\d/.test(String(item)) ? String(item) : JSON.stringify(item);
  };
  return json(itemsOfLiteral(literal));
}

/** Quoted as PostgreSQL prints it. */
export function arrayAsLiteral(items: unknown[]): string {
  const element = (item: unknown): string => {
    if (Array.isArray(item)) return arrayAsLiteral(item);
    if (typeof item === 'boolean') return item ? 't' : 'f';
    const text = toValue(item);
    if (text === null) return 'NULL';
    return /^$|^null$|[{},"\\ \t-\r]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
  };
  return `{${items.map(element)}}`;
}
