// A missing privilege or table is normally the target's fault, but a trigger or a policy can raise it for one row.

import { TargetFailure } from '../../model/failures.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { EncodedWrite } from './writes.ts';

/** The servers' own sentences, which name objects. A trigger's own could quote a row. */
const NAMES_OBJECTS =
  /^permission denied|command denied|^Unknown column|row-level security|has no field|(not|n't) exist$/;

/** The server could not find what one of the row's own values names, as a `regclass` does. */
const isAboutValue = ({ values }: EncodedWrite, message: string) =>
  values.some((value) => value && message.endsWith(` "${value}" does not exist`));

/**
 * Lets a rejection whose code speaks of the table's setup stand only if another row went through the same kind of
 * write. Otherwise nothing shows that the row is at fault, and the failure is the target's.
 */
export function demandWitness(
  writes: EncodedWrite[],
  rejections: Map<number, Rejection>,
  isAboutSetup: (code: string) => boolean,
): void {
  if (rejections.size === 0) return;
  const removes = ({ op }: EncodedWrite) => op === 'delete' || op === 'mark';
  const witnessed = new Set(writes.filter(({ index }) => !rejections.has(index)).map(removes));
  for (const write of writes) {
    const { code, message = '' } = rejections.get(write.index) ?? {};
    if (!code || !isAboutSetup(code) || witnessed.has(removes(write)) || isAboutValue(write, message)) continue;
    const quotesRow = write.values.some(
      (value) => value && value.length > 3 && message.includes(value.replace(/^'|'$/g, '')),
    );
    const told = NAMES_OBJECTS.test(message) && !quotesRow ? message : 'every row was refused';
    throw new TargetFailure('unavailable', `Target: ${told} (${code})`);
  }
}
