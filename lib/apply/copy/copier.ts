// One turn of a copier: it writes the pages of a range that the lane has lent it, and reports how far it came.
// It stores nothing and judges nothing. At any trouble it hands the page back, and the lane meets the same itself.

import { classify } from '../../model/failures.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import type { RangeMessage } from '../../model/state/messages.ts';
import type { RangeAdvance } from '../../model/state/ranges.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { mayWrite } from '../../model/state/waiting.ts';
import type { Services } from '../../ports/services.ts';
import type { Source } from '../../ports/source.ts';
import { targetOf } from '../../store/credentials.ts';
import { addToHistory } from '../../store/history.ts';
import { sendToTable } from '../../store/send.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { loadStructure } from '../../store/structures.ts';
import { loadTable } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { mapperFor } from '../lane/open-tables.ts';
import { slotLock } from '../lane/target.ts';
import { mayLend, suitsCopiers } from './lendable.ts';
import { type WholePages, writeWholePages } from './whole-pages.ts';

/** After this long it reports, so a crash loses little, and the task's other tables get their turn at the slot. */
const TURN_MS = 10_000;
/** A range that keeps coming back may be what kills its copier. The lane has a guard against that. */
const MOST_RECEIVES = 3;

interface Standing {
  task: Task;
  table: Table;
  /** Missing once the range is no longer lent under this loan. */
  cursor?: string | null;
}

async function standingOf(services: Services, message: RangeMessage): Promise<Standing | undefined> {
  const task = await loadTask(services, message.task);
  const planned = task?.byId.get(message.table);
  if (!task || !planned) return undefined;
  const table = await loadTable(services, task, planned);
  const range = syncProgress(task, table).ranges.find(({ loan }) => loan?.id === message.loan.id);
  return { task, table, cursor: range?.cursor };
}

const mayGoOn = ({ task, table, cursor }: Standing) =>
  cursor !== undefined && mayWrite(task, table) && mayLend(task, table);

/** Answers false if the table is no longer one for copiers. */
async function copyPages(services: Services, message: RangeMessage, { task, table }: Standing, advance: RangeAdvance) {
  const { planned } = table;
  const endsAt = services.clock.now() + TURN_MS;
  const target = await targetOf(services, task);
  if (target.kind !== 'database') return false;
  const described = (await target.openAll([planned.target])).get(planned.target);
  if (!described) return false;
  const known = await loadStructure(services, task, planned.id);
  const mapper = mapperFor(described, task, table, known, services.clock.now());
  if (!suitsCopiers(task, target, mapper)) return false;
  const asReplica = Boolean(relationsOf(task, planned.id).asReplica);
  const fence = { names: [slotLock(task, planned.id, message.loan.slot)] };

  // A transaction a page, since the lane waits for every slot's lock before it writes one of its own.
  const write: WholePages['write'] = async (add) => {
    const transaction = await target.begin({ asReplica, fence });
    try {
      if (!(await add(transaction))) return false;
      // Under the slot's lock, which the lane takes before it empties the table or ends its copy. So a copier that
      // stands still from here on commits before either, and one that stood still before learns of it now.
      const present = await standingOf(services, message);
      if (!present || !mayGoOn(present) || present.task.planId !== task.planId) return undefined;
      await transaction.commit();
      return true;
    } finally {
      await transaction.rollback();
    }
  };
  const source = (await shapedSource(services, task)) as Source;
  const goesOn = () => services.clock.now() < endsAt;
  await writeWholePages({ source, mapper, newId: services.newId, mostPages: 1, goesOn, write }, advance);
  return true;
}

/** It fails only if AWS does. */
export async function copyRange(services: Services, message: RangeMessage, receiveCount: number): Promise<void> {
  const standing = await standingOf(services, message);
  if (standing?.cursor === undefined) return;
  const { task, cursor } = standing;
  const advance: RangeAdvance = { from: cursor, count: 0 };
  const copy = () =>
    copyPages(services, message, standing, advance).catch((error) => {
      services.log.write('WARN', `A range goes back to its lane. ${classify(error).message}`, { task: task.id });
      return false;
    });
  if (receiveCount > MOST_RECEIVES || (mayGoOn(standing) && !(await copy()))) advance.isRefused = true;
  await sendToTable(services, task, message.table, { type: 'range-copied', loan: message.loan.id, advance });
  if (advance.count > 0) await addToHistory(services, task, { written: advance.count, dirty: 0 });
}
