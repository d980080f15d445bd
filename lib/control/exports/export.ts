import { PassThrough } from 'node:stream';
import { chunks } from '../../general/collections.ts';
import { describeBug, ServiceFailure } from '../../model/failures.ts';
import type { OperationPart } from '../../model/state/operation.ts';
import { dirtyPartition } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { readDirtyRow } from '../../store/dirty-list.ts';
import { type DirtyItem, type DirtyRow, getDirtyItems, passes, scanDirty } from '../../store/dirty-rows.ts';
import { unstow } from '../../store/documents.ts';
import { loadOperation, reportPart, summarise } from '../../store/operations.ts';
import { waitsIn } from '../../store/root-rows.ts';
import { loadTable } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { withoutUnshaped } from '../handling/unshaped-input.ts';
import type { ExportMessage, ExportRequest } from './request.ts';
import { csv, ndjson } from './text-formats.ts';

const REPORT_EVERY = 5000;

async function* selectedRows(services: Services, task: Task, request: ExportRequest): AsyncGenerator<DirtyRow> {
  const { ofRow } = await waitsIn(services, task);
  for (const { id, upTo, rows } of request.tables) {
    const planned = task.byId.get(id);
    if (!planned) continue;
    const table = await loadTable(services, task, planned);
    async function* chosen(): AsyncGenerator<DirtyItem[]> {
      for (const some of chunks(rows ?? [], 100)) {
        const wanted = new Set(some.map(([, sequence]) => sequence));
        const items = await getDirtyItems(
          services,
          task,
          table.record,
          some.map(([sk]) => sk),
        );
        yield items.filter((item) => wanted.has(item.sequence) && passes(item, request));
      }
    }
    for await (const page of rows
      ? chosen()
      : scanDirty(services, dirtyPartition(task, table.record), { ...request, upTo })) {
      for (const item of page) {
        const row = await readDirtyRow(services, table, item);
        // Also for an admin, since whoever can read the operation can download its file.
        if (row) yield { ...withoutUnshaped(task, row), ...ofRow(row.id) };
      }
    }
  }
}

/** Streams the rows to a file in the bucket, a page at a time. */
export async function runExport(services: Services, message: ExportMessage): Promise<void> {
  const task = await loadTask(services, message.task);
  const operation = task && (await loadOperation(services, task, message.operation));
  if (!task || !operation || summarise(operation).isOver) return;
  const request = await unstow<ExportRequest>(services, message.request);
  const report = (part: OperationPart) => reportPart(services, task, message.operation, 'file', part);
  let done = 0;
  let passesLeft = request.format === 'ndjson' ? 1 : 2;
  async function* rows(): AsyncGenerator<DirtyRow> {
    const isLastPass = --passesLeft === 0;
    await report({ status: 'running', done, total: request.estimate });
    for await (const row of selectedRows(services, task as Task, request)) {
      yield row;
      if (isLastPass && ++done % REPORT_EVERY === 0)
        await report({ status: 'running', done, total: Math.max(done, request.estimate) });
    }
  }

  const format = request.format === 'xlsx' ? (await import('./xlsx.ts')).xlsx : { csv, ndjson }[request.format];
  const fileName = `${task.id}-dirty-rows.${request.format}`;
  const blob = `exports/${task.incarnation}/${message.operation}/${fileName}`;
  const file = new PassThrough();
  try {
    await Promise.all([
      services.blobs.upload(blob, file, { contentType: format.contentType, fileName }),
      format.write(rows, file),
    ]);
    await report({ status: 'done', done, total: done, blob });
  } catch (error) {
    file.destroy();
    if (error instanceof ServiceFailure) throw error;
    await report({ status: 'failed', done, total: request.estimate, error: describeBug(error) });
  }
}
