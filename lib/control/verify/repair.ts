// Has the tables' writers repair a batch of differences, and looks at what came of it.

import { chunksByWeight, groupBy, sum } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import { laneOf } from '../../model/relations/relations.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import type { RepairCommand, RepairRequest, RepairRow } from '../../model/state/repair.ts';
import { REPAIR_STEP, stateOf, weightOf } from '../../model/state/repair.ts';
import { thresholdOf } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { sendToTable } from '../../store/send.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { afterCatchingUp } from './catch-up.ts';
import { lookAt } from './compare.ts';
import { backToScan, suspectedTables } from './confirm.ts';
import { withoutDirty } from './dirty.ts';
import type { Invocation } from './invocation.ts';
import type { Pair } from './pair.ts';
import type { Step, SuspectSet } from './run.ts';
import { nextStage, tableOf, WAITING } from './run.ts';
import { SUSPECTS_A_BATCH } from './survey.ts';

/** A lane that has changed meanwhile no longer has all the tables that its command named. */
const RESEND_MS = 60_000;
/** Of one row of a table without a key. The next pass takes the rest. */
const MOST_COPIES = 10 * REPAIR_STEP.rows;

export function readStates(invocation: Invocation): Promise<Step> {
  return invocation.eachSuspectSet(
    async ({ table, found }, { isBag, keyColumns }) => {
      const own = tableOf(invocation.run, table);
      // A column that the target lacks would otherwise make every row of a large table dirty.
      if (own.rejected >= thresholdOf(invocation.task, invocation.plannedOf(table))) {
        own.error = `The target has rejected ${plural(own.rejected, 'row')}, which reaches the table's threshold. Mend the cause, retry the dirty rows, and repair again.`;
        return;
      }
      const source = (await shapedSource(invocation.services, invocation.task)) as Source;
      for (const some of isBag ? [] : chunksByWeight(found, REPAIR_STEP.size, weightOf)) {
        const keys = some.map(({ key }) => key);
        const rows = await source.readRows(invocation.plannedOf(table), keyColumns, keys);
        for (const [at, one] of some.entries()) one.state = stateOf(rows[at]);
      }
    },
    () => afterCatchingUp(invocation, 'send-repair'),
  );
}

function requestOf({ found }: SuspectSet, { keyColumns, isBag, source }: Pair): RepairRequest {
  let spare = MOST_COPIES;
  const rows = found.flatMap(({ place, kind, key, state, cells, size, isDoubled, copies }) => {
    const more = Math.min(copies - 1, spare);
    spare -= more;
    return Array<RepairRow>(1 + more).fill({ place, kind, key, state, columns: Object.keys(cells), size, isDoubled });
  });
  return {
    keyColumns,
    bagShape: isBag ? source.shape : undefined,
    rows: rows.sort((a, b) => Number(b.kind === 'extra') - Number(a.kind === 'extra')),
  };
}

/** Safe to repeat: a writer repairs each watch once. */
export async function sendRepair(invocation: Invocation): Promise<Step> {
  const { services, task, run } = invocation;
  for (const suspectSets of groupBy(invocation.suspectSets, ({ table }) => laneOf(task, table)).values()) {
    const requests: RepairCommand['requests'] = [];
    for (const suspectSet of suspectSets) {
      const request = requestOf(suspectSet, await invocation.pairOf(suspectSet.table));
      requests.push({
        table: suspectSet.table,
        request: await invocation.stow(request, 0),
        total: request.rows.length,
      });
    }
    const command = { type: 'repair', watch: invocation.watchName, insists: run.pass === 'insists', requests } as const;
    await sendToTable(services, task, (suspectSets[0] as SuspectSet).table, command);
  }
  return nextStage('await-repair');
}

export async function awaitRepair(invocation: Invocation): Promise<Step> {
  const { run } = invocation;
  // A watch that has run out repairs nothing more, and its keys come again in the next pass.
  const watched = (await suspectedTables(invocation)).flatMap(({ planned, record }) => {
    const watch = watchNamed(record, invocation.watchName);
    return watch ? [{ table: tableOf(run, planned.id), repair: watch.repair }] : [];
  });
  if (watched.some(({ repair }) => !repair) && invocation.now > run.stage.since + RESEND_MS)
    return nextStage('send-repair');
  if (!watched.every(({ repair }) => repair?.isOver)) return WAITING;
  for (const { table, repair } of watched) table.repairError = repair?.error;
  return nextStage('recheck');
}

/** Whatever still differs is confirmed anew in the next pass, so a change on its way does no harm here. */
export function recheck(invocation: Invocation): Promise<Step> {
  const { run } = invocation;
  return invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const differing = await lookAt(pair, suspectSet.found);
      const left = await withoutDirty(invocation, suspectSet.table, pair, differing);
      const table = tableOf(run, suspectSet.table);
      // In a table without a key, some copies of a row may have been dirty before.
      const asked = new Map(suspectSet.found.map(({ id, copies }) => [id, copies]));
      const count = (some: typeof left) => sum(some.map(({ id, copies }) => Math.min(copies, asked.get(id) ?? 0)));
      const hasRoom = sum(run.tables.map((one) => one.left.keys?.length ?? 0)) + left.length <= SUSPECTS_A_BATCH;
      const keys = hasRoom ? table.left.keys?.concat(left.map(({ id, key }) => ({ id, key }))) : undefined;
      table.rejected += count(differing) - count(left);
      table.left = { count: table.left.count + count(left), keys };
    },
    () => backToScan(invocation),
  );
}
