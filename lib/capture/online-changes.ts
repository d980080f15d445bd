// An online schema tool alters a copy of a table, and swaps it in hours later or never. What it did to the copy is
// kept until the swap, and then told as the table's own, so that masks and the writer follow it as any ALTER.

import type { SourcedChange } from '../model/changes/change.ts';
import { hasDatabaseSource } from '../model/definition/feed.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import { isSetAside } from '../model/schema/working-tables.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { type Copy, loadCopy, storeCopy } from '../store/online-copies.ts';

const UNSEEN: SchemaNotice = { kind: 'refresh', reason: 'An online schema change may have given rows new values' };
const MAKES_WAY = 'The source table made way for the copy of an online schema change.';

function afterEvent(old: Copy | undefined, { copy: name, event }: Extract<SchemaNotice, { kind: 'copy' }>) {
  if (event === 'create') return { name, isKnown: true, statements: [] };
  if (event === 'drop') return old?.name === name && !old.isSwapped ? undefined : old;
  const copy = old?.name === name && !old.isSwapped ? old : { name, isKnown: false, statements: [] };
  const isRepeated = copy.statements.some((one) => JSON.stringify(one) === JSON.stringify(event));
  return isRepeated ? copy : { ...copy, statements: [...copy.statements, event] };
}

/** gh-ost's two-step cut-over renames the table first, and pt-online-schema-change's drop_swap drops it. */
const mayMakeWay = (source: string, notice: SchemaNotice) =>
  notice.kind === 'drop-table' || (notice.kind === 'renamed' && isSetAside(source, notice.to ?? ''));

async function followed(services: Services, task: Task, { id: table, source }: PlannedTable, notice: SchemaNotice) {
  if (notice.kind !== 'copy' && notice.kind !== 'swapped' && !mayMakeWay(source, notice)) return notice;
  const copy = await loadCopy(services, task, table);
  if (notice.kind === 'copy') return void (await storeCopy(services, task, table, afterEvent(copy, notice)));
  if (notice.kind === 'swapped') {
    const own = copy?.name === notice.copy ? copy : undefined;
    // With no catalog to ask, a masked column that the copy has under a new name would pass for a new one.
    if (!own?.isKnown && !hasDatabaseSource(task.definition)) return { kind: 'replaced' } as const;
    if (own) await storeCopy(services, task, table, { ...own, isSwapped: true });
    return { ...notice, notices: [...(own?.statements.flat() ?? []), ...(own?.isKnown ? [] : [UNSEEN])] };
  }
  if (!copy || copy.isSwapped) return notice;
  // If no swap follows, the next look at the catalog finds the table gone.
  return hasDatabaseSource(task.definition) ? undefined : ({ kind: 'drift', reason: MAKES_WAY } as const);
}

/** Keeps the order and the positions. No notice of a copy is passed on. */
export async function followOnlineChanges(services: Services, task: Task, given: SourcedChange[]) {
  if (!given.some(({ change }) => change.op === 'schema')) return given;
  const passed: SourcedChange[] = [];
  for (const one of given) {
    const { source, change } = one;
    const table = change.op === 'schema' && task.bySource.get(source);
    if (!table) passed.push(one);
    else {
      const notice = await followed(services, task, table, change.notice);
      if (notice) passed.push({ ...one, change: { ...change, notice } });
    }
  }
  return passed;
}
