import { sum } from '../../general/collections.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Selection } from '../../model/state/selection.ts';
import { selectionIn } from '../../model/state/selection.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { passes } from '../../store/dirty-rows.ts';
import { MESSAGE_INLINE_BYTES, stow } from '../../store/documents.ts';
import { beginOperation } from '../../store/operations.ts';
import { type Selected, select } from '../handling/selection.ts';

export const EXPORT_FORMATS = ['csv', 'xlsx', 'ndjson'] as const;

export interface ExportRequest extends Pick<Selection, 'cause' | 'column'> {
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
  const matching = ({ record }: Selected) => record.causes.filter((counted) => passes(counted, body));
  const request: ExportRequest = {
    format,
    cause,
    column,
    tables: selected.map(({ planned, upTo, rows }) => ({ id: planned.id, upTo, rows })),
    estimate: sum(selected.map((table) => table.rows?.length ?? sum(matching(table).map(({ count }) => count)))),
  };
  return beginOperation(
    services,
    task,
    { action: 'export', by, selection: selectionIn(body), partCount: 1 },
    async (operation) => {
      const stowed = await stow(services, request, `queued/${task.incarnation}/${operation}`, MESSAGE_INLINE_BYTES);
      await services.queues.send('exports', {
        task: identityOf(task),
        operation,
        request: stowed,
      } satisfies ExportMessage);
    },
  );
}
