// Decides whether a lane is written as a replica writes, or in order with the target's keys on.

import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import type { Definition } from '../definition/definition.ts';
import { hasDatabaseSource } from '../definition/feed.ts';
import type { ForeignKey, Trigger } from '../schema/foreign-keys.ts';
import { hasAction } from '../schema/foreign-keys.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { Catalogues } from './relate.ts';
import type { LaneTrigger } from './triggers.ts';
import { decideTriggers, isSameTrigger, namedTriggers } from './triggers.ts';

export interface Way {
  asReplica: boolean;
  /** What keeps the lane from being written at all. */
  triggerProblem?: string;
  /** Keys that must be switched off and cannot be, with the triggers that would be skipped along with them. */
  stuck?: { keys: ForeignKey[]; triggers: LaneTrigger[] };
}

function closesCycle({ child, parent }: ForeignKey, target: Catalogues['target']): boolean {
  const above = new Set([parent]);
  for (const name of above)
    for (const key of target.get(name)?.foreignKeys ?? []) if (key.child === name) above.add(key.parent);
  return above.has(child);
}

export function triggersOf(
  members: PlannedTable[],
  { source, target }: Pick<Catalogues, 'source' | 'target'>,
): LaneTrigger[] {
  return members.flatMap((table) => {
    const atSource = source.get(table.source)?.triggers?.filter(({ fires }) => fires !== 'replica') ?? [];
    // Whoever enables one for replicas alone means it to fire just then.
    const own = target.get(table.target)?.triggers.filter(({ fires }) => fires !== 'replica') ?? [];
    const isShared = (trigger: Trigger) => atSource.some((other) => isSameTrigger(trigger, other));
    return own.map((trigger) => ({ ...trigger, table: table.target, isShared: isShared(trigger) }));
  });
}

export function wayOf(definition: Definition, members: PlannedTable[], catalogues: Catalogues): Way {
  const { target, cannotSkipTriggers, cannotUncheck, checksAreTriggers } = catalogues;
  const triggers = triggersOf(members, catalogues);
  const asked = 'triggers' in definition.target ? definition.target.triggers : undefined;
  const decision = decideTriggers(triggers, asked, cannotSkipTriggers);
  if (decision.kind === 'refuse') return { asReplica: false, triggerProblem: decision.problem };
  if (decision.kind === 'skip') return { asReplica: true };
  const keys = members.flatMap((table) => target.get(table.target)?.foreignKeys ?? []);
  if (keys.length === 0 || !hasDatabaseSource(definition)) return { asReplica: false };
  const skipped = checksAreTriggers ? triggers.filter(({ fires }) => fires === 'origin') : [];
  if (!cannotUncheck && skipped.length === 0) return { asReplica: true };
  // A live action would change rows a second time, and no order of a copy's pages satisfies a cycle.
  const needy = keys.filter((key) => hasAction(key) || closesCycle(key, target));
  return { asReplica: false, ...(needy.length > 0 && { stuck: { keys: needy, triggers: skipped } }) };
}

/** One problem for all lanes, with both ways out. */
export function stuckKeysProblem(stuck: NonNullable<Way['stuck']>[], { cannotUncheck }: Catalogues): string {
  const keys = stuck.flatMap(({ keys }) => keys);
  const triggers = stuck.flatMap(({ triggers }) => triggers);
  const names = listed(unique(keys.map(({ child, name }) => `${child}.${name}`)), 5);
  const skipping = `That would skip the triggers ${namedTriggers(triggers)} too. Keep each firing with ALTER TABLE ... ENABLE ALWAYS TRIGGER, or set target.triggers to "skip".`;
  return [
    `The target's foreign keys ${names} have an action or form a cycle, so they must be switched off while Rowkeeper writes.`,
    ...(cannotUncheck ? [cannotUncheck] : []),
    ...(triggers.length > 0 ? [skipping] : []),
    `Or drop those keys until the cut-over: ${unique(keys.map(({ dropSql }) => dropSql)).join(' ')}`,
  ].join(' ');
}
