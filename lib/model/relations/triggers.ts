// Decides whether a lane's triggers fire at the target.

import { listed } from '../../general/text.ts';
import type { Trigger } from '../schema/foreign-keys.ts';

export interface LaneTrigger extends Trigger {
  table: string;
  /** The source table has it too, and its effects arrive as changes. */
  isShared: boolean;
}

type Decision = { kind: 'fire' | 'skip' } | { kind: 'refuse'; problem: string };

/** Two databases may each have an `audit` trigger that does something else. */
export const isSameTrigger = (one: Trigger, other: Trigger) =>
  one.name === other.name && (!one.function || !other.function || one.function === other.function);

export const namedTriggers = (triggers: LaneTrigger[]) =>
  listed(
    triggers.map(({ table, name }) => `${table}.${name}`),
    5,
  );

/** `cannotSkip` says what keeps the target's user from skipping triggers, if anything does. */
export function decideTriggers(
  triggers: LaneTrigger[],
  asked: 'skip' | 'fire' | undefined,
  cannotSkip: string | undefined,
): Decision {
  const unwanted = triggers.filter(({ isShared }) => asked === 'skip' || (isShared && asked !== 'fire'));
  if (unwanted.length === 0) return { kind: 'fire' };
  const refuse = (problem: string): Decision => ({ kind: 'refuse', problem });
  const own = triggers.filter((trigger) => !unwanted.includes(trigger));
  const why =
    asked === 'skip'
      ? `The triggers ${namedTriggers(unwanted)} are to be skipped.`
      : `The source has the triggers ${namedTriggers(unwanted)} too, so they would have their effect twice.`;
  const otherwise = 'drop them, or in PostgreSQL disable them at the target, or set target.triggers to "fire".';
  if (cannotSkip) return refuse(`${why} ${cannotSkip} Otherwise ${otherwise}`);
  const always = unwanted.filter(({ fires }) => fires === 'always');
  if (always.length > 0)
    return refuse(
      `${why} ${namedTriggers(always)} cannot be skipped while ENABLE ALWAYS is set. Use ENABLE TRIGGER, ${otherwise}`,
    );
  const skippedToo = own.filter(({ fires }) => fires === 'origin');
  if (skippedToo.length === 0) return { kind: 'skip' };
  return refuse(
    `${why} Skipping them would also skip ${namedTriggers(skippedToo)}, which only the target has. Set target.triggers to "skip" or "fire" for all, drop one kind, or keep the target's own with ALTER TABLE ... ENABLE ALWAYS TRIGGER.`,
  );
}
