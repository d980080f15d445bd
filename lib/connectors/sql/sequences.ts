// What PostgreSQL and MariaDB spell alike about sequences.

import type { SequenceStatements } from '../../model/counters/counter.ts';

/** Readers and writers queue behind a statement that waits to alter a table or a sequence. */
export const LOCK_WAIT_SECONDS = 3;
/** MariaDB keeps the outermost 64-bit numbers for itself, so a bound out there is left to the engine. */
const FARTHEST = 2n ** 63n - 2n;

export const stillInUse = (what: string) =>
  `An open transaction at the target is using ${what}. End it, and run the cut-over again.`;

/** `widening` is the clause that lets a sequence count in 64 bits. */
export const sequenceStatements = (quote: (name: string) => string, widening = ''): SequenceStatements => ({
  create: ({ schema, name }, { step, min, max, start, cycles }) =>
    [
      `CREATE SEQUENCE ${quote(schema)}.${quote(name)} INCREMENT BY ${step}`,
      min > -FARTHEST ? `MINVALUE ${min}` : step > 0n && `MINVALUE ${-FARTHEST}`,
      max < FARTHEST ? `MAXVALUE ${max}` : step < 0n && `MAXVALUE ${FARTHEST}`,
      start !== undefined && start > -FARTHEST && start < FARTHEST && `START WITH ${start}`,
      cycles && 'CYCLE',
    ]
      .filter(Boolean)
      .join(' '),
  limit(sql, { step }, end) {
    const bound = step < 0n ? 'MINVALUE' : 'MAXVALUE';
    return `ALTER SEQUENCE ${sql} ${end === undefined ? `${widening}NO ${bound}` : `${bound} ${end}`}`;
  },
});
