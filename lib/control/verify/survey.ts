// The stages that go through the tables: each pass scans them, and hands the suspects on in batches.

import { sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { SourceFailure } from '../../model/failures.ts';
import { drifted } from '../../model/state/gaps.ts';
import { isSyncing } from '../../model/state/sync.ts';
import { differencesIn, NO_FINDINGS } from '../../model/state/verification.ts';
import type { Source } from '../../ports/source.ts';
import { sourceOf } from '../../store/credentials.ts';
import { sendToTable } from '../../store/send.ts';
import { afterCatchingUp } from './catch-up.ts';
import type { Invocation } from './invocation.ts';
import { PORTION_WEIGHT, weightOfCells } from './piles.ts';
import type { RepairRound, Run, Step, TableRun } from './run.ts';
import { nextStage, nextToScan, openTablesOf, WORKED } from './run.ts';
import { scanOn } from './scan.ts';
import { awaitsItsSuspects, type Sifted, siftOn } from './sift.ts';

/** The writer holds their ids in memory while it watches them. */
export const SUSPECTS_A_BATCH = 20_000;

/** Only progress is shown by it, and a table that cannot be read fails in its scan. */
const estimateOf = (invocation: Invocation, source: Source, { id }: TableRun) =>
  source
    .estimateRows(invocation.plannedOf(id))
    .catch((error) => (error instanceof SourceFailure ? 0 : Promise.reject(error)));

/** A table with a gap goes on before it is repaired, since what it holds must be written first. Its drift stays until then. */
async function letGapsGoOn(invocation: Invocation, gaps: TableRun[]): Promise<void> {
  const { services, task } = invocation;
  for (const { id } of gaps) await invocation.pairOf(id);
  for (const { id } of gaps) {
    await sendToTable(services, task, id, {
      type: 'note',
      deltas: [drifted('It has missed changes, and a repair is under way.'), { type: 'repaired' }],
    });
  }
}

export async function begin(invocation: Invocation): Promise<Step> {
  const { services, task, run } = invocation;
  const open = openTablesOf(run);
  const gaps = open.filter(({ gap }) => gap);
  await letGapsGoOn(invocation, gaps);
  const source = (await sourceOf(services, task)) as Source;
  await mapAll(open, async (table) => (table.estimate = await estimateOf(invocation, source, table)), 2);
  const tables = await invocation.load(open.map(({ id }) => id));
  // Otherwise the few changes that are on their way only add to the suspects.
  const mustWait = gaps.length > 0 || tables.some((table) => isSyncing(table) || table.record.backlog);
  return mustWait ? afterCatchingUp(invocation, 'scan') : nextStage('scan');
}

async function scanTable(invocation: Invocation, table: TableRun): Promise<Step> {
  const { services, run } = invocation;
  const pair = await invocation.pairOf(table.id);
  if (table.since === undefined) {
    const { driftedAt = 0, unverifiedAt, movedAt } = (await invocation.load([table.id]))[0]?.record ?? {};
    Object.assign(table, { since: driftedAt, unverifiedAt, movedAt });
  }
  if (table.position.kind !== 'start' && table.signature !== pair.signature) {
    // Its place in the scan means nothing now, and what has been counted cannot be told from what would be again.
    if (run.pass === 'first' && differencesIn(table.findings) > 0) {
      table.error = 'Its columns changed while it was being compared. Verify it again.';
      return WORKED;
    }
    Object.assign(
      table,
      { position: { kind: 'start' }, suspects: [] },
      run.pass === 'first' && { findings: { ...NO_FINDINGS } },
    );
  }
  const { position } = table;
  const scanned: Sifted =
    position.kind === 'sifting'
      ? await siftOn(invocation, table, pair, position)
      : await scanOn(pair, position, { clock: services.clock, seed: run.seed });
  const { next = position, rows = 0, suspects = [], unknown, step = WORKED } = scanned;
  if (unknown) table.unknown = (table.unknown ?? 0) + unknown;
  table.signature = pair.signature;
  table.isBag = pair.isBag;
  table.position = next;
  if (run.pass === 'first') table.findings.rows += rows;
  // The source's spelling of a key comes first, and is the one that finds the row on both sides.
  const known = new Set(table.suspects.map(({ id }) => id));
  table.suspects = table.suspects.concat(suspects.filter(({ id }) => known.size < known.add(id).size));
  return step;
}

function beginConfirming(run: Run): Step {
  let room = SUSPECTS_A_BATCH;
  run.batch++;
  run.suspectSets = openTablesOf(run).flatMap((table) => {
    const suspects = table.suspects.splice(0, room);
    room -= suspects.length;
    return suspects.length > 0 ? [{ table: table.id, suspects, found: [] }] : [];
  });
  return nextStage('begin-watch');
}

function passAfter({ pass, leftBefore }: Run, left: number): RepairRound | undefined {
  if (left === 0 || pass === 'checks') return undefined;
  if (pass === 'insists') return 'checks';
  return pass === 'first' || left < leftBefore ? 'again' : 'insists';
}

const mendableIn = ({ left }: TableRun) => left.count - (left.unmendable ?? 0);

function endPass(run: Run): Step {
  const unfinished = openTablesOf(run).filter((table) => mendableIn(table) > 0);
  const left = sum(unfinished.map(mendableIn));
  const pass = passAfter(run, left);
  if (!pass) return nextStage('finish');
  Object.assign(run, { pass, leftBefore: left });
  for (const table of unfinished) {
    const { keys } = table.left;
    Object.assign(table, keys ? { suspects: keys } : { position: { kind: 'start' }, unknown: 0 }, {
      left: { count: 0, keys: [] },
    });
  }
  return nextStage('scan');
}

export async function scan(invocation: Invocation): Promise<Step> {
  const { run } = invocation;
  const open = openTablesOf(run);
  const waiting = sum(open.map(({ suspects }) => suspects.length));
  const table = nextToScan(run);
  // The suspects of a table without a key hold their whole rows.
  const weight = sum(
    open.flatMap(({ suspects }) => suspects.map(({ key, sifted }) => weightOfCells(sifted?.key ?? key))),
  );
  if (table && waiting < SUSPECTS_A_BATCH && weight <= PORTION_WEIGHT && !awaitsItsSuspects(table))
    return scanTable(invocation, table);
  return waiting > 0 ? beginConfirming(run) : endPass(run);
}
