// What an operator asks for. Each is checked here, recorded as an operation, and carried out by the tables' writers.

import { listed } from '../../general/text.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Selection } from '../../model/state/selection.ts';
import { selectionIn } from '../../model/state/selection.ts';
import type { Table } from '../../model/state/table.ts';
import { firstHeld } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { Services } from '../../ports/services.ts';
import { changeOf, getDirtyItems, parseDirtyId, viewDirtyRow } from '../../store/dirty-rows.ts';
import { MESSAGE_INLINE_BYTES, stow } from '../../store/documents.ts';
import { writeLog } from '../../store/log.ts';
import { beginOperation } from '../../store/operations.ts';
import { sendToTable, sendWrite } from '../../store/send.ts';
import type { TableRequest } from '../tasks/commands.ts';
import { offeringTables, type Selected, select } from './selection.ts';

type Values = Record<string, Value>;

export interface HandleRequest extends Selection {
  set?: Values;
  fromSource?: boolean;
  corrections?: { id: string; row: Values }[];
  confirm?: boolean;
}

const keyChange = (column: string) =>
  new Problem(
    400,
    `A correction cannot change the key column "${column}". Ignore the row, and send a change with the right key.`,
  );

async function checkRows(
  services: Services,
  task: Task,
  table: Selected,
  corrections: Record<number, Values> | undefined,
): Promise<void> {
  const wanted = new Set(table.rows?.map(([, sequence]) => sequence));
  const stored = await getDirtyItems(services, task, table.record, table.rows?.map(([sk]) => sk) ?? []);
  const items = stored.filter(({ sequence }) => wanted.has(sequence));
  if (items.length > 0 && items.every(({ cause }) => cause === 'malformed')) {
    throw new Problem(409, 'Malformed rows cannot be retried. Export or ignore them, and send the changes again.');
  }
  // The writer checks the large rows, which would take too long to fetch here.
  for (const item of corrections ? items.filter(({ body }) => 'text' in body) : []) {
    const cells = Object.entries(corrections?.[item.sequence] ?? {}).map(([name, value]) => ({ name, value }));
    for (const [name, value] of Object.entries(
      viewDirtyRow(table, item, await changeOf(services, item, table.planned)).key ?? {},
    )) {
      const cell = matchColumn(cells, name);
      if (cell && cell.value !== value) throw keyChange(name);
    }
  }
}

function demandSourceRows({ id, definition: { source } }: Task, tables: Table[]): void {
  if (!isDatabase(source))
    throw new Problem(
      409,
      `The task ${id} has a ${source.type} source, which keeps no rows to read. Retry without "fromSource".`,
    );
  const bags = tables.filter(({ planned }) => isBag(planned)).map(({ planned }) => planned.source);
  if (bags.length > 0)
    throw new Problem(
      409,
      `${listed(bags)} has no key to find a row at the source by. Ignore its dirty rows, and then repair it.`,
    );
}

export async function requestHandling(
  services: Services,
  task: Task,
  action: 'ignore' | 'retry',
  request: HandleRequest,
  by: string,
): Promise<Operation> {
  const { set, fromSource, corrections, cause, column } = request;
  const selection = corrections ? { ids: corrections.map(({ id }) => id) } : selectionIn(request);
  const tables = await select(services, task, action, selection);
  if (fromSource) demandSourceRows(task, tables);
  const keyColumns = tables.flatMap(({ record }) => record.keyColumns.map((name) => ({ name })));
  const setKey = Object.keys(set ?? {}).find((name) => keyColumns.some((key) => matchColumn([key], name)));
  if (setKey) throw keyChange(setKey);
  if (set && !request.confirm && request.ids?.length !== 1) {
    throw new Problem(
      409,
      '"set" gives every selected row the same values, in place of its own. Send "confirm": true to go ahead.',
      { needsConfirm: true },
    );
  }

  const corrected = new Map(tables.map(({ planned }): [string, Record<number, Values>] => [planned.id, {}]));
  for (const { id, row } of corrections ?? []) {
    const { table = '', sequence = 0 } = parseDirtyId(id) ?? {};
    Object.assign(corrected.get(table) ?? {}, { [sequence]: row });
  }
  const requests: TableRequest[] = [];
  for (const table of tables) {
    const own = corrections && corrected.get(table.planned.id);
    if (action === 'retry') await checkRows(services, task, table, own);
    requests.push({
      table: table.planned.id,
      upTo: table.upTo,
      request: { rows: table.rows, cause, column: column as string, set, fromSource, corrections: own },
    });
  }
  return beginOperation(services, task, { action, by, selection, partCount: tables.length }, async (operation) => {
    const stowed = await stow(services, requests, `queued/${task.incarnation}/${operation}`, MESSAGE_INLINE_BYTES);
    await writeLog(services, task, [{ level: 'INFO', message: `${by} asked for ${action} (operation ${operation})` }]);
    await sendWrite(services, { task, command: { type: 'handle', action, operation, requests: stowed } });
  });
}

export async function requestSkip(
  services: Services,
  task: Task,
  source: string,
  confirm: boolean,
  by: string,
): Promise<Operation> {
  const [{ planned, record }] = (await offeringTables(services, task, 'skip', [source])) as [Table];
  if (!confirm) {
    throw new Problem(
      409,
      `Skipping gives up the first held change or file of ${source} for good. Send "confirm": true to go ahead.`,
      { needsConfirm: true },
    );
  }
  return beginOperation(
    services,
    task,
    { action: 'skip', by, selection: { tables: [source] }, partCount: 1 },
    async (operation) => {
      await sendToTable(services, task, planned.id, { type: 'note', deltas: [{ type: 'unverified' }] });
      await sendToTable(services, task, planned.id, { type: 'skip', operation, held: firstHeld(record) });
    },
  );
}
