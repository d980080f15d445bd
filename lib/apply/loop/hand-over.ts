// When foreign keys come or go, tables get new lanes. The old lane holds what is still queued for it, and then lets its
// tables go; the new one begins when all of its tables have come, and merges what they hold.

import { unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { Overtaken } from '../../model/failures.ts';
import { laneOf, relationsOf } from '../../model/relations/relations.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Services } from '../../ports/services.ts';
import { runEffects } from '../../store/effects.ts';
import type { StoredLane } from '../../store/lanes.ts';
import { loadLane, saveLane } from '../../store/lanes.ts';
import { sendWrite } from '../../store/send.ts';
import { answerSender } from '../../store/send-batches.ts';
import { moveTables } from '../../store/tables.ts';
import { unanswered } from './commands.ts';
import type { Commands } from './messages.ts';
import { pendingAmong, refuse } from './messages.ts';

const ARRIVAL_WAIT_MS = 3000;
const ARRIVAL_POLL_MS = 50;

const stopsOf = ({ task }: Lane, { planned }: Table) => relationsOf(task, planned.id).lanes;

export const awaitsTables = (lane: Lane) =>
  lane.tables.some((table) => stopsOf(lane, table).indexOf(table.record.lane) < stopsOf(lane, table).indexOf(lane.id));

/** Answers the lane once all its tables have come. Its messages wait in the queue until then, since it may hold nothing yet. */
export async function whenComplete(services: Services, { task, id }: Lane): Promise<StoredLane> {
  for (let waited = 0; waited < ARRIVAL_WAIT_MS; waited += ARRIVAL_POLL_MS) {
    await services.clock.sleep(ARRIVAL_POLL_MS);
    const lane = await loadLane(services, task, id);
    if (!awaitsTables(lane)) return lane;
  }
  throw new Overtaken();
}

/** Each table goes to the lane after this one, whose messages are older than those of any lane after that. */
async function letTablesGo(services: Services, lane: Lane): Promise<void> {
  const nextOf = (table: Table) => stopsOf(lane, table)[stopsOf(lane, table).indexOf(lane.id) + 1] as string;
  await moveTables(services, lane, nextOf);
  await mapAll(unique(lane.tables.map(nextOf)), (next) =>
    sendWrite(services, { task: lane.task, lane: next, command: { type: 'wake' } }),
  );
}

async function passOn(
  services: Services,
  closed: Lane,
  { message: command, sequence }: Commands[number],
): Promise<unknown> {
  const { task, id } = closed;
  const send = (lane: string) => sendWrite(services, { task, lane, command }, `${id}-${sequence}-${lane}`);
  if (command.type === 'wake') return;
  if (command.type === 'batch') return refuse(services, closed, command);
  if (command.type === 'hand-over') return command.arrival && answerSender(services, task, 'arrived', command.arrival);
  // By now the plan may have forgotten which tables were in this lane.
  if (command.type === 'heal') return mapAll(unique(task.tables.map((table) => laneOf(task, table.id))), send);
  return task.byId.has(command.table)
    ? send(laneOf(task, command.table))
    : runEffects(services, task, unanswered(command));
}

/** The save that closed the lane may have had effects, and its writer died. The tables' next lanes would not send them. */
async function withEffectsSent(services: Services, lane: StoredLane): Promise<StoredLane> {
  const { state, tables } = lane;
  if (state.effects.length === 0 || !tables.some(({ record }) => record.lane === lane.id)) return lane;
  await runEffects(services, lane.task, state.effects);
  return saveLane(services, lane, { state: { ...state, effects: [] }, tables });
}

/** For a lane that is closed. A command that still comes for it, such as a timer, goes on to its tables' present lanes. */
export async function standAside(services: Services, lane: StoredLane, deliveries: Commands): Promise<void> {
  await letTablesGo(services, await withEffectsSent(services, lane));
  for (const delivery of pendingAmong(lane, deliveries)) await passOn(services, lane, delivery);
}
