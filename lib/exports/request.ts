import { sum } from '../collections.ts';
import { MESSAGE_INLINE_BYTES, type Stowed, stow } from '../documents.ts';
import { identityOf, type TaskIdentity } from '../keys.ts';
import type { Services } from '../services.ts';
import type { DirtyFilter } from '../table/dirty-rows.ts';
import { beginOperation, type Operation } from '../task/operation.ts';
import type { Task } from '../task/record.ts';
import { type Selected, type Selection, select } from '../task/selection.ts';

export const EXPORT_FORMATS = ['csv', 'xlsx', 'ndjson'] as const;

export interface ExportRequest extends DirtyFilter {
  format: (typeof EXPORT_FORMATS)[number];
  tables: { id: string; upTo: number; rows: Selected['rows'] }[];
  estimate: number;
}

export interface ExportMessage {
  task: TaskIdentity;
  operation: string;
  request: Stowed;
}

export async function requestExport(
  services: Services,
  task: Task,
  body: Selection & Pick<ExportRequest, 'format'>,
  by: string,
): Promise<Operation> {
  const { format, cause, column } = body;
  const selected = await select(services, task, 'export', body);
  const matching = ({ record }: Selected) =>
    record.causes.filter((one) => (cause ?? one.cause) === one.cause && (column ?? one.column) === one.column);
  const request: ExportRequest = {
    format,
    cause,
    column,
    tables: selected.map(({ planned, record, rows }) => ({ id: planned.id, upTo: record.dirtySequence, rows })),
    estimate: sum(selected.map((table) => table.rows?.length ?? sum(matching(table).map(({ count }) => count)))),
  };
  return beginOperation(services, task, { action: 'export', by, partCount: 1 }, async (operation) => {
    const stowed = await stow(services, request, `queued/${task.incarnation}/${operation}`, MESSAGE_INLINE_BYTES);
    await services.queues.send('exports', {
      task: identityOf(task),
      operation,
      request: stowed,
    } satisfies ExportMessage);
  });
}
