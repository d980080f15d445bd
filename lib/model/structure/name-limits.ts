import type { Dialect } from './structure.ts';

/** PostgreSQL would cut a longer name, and the column would never match. */
export const isColumnName = (name: string, { engine }: Dialect) =>
  engine === 'mysql'
    ? /^[^\0\u{10000}-\u{10FFFF}]{0,63}[^\0 ]$/u.test(name)
    : /^[^\0]+$/.test(name) && Buffer.byteLength(name) <= 63;
