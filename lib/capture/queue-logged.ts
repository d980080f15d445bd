// Queues what has been read from a log: as it is where all is one table's bulk insert, and otherwise change by change.

import { getOrMake } from '../general/collections.ts';
import { insertsOf, positionIn } from '../model/changes/bulk.ts';
import type { SourcedChange } from '../model/changes/change.ts';
import { hasRules } from '../model/definition/table-entry.ts';
import type { PartitionWrite } from '../model/schema/catalogue.ts';
import type { Task } from '../model/state/task.ts';
import { formatCopy } from '../model/values/copy-text.ts';
import type { LoggedChange, LoggedTable } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import type { BulkBatch } from '../store/bulk-batches.ts';
import { notePartitionWrites } from '../store/partition-writes.ts';
import { enqueue, enqueueBulk, type Origin } from './enqueue.ts';
import type { FindTable } from './table-finder.ts';

export const lastPositionOf = ({ change, position }: LoggedChange) =>
  change.op === 'bulk' ? positionIn(position, change.count - 1) : position;

function sourced(find: FindTable, logged: LoggedChange[], queuedThrough: string): SourcedChange[] {
  const found = new Map<LoggedTable, string[]>();
  const changes: SourcedChange[] = [];
  for (const { table, change, position } of logged) {
    for (const source of found.get(table) ?? getOrMake(found, table, () => find(table))) {
      if (change.op !== 'bulk') changes.push({ source, change, position });
      else
        for (const [row, insert] of insertsOf(change).entries())
          changes.push({ source, change: insert, position: positionIn(position, row) });
    }
  }
  const start = changes.findIndex(({ position = '' }) => position > queuedThrough);
  return start === -1 ? [] : changes.slice(start);
}

/** Undefined unless there is a bulk insert, and all else are inserts that could have been in it. */
function asBulk(logged: LoggedChange[]): BulkBatch | undefined {
  const model = logged.find(({ change }) => change.op === 'bulk')?.change;
  if (model?.op !== 'bulk') return undefined;
  const { layout } = model;
  const inserts: BulkBatch = [];
  for (const { change, position } of logged) {
    if (change.op === 'bulk' && change.layout === layout) inserts.push({ ...change, position });
    else if (change.op === 'insert' && change.shape === layout.shape) {
      const { values, transaction } = change;
      inserts.push({ op: 'bulk', layout, count: 1, lines: formatCopy([values]), transaction, position });
    } else return undefined;
  }
  return inserts;
}

export async function queueLogged(
  services: Services,
  task: Task,
  all: LoggedChange[],
  { find, queuedThrough, ...origin }: Origin & { find: FindTable; queuedThrough: string },
): Promise<void> {
  const writes = all
    .filter(({ partitionWrite }) => partitionWrite)
    .map(({ partitionWrite }) => partitionWrite as PartitionWrite);
  await notePartitionWrites(services, task, writes);
  const logged = writes.length > 0 ? all.filter(({ partitionWrite }) => !partitionWrite) : all;
  const start = logged.findIndex(({ change }) => change.op !== 'schema');
  const first = logged[start];
  const [source = '', ...others] = first ? find(first.table) : [];
  const table = task.bySource.get(source);
  const mayPassUnread = first && table && others.length === 0 && !hasRules(table) && first.position > queuedThrough;
  const bulk = mayPassUnread && asBulk(logged.slice(start));
  // The descriptions that a bulk insert begins with are no part of its transaction, so they can go ahead.
  await enqueue(services, task, sourced(find, bulk ? logged.slice(0, start) : logged, queuedThrough), origin);
  if (bulk) await enqueueBulk(services, task, table.id, bulk, origin);
}
