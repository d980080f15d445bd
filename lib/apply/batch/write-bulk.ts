// Changes in bulk are first tried unread: each key's last line, in sets, and all or nothing. That gives no verdicts. If
// anything is refused or out of the ordinary, the transaction is rolled back and the changes are judged one by one.

import { chunksByWeight, groupBy, sum, unique } from '../../general/collections.ts';
import { both, mapAll } from '../../general/concurrency.ts';
import type { Bulk, LineLayout } from '../../model/changes/bulk.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { firesTriggers } from '../../model/schema/target-table.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { isAhead } from '../../model/state/doubts.ts';
import { familiesIn, idsOf, tableIn, tablesIn } from '../../model/state/lane.ts';
import { isSyncing } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { ColumnType } from '../../model/values/column.ts';
import type { BulkWrite } from '../../ports/target.ts';
import { openBulk } from '../../store/bulk-batches.ts';
import { dirtyAmong } from '../../store/dirty-keys.ts';
import type { Input } from '../lane/backlog.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { fenceAround, inTransaction, isReplica, openTables } from '../lane/target.ts';
import { commitWithIntent, recordOutcome } from '../record/intent.ts';
import { receiptFor } from '../record/receipts.ts';
import type { LastLines } from '../rows/last-lines.ts';
import { lastLines, spellingsIn, valuesOfSpelling } from '../rows/last-lines.ts';
import type { Mapper } from '../rows/mapping.ts';
import { onlyWritten } from '../rows/settle.ts';
import { blaming, TableTrouble } from '../rows/trouble.ts';
import type { TableLines } from '../write/bulk-references.ts';
import { isCheckable, placesIn, referencesHold } from '../write/bulk-references.ts';
import type { Offer } from './choice.ts';
import { isStuckIn, mergeable } from './choice.ts';
import { keyedAmong } from './prepare.ts';

/** What one transaction takes at most. */
const MERGED = { rows: 250_000, size: 60_000_000 };
/** It takes that in rounds, each of which is fetched and sorted while the target writes the one before. */
const ROUND_BYTES = 10_000_000;

interface Part extends TableLines, LastLines {
  table: Table;
}

/** A watch wants to hear of each write, and a keyless table that has just been copied may have some of them already. */
const needsEachRow = (table: Table) =>
  hasRules(table.planned) ||
  Boolean(table.record.watches?.length) ||
  table.record.outdated !== undefined ||
  (isBag(table.planned) && (isAhead(table) || isSyncing(table)));

const allOf = (inputs: Input[]) => ({
  length: sum(inputs.map(({ length }) => length)),
  count: sum(inputs.map(({ count }) => count)),
});

const hasBulk = (inputs: Input[] = []) => inputs.some(({ bulk }) => bulk);

/** Amid descriptions, as in a deploy, fewer cost less to judge with those than steps of their own would. */
const LEAST_CHANGES_APART = 2000;

function takesBulk({ mayWriteBulk, state, task }: LaneSession, { messages }: Offer): boolean {
  const isInterrupted = !messages.slice(messages.findIndex(hasBulk)).every(hasBulk);
  const isMixed = isInterrupted && allOf(messages.flat()).length < LEAST_CHANGES_APART;
  return mayWriteBulk && state.strikes === 0 && task.definition.target.type === 'postgres' && !isMixed;
}

/** Merged with a description that comes before them, changes in bulk would be judged one by one for no reason. */
export function upToBulk(session: LaneSession, offer: Offer): Offer {
  const end = takesBulk(session, offer) ? offer.messages.findIndex(hasBulk) : -1;
  return end > 0 ? { ...offer, messages: offer.messages.slice(0, end) } : offer;
}

/** The first messages, as far as all of them can be written in bulk. */
function offeredInBulk(session: LaneSession, offer: Offer): Input[][] {
  const { messages, areNew } = offer;
  if (!takesBulk(session, offer) || !hasBulk(messages[0])) return [];
  const held = session.tables.filter(isStuckIn(session, areNew));
  // Which changes of its relatives must wait for a stuck table depends on what they are.
  if (familiesIn(session, held).flat().length > held.length) return [];
  const stuck = new Set(idsOf(held));
  const free = messages.map((inputs) => inputs.filter(({ table }) => !stuck.has(table)));
  const isFit = ({ bulk, done, table }: Input) => bulk && done === 0 && !needsEachRow(tableIn(session, table) as Table);
  const end = free.findIndex((inputs) => !inputs.every(isFit));
  return mergeable(session, end === -1 ? free : free.slice(0, end), MERGED);
}

/** The target judges by the types whether any value could be rounded or cut. */
const isVerbatim = (mapper: Mapper, { shape, types }: LineLayout) =>
  types !== undefined && mapper.verbatimColumns(shape) !== undefined;

async function meetsDirtyRows({ services, task }: LaneSession, { table: { planned, record }, mapper, sets }: Part) {
  if (record.counters.dirty === 0 || isBag(planned)) return false;
  const keys = Array.from(spellingsIn(sets, placesIn(mapper, mapper.keyColumns)), valuesOfSpelling);
  return (await dirtyAmong(services, task, record, await mapper.identify(keys))).size > 0;
}

async function partOf(
  session: LaneSession,
  tables: OpenTables,
  table: Table,
  bulks: Bulk[],
): Promise<Part | undefined> {
  const [mapper, asReplica] = [tables.mapperOf(table), isReplica(session)];
  if (firesTriggers(mapper.table.description, asReplica) || (tables.isLinked(mapper) && !asReplica)) return undefined;
  const layouts = bulks.flatMap(({ forms }) => forms.flatMap(({ row, before }) => (before ? [row, before] : row)));
  const last =
    layouts.every((one) => isVerbatim(mapper, one)) &&
    lastLines(bulks, placesIn(mapper, mapper.keyColumns), ({ shape }) => mapper.layoutOf(shape).isWhole);
  const part = last && { ...last, table, mapper };
  return part && isCheckable(tables, part) && !(await meetsDirtyRows(session, part)) ? part : undefined;
}

function stagesOf(parts: Part[]): BulkWrite[][] {
  const stages: BulkWrite[][] = [];
  for (const { table, mapper, sets } of parts) {
    for (const { op, layout, stage, lines, count } of sets) {
      const { columns, hasUnchanged } = mapper.layoutOf(layout.shape);
      // A copy may have brought a row before its insert, or missed one that has been deleted since its update.
      const ops = isAhead(table)
        ? ({ insert: 'upsert', update: hasUnchanged ? 'patch' : 'merge', delete: 'delete' } as const)
        : ({ insert: 'insert', update: 'patch', delete: 'delete' } as const);
      const rows = { data: lines, types: layout.types as ColumnType[] };
      stages[stage] ??= [];
      stages[stage].push({ table: mapper.table, op: ops[op], columns, rows, count });
    }
  }
  return stages.filter(Boolean);
}

/** Undefined if any of the changes must be judged one by one. */
async function partsOf(session: LaneSession, opening: Promise<OpenTables>, messages: Input[][]) {
  const byTable = groupBy(messages.flat(), ({ table }) => table);
  const read = (inputs: Input[]) => Promise.all(inputs.map(({ bulk }) => bulk?.() as Promise<Buffer>));
  const [tables, bodies] = await both(opening, mapAll(byTable.values(), read));
  const parts: Part[] = [];
  for (const [at, id] of [...byTable.keys()].entries()) {
    const part = await partOf(session, tables, tableIn(session, id) as Table, (bodies[at] as Buffer[]).map(openBulk));
    if (!part) return undefined;
    parts.push(part);
  }
  return parts;
}

/** As for changes that are judged: written twice, these would meet rows that they have changed. */
const needsReceipt = (tables: OpenTables, { table: { planned, record }, mapper, repeatsKeys }: Part) =>
  repeatsKeys || tables.isLinked(mapper) || isBag(planned) || record.counters.dirty > 0;

/** Answers false, having written nothing, if the changes must be judged one by one. */
async function writeMessages(session: LaneSession, offer: Offer, messages: Input[][]): Promise<boolean> {
  const byTable = groupBy(messages.flat(), ({ table }) => table);
  const written = tablesIn(session, [...byTable.keys()]);
  const opening = openTables(session, written);
  const rounds = chunksByWeight(messages, ROUND_BYTES, (inputs) => sum(inputs.map(({ size }) => size)));
  const [first, tables] = await both(partsOf(session, opening, rounds[0] as Input[][]), opening);
  if (!first) return false;
  const committed = await inTransaction(session, fenceAround(session, written), async (transaction) => {
    const counts = new Map<string, number>();
    async function write(parts: Part[]) {
      for (const { table, count } of parts) counts.set(table.planned.id, (counts.get(table.planned.id) ?? 0) + count);
      return (await transaction.writeBulk?.(stagesOf(parts))) && referencesHold(transaction, tables, parts);
    }
    let parts = first;
    for (const round of rounds.slice(1)) {
      const [isWritten, next] = await both(write(parts), partsOf(session, opening, round));
      if (!isWritten || !next) return undefined;
      parts = next;
    }
    if (!(await write(parts))) return undefined;
    const taken = Object.fromEntries([...byTable].map(([id, inputs]) => [id, allOf(inputs)]));
    const input = { taken, ...(await offer.consume(messages.length, taken)) };
    const outcome = {
      verdicts: written.map((table) => onlyWritten(table, 'incremental', counts.get(table.planned.id) as number)),
      taken,
      progress: keyedAmong(written.map((table) => ({ table, mapper: tables.mapperOf(table) }))),
    };
    const isRepeatable = rounds.length === 1 && !first.some((part) => needsReceipt(tables, part));
    const receipt = isRepeatable ? undefined : await receiptFor(session, transaction, []);
    await commitWithIntent(session, transaction, { outcome, receipt, through: input.through });
    return { outcome, input };
  });
  if (committed) await recordOutcome(session, committed.outcome, committed.input);
  return committed !== undefined;
}

/** Answers whether that was the step. Otherwise nothing has been written. */
export async function writeBulk(session: LaneSession, offer: Offer): Promise<boolean> {
  const messages = offeredInBulk(session, offer);
  const ids = unique(messages.flat().map(({ table }) => table));
  if (ids.length === 0) return false;
  try {
    session.mayWriteBulk = await blaming(ids, () => writeMessages(session, offer, messages));
    return session.mayWriteBulk;
  } catch (error) {
    if (!(error instanceof TableTrouble && error.tables.length > 1)) throw error;
    // The next step writes table by table, and so finds whose trouble it is.
    session.mayWriteBulk = false;
    return true;
  }
}
