import { digest } from '../../general/text.ts';
import type { AlertCause } from '../../model/definition/alert-event.ts';
import type { ColumnChange } from '../../model/schema/structure.ts';
import type { Table } from '../../model/state/table.ts';
import { identityOfTable } from '../../model/state/table.ts';
import { runEffects } from '../../store/effects.ts';
import { writeLog } from '../../store/log.ts';

import type { LaneSession } from '../lane/session.ts';

export type ChangeCause = Extract<AlertCause, { type: 'schema' }>;

export const columnOf = (change: ColumnChange) =>
  'column' in change ? change.column.name : change.kind === 'drop' ? change.name : change.to;

/** Safe to repeat: the alert's id comes from `occasion`, which differs once the change has been stored. */
export async function tellOfChange(
  session: LaneSession,
  changed: Table,
  occasion: number | string,
  { change, result }: Omit<ChangeCause, 'type'>,
): Promise<void> {
  const { services, task, now: at } = session;
  const table = identityOfTable(changed);
  const id = digest(`${table.id} ${occasion} ${JSON.stringify(change)}`).slice(0, 16);
  await runEffects(services, task, [
    { type: 'alert', event: { id, kind: 'schema-changed', at, table, cause: { type: 'schema', change, result } } },
  ]);
  const subject =
    'column' in change || change.kind === 'drop' || change.kind === 'rename' ? ` "${columnOf(change)}"` : '';
  const message = `The source changed: ${change.kind}${subject} (${result})`;
  await writeLog(services, task, [{ level: 'WARN', message }], table.source);
}
