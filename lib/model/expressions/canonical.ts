import type { Engine } from './dialect.ts';
import { tokenize } from './tokens.ts';

/** One text for expressions that mean the same, however a catalog or a person has spelt them. */
export const canonical = (sql: string, engine: Engine): string =>
  tokenize(sql, engine)
    .map(({ kind, value }) => (kind === 'text' ? JSON.stringify(value) : value))
    .join(' ');
