// Makes a delete or a key change together with what its foreign keys do, and only where that is what the source did.

import { unique } from '../../general/collections.ts';
import { listsCascades } from '../../model/definition/definition.ts';
import { reachOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { TargetTable, Write } from '../../ports/target.ts';
import type { Link, Side } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Reach, Row, Touched } from './reach.ts';
import { acts, reachOfChange, rowFrom, valuesIn } from './reach.ts';
import type { Pass, Scene } from './scene.ts';
import { foreignKeyRejection, isEnforced, isJudgedHere } from './scene.ts';

const keysOf = ({ link, rows }: Reach) => rows.map(({ row }) => valuesIn(row, link.child.rows().keyColumns));

/** Writes what the link's action would. */
export async function emulate({ transaction, phase }: Scene, reach: Reach): Promise<Rejection | undefined> {
  const { link, rows } = reach;
  const table = link.child.rows();

  const columns = unique([...table.keyColumns, ...link.columns]);
  const keys = keysOf(reach);
  const writes = rows.map(({ after }, at): Write => {
    const values = keys[at] as Value[];
    const key = JSON.stringify(values);
    if (after) return { op: 'mark', key, columns, values: valuesIn(after, columns) };
    return { op: 'delete', key, columns: table.keyColumns, values };
  });
  let refusal: Rejection | undefined;
  if (rows[0]?.after && link.columns.some((name) => table.keyColumns.includes(name))) {
    for (const [at, write] of writes.entries()) refusal ??= await transaction.move(table, keys[at] as Value[], write);
  } else [refusal] = (await transaction.apply(table, writes, phase === 'full' ? phase : 'retry')).values();
  return (
    refusal &&
    foreignKeyRejection(link, `A row of ${link.child.name} cannot follow this change: ${refusal.message}`, 'parent')
  );
}

/** Those of the keys that have a dirty row at this point of the transaction. */
export async function dirtyKeysOf(
  { ledger, dirtyAmong }: Pass,
  { members }: Side,
  keys: string[],
): Promise<Set<string>> {
  const dirty = new Set<string>();
  for (const member of members) {
    const known = keys.map((key) => ledger.isDirty(member.planned.id, key));
    const untouched = keys.filter((_, at) => known[at] === undefined);
    for (const key of [...keys.filter((_, at) => known[at]), ...(await dirtyAmong(member, untouched))]) dirty.add(key);
  }
  return dirty;
}

/** A child whose move to another parent is dirty still refers to the old one, whose delete would take it and its children. */
async function reachesDirty(pass: Pass, reach: Reach): Promise<boolean> {
  const { child } = reach.link;
  if (!acts(reach) || child.members.length === 0) return false;
  return (await dirtyKeysOf(pass, child, await child.rows().identify(keysOf(reach)))).size > 0;
}

/** The source's rows for those reached, parallel to them; none for a table outside the task. */
export async function atSource({ tables, sourceRows }: Scene, reach: Reach): Promise<(Image | undefined)[]> {
  const found: (Image | undefined)[] = [];
  const { link } = reach;
  for (const member of sourceRows ? link.child.members : []) {
    if (isBag(member.planned)) {
      // Its rows cannot be told apart, so all that refer to a parent stand or fall together.
      const references = reach.rows.map(({ row }) => valuesIn(row, link.columns));
      const rows =
        (await sourceRows?.({ planned: member.planned, keyColumns: link.columns } as Mapper, references)) ?? [];
      for (const [at, row] of rows.entries()) found[at] ??= row;
      continue;
    }
    const keys = keysOf(reach);
    const own = [...keys.keys()].filter((at) => !member.planned.grouped || keys[at]?.[0] === member.planned.source);
    const rows = await sourceRows?.(
      tables.mapperOf(member),
      own.map((at) => keys[at] as Value[]),
    );
    for (const [place, at] of own.entries()) found[at] ??= rows?.[place];
  }
  return found;
}

/** Whether the source's row, as it is now, still refers to the old key. */
export function stillRefers({ tables }: Scene, { link }: Reach, row: Row, image: Image | undefined): boolean {
  const [member] = link.child.members;
  if (!image || !member) return false;
  const current = rowFrom(image.shape.columns.map(tables.mapperOf(member).nameOf), image.values);
  return valuesIn(current, link.columns).join() === valuesIn(row, link.columns).join();
}

/** Which of the reached rows the source shows to have escaped a delete's action. */
async function survivorsOf(pass: Pass, reach: Reach): Promise<boolean[]> {
  const { action, rows } = reach;
  if (action === 'cascade' && !rows[0]?.after) return (await atSource(pass, reach)).map(Boolean);
  if (action !== 'set-null') return [];
  // Another row may have taken the key or unique value, with children that no later change would bring back.
  const images = await atSource(pass, reach);
  return rows.map(({ row }, at) => stillRefers(pass, reach, row, images[at]));
}

/**
 * "Delete a parent, insert it, move a child to it" may be replayed over a copy that has the move already. The delete then
 * waits for its insert, and only the children that the source has lost go now.
 */
async function spareSurvivors(
  pass: Pass,
  reaches: Reach[],
  { touched, tried = new Set() }: ParentChange,
): Promise<Rejection | undefined> {
  const found = new Map<Reach, boolean[]>();
  for (const reach of reaches) found.set(reach, await survivorsOf(pass, reach));
  const spared = reaches.find((reach) => found.get(reach)?.includes(true));
  if (!spared) return undefined;
  for (const reach of touched.length === 1
    ? reaches.filter((one) => one.isDirect && acts(one) && one.link.child.members.length > 0)
    : []) {
    const [table, keys] = [reach.link.child.rows(), keysOf(reach)];
    for (const [at, one] of reach.rows.entries()) {
      const name = JSON.stringify([reach.link.name, keys[at]]);
      if (found.get(reach)?.[at] || tried.has(name)) continue;
      await withActions(pass, { table, touched: [one], entries: [], tried: tried.add(name) }, () =>
        emulate(pass, { ...reach, rows: [one] }),
      );
    }
  }
  const { link } = spared;
  return foreignKeyRejection(
    link,
    `The delete would cascade to rows of ${link.child.name} that the source still has. It is tried again later.`,
    'parent',
  );
}

/** The rows that would be left without their parent, among those that only Rowkeeper looks after. */
function refusing(pass: Pass, reaches: Reach[]): Reach[] {
  const nameOf = ({ link }: Reach, key: Value[]) => JSON.stringify([link.child.name, key]);
  const follows = ({ action }: Reach) => action === 'cascade' || action === 'set-null';
  const following = new Set(reaches.filter(follows).flatMap((reach) => keysOf(reach).map((key) => nameOf(reach, key))));
  return reaches.filter(
    (reach) =>
      !follows(reach) &&
      isJudgedHere(pass, reach.link) &&
      keysOf(reach).some((key) => !following.has(nameOf(reach, key))),
  );
}

export interface ParentChange {
  table: TargetTable;
  touched: Touched[];
  entries: Entry[];
  /** The lost children that led to it. Rows that refer to each other would otherwise be tried for ever. */
  tried?: Set<string>;
}

/** All or nothing. `perform` writes the change itself. */
export async function withActions(
  pass: Pass,
  change: ParentChange,
  perform: () => Promise<Rejection | undefined>,
): Promise<Rejection | undefined> {
  const { table, touched, entries } = change;
  const skipsActions = entries.some(({ given }) => given.op !== 'malformed' && given.skipsActions);
  const reaches = await reachOfChange(pass, table, touched);
  const isDelete = !touched[0]?.after;
  for (const reach of reaches.filter(acts)) {
    const { link } = reach;
    const because = (why: string) => foreignKeyRejection(link, `Its foreign-key action would reach ${why}`, 'parent');
    if (skipsActions)
      return because(
        `rows of ${link.child.name}, which it did not at the source. There its keys were switched off, or the row only left the table's filter.`,
      );
    if (await reachesDirty(pass, reach))
      return because(`a row of ${link.child.name} that is dirty. It follows when that row is written.`);
  }
  const spared = isDelete ? await spareSurvivors(pass, reaches, change) : undefined;
  if (spared) return spared;
  for (const { link, values } of refusing(pass, reaches)) {
    if (pass.checks === 'as-set')
      return foreignKeyRejection(link, `Rows of ${link.child.name} still refer to it (${link.name}).`, 'parent');
    pass.givenUp.push({ entries, link, values });
  }
  // A key that only some partitions have acts on only some rows, and a log that lists its cascades says on which.
  const isListed = ({ isPartial }: Link) => isPartial && listsCascades(pass.lane.task.definition);
  const own = reaches.filter(
    ({ link, action }) => ['cascade', 'set-null'].includes(action) && !isEnforced(pass) && !isListed(link),
  );
  const effects = own.map((reach) => () => emulate(pass, reach));
  const steps = isDelete ? [...effects.toReversed(), perform] : [perform, ...effects];
  return allOrNothing(pass, steps);
}

export async function allOrNothing(
  { transaction }: Scene,
  steps: (() => Promise<Rejection | undefined>)[],
): Promise<Rejection | undefined> {
  let rejection: Rejection | undefined;
  await transaction.attempt('as-set', async () => {
    for (const step of steps) rejection ??= await step();
    return rejection === undefined;
  });
  return rejection;
}

/** Whether the target can be left to itself with this table's deletes and key changes. */
export function needsNoCare(pass: Pass, { table, planned }: Mapper, entries: Entry[]): boolean {
  const { lane, ledger, tables, sourceRows } = pass;
  const links = new Set(tables.linksOf(table).to);
  for (const link of links)
    if (hasAction(link)) for (const next of tables.linksOf(link.child.rows()).to) links.add(next);
  if (links.size > 0 && !isEnforced(pass)) return false;
  if (![...links].some(hasAction)) return true;
  const reached = tablesIn(lane, [planned.id, ...reachOf(lane.task, planned.id)]);
  const mayBeDirty = ledger.rejections.size > 0 || reached.some(({ record }) => record.counters.dirty > 0);
  return !mayBeDirty && !sourceRows && !entries.some(({ given }) => given.op !== 'malformed' && given.skipsActions);
}
