// The one place where a lane's state and its tables' records change.

import { getOrMake } from '../../general/collections.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { Delta, LaneDelta } from './deltas.ts';
import { about } from './deltas.ts';
import { hasBecomeSure } from './doubts.ts';
import type { LogLine } from './effects.ts';
import type { Lane, LaneState } from './lane.ts';
import type { Circumstances } from './table-deltas.ts';
import { consequencesOf } from './table-deltas.ts';
import { standstillsIn, waitingFor } from './waiting.ts';

export const HEAL_DELAYS_SECONDS = [5, 30, 300];

/** Batches that follow each other closely share their quiet retries. */
function withHeals(state: LaneState, tiers: number[], { lane, now }: Circumstances): LaneState {
  const effects = [...state.effects];
  const healsAt = HEAL_DELAYS_SECONDS.map((delaySeconds, tier) => {
    const pending = state.healsAt[tier] ?? 0;
    if (!tiers.includes(tier) || pending >= now + delaySeconds * 750) return pending;
    effects.push({ type: 'tell-lane', lane, command: { type: 'heal' }, delaySeconds });
    return now + delaySeconds * 1000;
  });
  return { ...state, healsAt, effects };
}

function nextState(state: LaneState, delta: LaneDelta, circumstances: Circumstances): LaneState {
  switch (delta.type) {
    case 'consumed':
      return { ...state, lastSequence: delta.sequence };
    case 'staged':
      return { ...state, stage: delta.stage };
    case 'intended':
      return { ...state, intent: delta.intent };
    case 'struck':
      return state.strikes === delta.strikes ? state : { ...state, strikes: delta.strikes };
    case 'heal-later':
      return withHeals(state, delta.tiers, circumstances);
    case 'effect':
      return { ...state, effects: [...state.effects, delta.effect] };
  }
}

/** Adds the deltas up in order, then lets each table look at its task and its threshold. What is unchanged keeps its identity. */
export function sumDeltas(lane: Lane, deltas: Delta[], now: number, newId: () => string) {
  const circumstances = { task: lane.task, lane: lane.id, now, newId };
  const tables = new Map(lane.tables.map((table) => [table.planned.id, table]));
  const log = new Map<PlannedTable, LogLine[]>();
  let { state } = lane;
  for (const delta of [...deltas, ...lane.tables.flatMap((table) => about(table, { type: 'look' }))]) {
    if (delta.table === undefined) {
      state = nextState(state, delta, circumstances);
      continue;
    }
    const table = tables.get(delta.table);
    // An intent can outlive a table that was removed from the task.
    if (!table) continue;
    const { fields, effects = [], log: lines = [] } = consequencesOf(table, delta, circumstances);
    if (fields) tables.set(delta.table, { ...table, record: { ...table.record, ...fields } });
    if (effects.length > 0) state = { ...state, effects: state.effects.concat(effects) };
    if (lines.length > 0) getOrMake(log, table.planned, () => []).push(...lines);
  }
  const summed = { ...lane, tables: [...tables.values()] };
  // Rows that only waited for a copy or for rows in doubt are written now, or else count as dirty.
  if (hasBecomeSure(lane, summed))
    state = { ...state, effects: [...state.effects, { type: 'tell-lane', lane: lane.id, command: { type: 'heal' } }] };
  const standstills = standstillsIn(summed);
  const shown = summed.tables.map((table) => {
    const names = waitingFor(summed, table, standstills);
    return names.join() === table.record.waitingFor.join()
      ? table
      : { ...table, record: { ...table.record, waitingFor: names } };
  });
  return { state, tables: shown, log };
}
