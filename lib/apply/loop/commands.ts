// What a lane does with each message that is not a batch.

import { plural } from '../../general/text.ts';
import { measure } from '../../model/changes/change.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Effect } from '../../model/state/effects.ts';
import { newJob } from '../../model/state/jobs.ts';
import { isRetiring, tableIn } from '../../model/state/lane.ts';
import type { BatchCommand, LaneCommand, TableCommand } from '../../model/state/messages.ts';
import { refusalOf } from '../../model/state/offers.ts';
import type { Table } from '../../model/state/table.ts';
import { firstHeld } from '../../model/state/table.ts';
import { hasEndedPart } from '../../store/operations.ts';
import { answerSender } from '../../store/send-batches.ts';
import { countIn } from '../copy/lend-ranges.ts';
import { batchOf, readHeld, release } from '../lane/backlog.ts';
import type { LaneSession } from '../lane/session.ts';
import { settled } from '../lane/settling.ts';
import { healJobs } from '../record/healing.ts';
import { beginRepair } from '../repair/repair.ts';

const doneWith = (operation: string, table: string, count: number): Effect => ({
  type: 'part',
  operation,
  table,
  part: { status: 'done', total: count, done: count, ignored: count },
});

/** For a command whose table has left the task, so that its operation does not wait for ever. */
export const unanswered = (command: LaneCommand): Effect[] =>
  'operation' in command ? [doneWith(command.operation, command.table, 0)] : [];

async function skip(session: LaneSession, table: Table, operation: string, expected: string | null): Promise<Delta[]> {
  const { id } = table.planned;
  const [first, ...later] = await readHeld(session, table, 2);
  const isOffered =
    !refusalOf(session.task, table, 'skip') && firstHeld(table.record) === expected && !session.state.intent;
  if (!first || !isOffered) return effected(doneWith(operation, id, 0));
  const rest = (await batchOf(session, first)).changes.slice(first.done);
  // A truncate or a notice fails by itself. Rows fail as a file, or as a batch that kills the writer.
  const barrier = rest.findIndex(({ op }) => op === 'truncate' || op === 'schema');
  const changes = barrier === -1 ? rest : rest.slice(0, Math.max(1, barrier));
  const { length, count, watermark } = measure(changes);
  return [
    ...(await release(session, table, [first, ...later], { [id]: { length, count } })),
    ...about(
      table,
      { type: 'count', counts: { read: count, ignored: count } },
      { type: 'passed', watermark: watermark ?? '' },
      { type: 'start' },
    ),
    ...about(table, logged('WARN', `Skipped ${plural(count, 'held change')}`)),
    ...effected(doneWith(operation, id, count)),
  ];
}

async function deltasForTable(session: LaneSession, table: Table, command: TableCommand): Promise<Delta[]> {
  switch (command.type) {
    case 'start':
    case 'pause':
    case 'due':
      return about(table, command);
    case 'note':
      return about(table, ...command.deltas);
    case 'range-copied':
      return countIn(session, table, command);
    case 'settled':
      return settled(session, table, command.reading);
    case 'repair':
      return beginRepair(session, command);
    case 'verified': {
      const { operation, deltas } = command;
      const ended = about(table, { type: 'watch-ended', operation }, ...deltas);
      return [...ended, ...effected(doneWith(operation, table.planned.id, 0))];
    }
    case 'skip':
      return skip(session, table, command.operation, command.held);
    case 'ignore':
    case 'retry': {
      const { type: kind, operation, upTo, request } = command;
      const hasEnded = await hasEndedPart(session.services, session.task, operation, table.planned.id);
      if (hasEnded || table.record.jobs.some((job) => job.operation === operation)) return [];
      return about(table, { type: 'job-added', job: newJob({ kind, operation, upTo, request }) }, { type: 'handle' });
    }
  }
}

export async function deltasForCommand(
  session: LaneSession,
  command: Exclude<LaneCommand, BatchCommand>,
): Promise<Delta[]> {
  if (command.type === 'wake') return [];
  if (command.type === 'heal') return healJobs(session, command.unique);
  if (command.type === 'hand-over') {
    if (command.arrival) await answerSender(session.services, session.task, 'arrived', command.arrival);
    return isRetiring(session) ? [{ type: 'staged', stage: 'closing' }] : [];
  }
  const table = tableIn(session, command.table);
  return table ? deltasForTable(session, table, command) : effected(...unanswered(command));
}
