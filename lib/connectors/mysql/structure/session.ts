// The session in which structure is changed.

import type { Alteration } from '../../../model/structure/alterations.ts';
import type { DriverError } from '../../sql/faults.ts';

/** Readers and writers queue behind a statement that waits for its table. */
const LOCK_WAIT_SECONDS = 3;

const LENIENT = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION';

/**
 * Strict, so that no value is cut, yet with the zero and invalid dates that a source's defaults may be. A zero in an
 * AUTO_INCREMENT column stays one when the table is rebuilt.
 */
const READING = `sql_mode = 'STRICT_ALL_TABLES,${LENIENT}', time_zone = '+00:00'`;

const SETTINGS = `set session lock_wait_timeout = ${LOCK_WAIT_SECONDS}, autocommit = 1 /*M! , max_statement_time = 0 */`;

/** Not every server has these, or lets a session set them. */
const WISHES = [
  // Or a TIMESTAMP column would get a default and an ON UPDATE of the server's choice.
  'explicit_defaults_for_timestamp = 1',
  // MySQL 8.4 would refuse a foreign key to columns that are not unique, which a source may have.
  'restrict_fk_on_non_standard_key = 0',
  // The source's rows fit, though the widest row that its columns allow may not.
  'innodb_strict_mode = 0',
];

export async function prepareSession(run: (sql: string) => Promise<unknown>): Promise<void> {
  await run(SETTINGS);
  for (const wish of WISHES)
    await run(`set session ${wish}`).catch((error: DriverError) =>
      error.sqlState && !error.fatal ? undefined : Promise.reject(error),
    );
}

/** With keys unchecked, one may come before its parent, is added in place, and lets its columns be changed. */
export const settingsFor = ({ kind }: Alteration, isStrict = true) =>
  `set session ${READING}${isStrict ? '' : `, sql_mode = '${LENIENT}'`},
    foreign_key_checks = ${['create-table', 'add-foreign-key', 'alter-column'].includes(kind) ? 0 : 1}`;

/** An operator's session may read a backslash, a date or a zero otherwise, so it is set for such a statement and put back. */
export function forOperator(statements: string[], alteration: Alteration): string[] {
  const numbersRows = alteration.kind === 'alter-column' && alteration.aspects.includes('identity');
  const dependsOnSession = statements.some((sql) =>
    /\\|'(0000-|\d{4}-00|\d{4}-\d\d-00)| timestamp\b.* DEFAULT '/.test(sql),
  );
  if (!numbersRows && !dependsOnSession) return statements;
  return [
    `SET @rowkeeper_mode = @@sql_mode, @rowkeeper_zone = @@time_zone, ${READING}`,
    ...statements,
    'SET sql_mode = @rowkeeper_mode, time_zone = @rowkeeper_zone',
  ];
}
