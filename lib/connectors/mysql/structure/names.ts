import { digest } from '../../../general/text.ts';
import { symbolOf, tokenize } from '../../../model/expressions/tokens.ts';
import type { ObjectName } from '../../../model/structure/structure.ts';
import { quote } from '../pool.ts';

const LONGEST_NAME = 64;
const STAND_IN = 'rowkeeper_needs_';

export const sqlName = ({ schema, name }: ObjectName) => `${quote(schema)}.${quote(name)}`;

/** The same in every process, so that what one has made under it is found by the next. */
export const otherName = (name: string, meaning: unknown) =>
  `${name.slice(0, LONGEST_NAME - 9)}_${digest(JSON.stringify(meaning)).slice(0, 8)}`;

/**
 * An index that is there only because a foreign key or AUTO_INCREMENT must have one. It is no part of a structure, or it
 * would pass for the source's own, or be dropped again and again.
 */
export const standInName = (columns: string[]) => STAND_IN + digest(JSON.stringify(columns)).slice(0, 8);
export const isStandIn = ({ name }: { name: string }) => name.startsWith(STAND_IN);

/** Those that a default names. MariaDB prints each with its schema: nextval(`shop`.`numbers`). */
export const sequencesIn = (sql: string): ObjectName[] =>
  tokenize(sql, 'mysql').flatMap((token, at, all) =>
    /^(next|last|set)val$/.test(symbolOf(token))
      ? { schema: all[at + 2]?.value ?? '', name: all[at + 4]?.value ?? '' }
      : [],
  );
