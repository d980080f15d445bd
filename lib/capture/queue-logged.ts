// Queues what has been read from a log. A lane gets its rows in bulk, unless one of its tables needs them one by one.

import { memoized, once, unique } from '../general/collections.ts';
import { lastPositionIn } from '../model/changes/bulk.ts';
import type { Change, SourcedChange } from '../model/changes/change.ts';
import { hasRules } from '../model/definition/table-entry.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Task } from '../model/state/task.ts';
import type { LoggedChange, LoggedTable } from '../ports/change-log.ts';
import { tablesOfLogged, unbulked } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { notePartitionWrites } from '../store/partition-writes.ts';
import type { Origin } from './enqueue.ts';
import { bulkCommand, commandsFor, enqueue, ship } from './enqueue.ts';
import { bulksByTable } from './table-bulks.ts';
import type { FindTable } from './table-finder.ts';

export const lastPositionOf = ({ change, position }: LoggedChange) =>
  change.op === 'bulk' ? lastPositionIn(change) : position;

function sourced(find: FindTable, logged: LoggedChange[], queuedThrough: string): SourcedChange[] {
  const changes: SourcedChange[] = [];
  for (const { table, change, position } of logged.some(isBulk) ? unbulked(logged) : logged)
    for (const source of find(table)) changes.push({ source, change: change as Change, position });
  const start = changes.findIndex(({ position = '' }) => position > queuedThrough);
  return start === -1 ? [] : changes.slice(start);
}

const isBulk = ({ change }: LoggedChange) => change.op === 'bulk';

/** The tables that have rules, or anything but rows behind their first descriptions. */
function needingEach(task: Task, logged: LoggedChange[], idsOf: (table: LoggedTable) => string[]): Set<string> {
  const [needy, begun] = [new Set<string>(), new Set<string>()];
  for (const one of logged) {
    const { op } = one.change;
    for (const ids of tablesOfLogged(one).map(idsOf)) {
      for (const id of ids) {
        const isFit = op === 'bulk' || (op === 'schema' && !begun.has(id));
        if (!isFit || ids.length > 1 || hasRules(task.byId.get(id) as PlannedTable)) needy.add(id);
        begun.add(id);
      }
    }
  }
  return needy;
}

export async function queueLogged(
  services: Services,
  task: Task,
  all: LoggedChange[],
  { find: given, queuedThrough, ...origin }: Origin & { find: FindTable; queuedThrough: string },
): Promise<void> {
  const writes = all.flatMap(({ partitionWrite }) => partitionWrite ?? []);
  await notePartitionWrites(services, task, writes);
  const logged = writes.length > 0 ? all.filter(({ partitionWrite }) => !partitionWrite) : all;
  const find = memoized(given);
  const first = logged.find(isBulk);
  if (!first || first.position <= queuedThrough)
    return enqueue(services, task, sourced(find, logged, queuedThrough), origin);

  const idsOf = memoized((table: LoggedTable) => find(table).flatMap((source) => task.bySource.get(source)?.id ?? []));
  const needy = needingEach(task, logged, idsOf);
  const bulks = logged.flatMap(({ change }) => (change.op === 'bulk' ? [change] : []));
  const byTable = once(() => bulksByTable(bulks, (table) => idsOf(table).find((id) => !needy.has(id))));
  const each = once(() => sourced(find, logged, queuedThrough));
  // Descriptions are no part of a transaction, so they can go ahead.
  const ahead = once(() =>
    sourced(
      find,
      logged.filter((one) => !isBulk(one)),
      queuedThrough,
    ),
  );
  const tables = logged.flatMap(tablesOfLogged);
  await ship(services, task, {
    tables: unique(unique(tables).flatMap(idsOf)),
    isRepeatable: true,
    async batchesFor(_lane, _route, own) {
      const sources = new Set(own.map((id) => task.byId.get(id)?.source));
      const among = (changes: SourcedChange[]) => changes.filter(({ source }) => sources.has(source));
      if (own.some((id) => needy.has(id))) return commandsFor(services, task, among(each()), origin);
      const shares = [...byTable()].filter(([id]) => own.includes(id));
      return [
        ...(await commandsFor(services, task, among(ahead()), origin)),
        ...(shares.length > 0 ? [await bulkCommand(services, task, shares, origin)] : []),
      ];
    },
  });
}
