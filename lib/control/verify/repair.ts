// Has the tables' writers repair a batch of differences, and looks at what came of it.

import { chunksByWeight, groupBy, sum } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import { laneOf } from '../../model/relations/relations.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import type { RepairCommand, RepairRequest, RepairRow } from '../../model/state/repair.ts';
import { REPAIR_STEP, stateOf, weightOf } from '../../model/state/repair.ts';
import { thresholdOf } from '../../model/state/table.ts';
import { sendToTable } from '../../store/send.ts';
import { presentRows } from '../../store/shaped-source.ts';
import { afterCatchingUp } from './catch-up.ts';
import { type Found, isUnmendable, lookAt, suspectOf } from './compare.ts';
import { backToScan, suspectedTables } from './confirm.ts';
import { copiesIn, withoutDirty } from './dirty.ts';
import type { Invocation } from './invocation.ts';
import type { Pair } from './pair.ts';
import type { Step, SuspectSet } from './run.ts';
import { nextStage, tableOf, WAITING } from './run.ts';
import { stillUnwritten } from './sift.ts';
import { SUSPECTS_A_BATCH } from './survey.ts';

/** A lane that has changed meanwhile no longer has all the tables that its command named. */
const RESEND_MS = 60_000;
/** Of one row of a table without a key. The next pass takes the rest. */
const MOST_COPIES = 10 * REPAIR_STEP.rows;

const addressOf = ({ origins }: Pair, { key, origins: own, isSifted }: Found) => ({
  key,
  sealedKey: origins.isSealed ? own?.[0] : undefined,
  isAbsent: isSifted,
});

export function readStates(invocation: Invocation): Promise<Step> {
  return invocation.eachSuspectSet(
    async ({ table, found }, pair) => {
      const { services, task } = invocation;
      const own = tableOf(invocation.run, table);
      // A column that the target lacks would otherwise make every row of a large table dirty.
      if (own.rejected >= thresholdOf(task, invocation.plannedOf(table))) {
        own.error = `The target has rejected ${plural(own.rejected, 'row')}, which reaches the table's threshold. Mend the cause, retry the dirty rows, and repair again.`;
        return;
      }
      const due = new Set((await stillUnwritten(invocation, own, found)).filter((one) => !isUnmendable(pair, one)));
      for (const one of found) one.isPutOff = !due.has(one);
      for (const some of pair.isBag ? [] : chunksByWeight([...due], REPAIR_STEP.size, weightOf)) {
        const addresses = some.map((one) => addressOf(pair, one));
        const rows = await presentRows(services, task, invocation.plannedOf(table), pair.keyColumns, addresses);
        for (const [at, one] of some.entries()) one.state = stateOf(rows[at]);
      }
    },
    () => afterCatchingUp(invocation, 'send-repair'),
  );
}

function requestOf({ found }: SuspectSet, pair: Pair): RepairRequest {
  const { keyColumns, isBag, source } = pair;
  let spare = MOST_COPIES;
  const rows = found.flatMap((one) => {
    const { place, kind, state, cells, size, isDoubled, copies, isPutOff } = one;
    if (isPutOff) return [];
    const more = Math.min(copies - 1, spare);
    spare -= more;
    const columns = Object.keys(cells).filter((name) => !pair.computed.has(name));
    return Array<RepairRow>(1 + more).fill({ place, kind, ...addressOf(pair, one), state, columns, size, isDoubled });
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
  for (const { table, repair } of watched)
    Object.assign(table, { repairError: repair?.error, rejected: table.rejected + (repair?.rejected ?? 0) });
  return nextStage('recheck');
}

/** Whatever still differs is confirmed anew in the next pass, so a change on its way does no harm here. */
export function recheck(invocation: Invocation): Promise<Step> {
  const { run } = invocation;
  return invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const table = tableOf(run, suspectSet.table);
      const sought = suspectSet.found.filter(({ isSifted }) => !isSifted);
      // Only sifting the table again tells what became of these.
      const sifted = suspectSet.found.filter(({ isSifted }) => isSifted);
      const left = [...(await withoutDirty(invocation, table.id, pair, await lookAt(pair, sought))), ...sifted];
      const unmendable = left.filter((one) => isUnmendable(pair, one));
      const hasRoom = sum(run.tables.map((one) => one.left.keys?.length ?? 0)) + left.length <= SUSPECTS_A_BATCH;
      table.left = {
        count: table.left.count + copiesIn(left),
        unmendable: (table.left.unmendable ?? 0) + copiesIn(unmendable),
        keys: hasRoom && sifted.length === 0 ? table.left.keys?.concat(left.map(suspectOf)) : undefined,
      };
    },
    () => backToScan(invocation),
  );
}
