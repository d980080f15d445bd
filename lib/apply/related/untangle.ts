// Dirty rows can wait for each other in a ring: a swap of keys or of unique values that is replayed over a newer copy
// loses the step between. No order writes them, so they all give up their old values first, and then take the new.

import { groupBy, unique } from '../../general/collections.ts';
import { listsCascades } from '../../model/definition/definition.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { atSource, emulate, withActions } from './actions.ts';
import { lackParents } from './orphans.ts';
import type { Reach, Row } from './reach.ts';
import { acts, reachOfChange, rowFrom, valuesIn } from './reach.ts';
import type { Pass } from './scene.ts';
import { isEnforced } from './scene.ts';

/** Fits the smallest integer that an engine with such a need has. */
const HIGHEST_SPARE_NUMBER = 32_767;

/** A row that the target has now, under a key that an entry is for or has left. */
interface Standing extends OldKey {
  entries: Entry[];
  row: Row;
  /** What its key will hold; nothing if the row goes. */
  next?: Row;
  reaches: Reach[];
}

interface Knot {
  mapper: Mapper;
  standing: Standing[];
  rewrites: { entry: Entry; row: Row }[];
}

const writeOfRow = (op: Write['op'], key: string, row: Row): Write => ({
  op,
  key,
  columns: Object.keys(row),
  values: Object.values(row),
});

async function knotOf(pass: Pass, mapper: Mapper, entries: Entry[]): Promise<Knot> {
  const { table } = mapper;
  const columns = table.description.columns.filter(({ computed }) => !computed).map(({ name }) => name);
  const places = entries.flatMap((entry) =>
    [{ key: entry.key, keyValues: entry.keyValues as Value[] }, pass.ledger.originOf(entry) ?? []]
      .flat()
      .map((place) => ({ ...place, entry })),
  );
  const byKey = [...groupBy(places, ({ key }) => key).values()];
  const values = byKey.map(([place]) => place?.keyValues as Value[]);
  const found = await pass.transaction.find(table, { by: table.keyColumns, values, columns });
  const rows = new Map(byKey.map(([place], at) => [place?.key, found[at]?.[0] && rowFrom(columns, found[at][0])]));
  const rewrites = entries
    .filter(({ change }) => change.op !== 'delete')
    .map((entry) => {
      const write = writeOfEntry(mapper, entry) as Write;
      const old = rows.get(pass.ledger.originOf(entry)?.key ?? entry.key);
      return { entry, row: { ...old, ...rowFrom(write.columns, write.values) } };
    });
  const nextRows = new Map(rewrites.map(({ entry, row }) => [entry.key, row]));
  const standing: Standing[] = [];
  for (const same of byKey) {
    const { key, keyValues } = same[0] as OldKey;
    const row = rows.get(key);
    if (!row) continue;
    standing.push({
      key,
      keyValues,
      entries: same.map(({ entry }) => entry),
      row,
      next: nextRows.get(key),
      reaches: [],
    });
  }
  return { mapper, standing, rewrites };
}

function spareValue({ nullable, type }: TargetColumn, number: number): Value | undefined {
  if (nullable) return null;
  if (type.kind === 'integer') return String(HIGHEST_SPARE_NUMBER - number);
  return type.kind === 'text' && !type.labels ? `~${number.toString(36)}` : undefined;
}

/** Removes the row, or where the target would not let it go, gives its changing columns values that no other needs. */
function vacating(pass: Pass, { table }: Mapper, { key, row, next, reaches }: Standing, number: number) {
  const own = rowFrom(table.keyColumns, valuesIn(row, table.keyColumns));
  const guarded = isEnforced(pass) ? reaches.map(({ link }) => link) : [];
  if (guarded.length === 0) return writeOfRow('delete', key, own);
  const referred = guarded.flatMap(({ parentColumns }) => parentColumns);
  // The target would carry the children along, which by now may belong to the value's next holder.
  if (!next || referred.some((name) => next[name] !== row[name])) return undefined;
  const fixed = [...table.keyColumns, ...pass.tables.linksOf(table).from.flatMap(({ columns }) => columns)];
  for (const column of table.description.columns) {
    const spare = spareValue(column, number);
    if (spare !== undefined && !fixed.includes(column.name) && next[column.name] !== row[column.name])
      own[column.name] = spare;
  }
  return writeOfRow('mark', key, own);
}

/** Nulls for its references to tables of this rank or later, where the columns allow it. Rows in a ring go in without them. */
function withoutReferences({ tables, lane }: Pass, { table }: Mapper, rank: number): Row {
  const { from, to } = tables.linksOf(table);
  const ahead = from.filter(({ parent }) =>
    parent.members.some((one) => relationsOf(lane.task, one.planned.id).rank >= rank),
  );
  const isFree = ({ name, nullable }: TargetColumn) =>
    nullable &&
    ahead.some(({ columns }) => columns.includes(name)) &&
    !to.some(({ parentColumns }) => parentColumns.includes(name));
  return Object.fromEntries(table.description.columns.filter(isFree).map(({ name }) => [name, null]));
}

async function detach(pass: Pass, { mapper, standing }: Knot): Promise<void> {
  const blanks = withoutReferences(pass, mapper, 0);
  const writes = standing.map(({ key, keyValues }) =>
    writeOfRow('mark', key, { ...rowFrom(mapper.table.keyColumns, keyValues), ...blanks }),
  );
  if (writes.length > 0 && Object.keys(blanks).length > 0)
    await pass.transaction.apply(mapper.table, writes, pass.phase);
}

/** Where the feed leaves cascades out, only the source knows which parent each child has ended up with. */
async function repoint(pass: Pass, reach: Reach): Promise<boolean> {
  const { link } = reach;
  const [member] = link.child.members;
  const table = link.child.rows();
  // A child that has moved with its parent's key is not found at the source. Only a followed cascade brings it anew.
  if (!member || (!pass.cascades && link.columns.some((name) => table.keyColumns.includes(name)))) return false;
  const { nameOf } = pass.tables.mapperOf(member);
  const images = await atSource(pass, reach);
  pass.cascades?.noteAhead(member);
  const rows = reach.rows.map(({ row }, at) => {
    const image = images[at];
    return { row, after: image && { ...row, ...rowFrom(image.shape.columns.map(nameOf), image.values) } };
  });
  const [kept, lost] = [rows.filter(({ after }) => after), rows.filter(({ after }) => !after)];
  const references = kept.map(({ after }) => valuesIn(after as Row, link.columns));
  const lacking = await lackParents(
    pass,
    link,
    references.filter((values) => !values.includes(null)),
  );
  if (lacking.includes(true) || (kept.length > 0 && (await emulate(pass, { ...reach, rows: kept })))) return false;
  const remove = () => emulate(pass, { ...reach, rows: lost });
  return lost.length === 0 || !(await withActions(pass, { table, touched: lost, entries: [] }, remove));
}

/** Writes the entries by their keys, in a pass that judges late. Answers those that it could not write. */
export async function untangle(pass: Pass, entries: Entry[]): Promise<Entry[]> {
  const { ledger, transaction, phase, lane } = pass;
  const rankOf = ({ planned }: Mapper) => relationsOf(lane.task, planned.id).rank;
  const unfit = entries.filter(
    (entry) =>
      isRejection(writeOfEntry(entry.mapper, entry)) || (entry.change.op === 'delete' && entry.mapper.marksDeletes),
  );
  if (unfit.length > 0) return unfit;
  const knots: Knot[] = [];
  for (const [mapper, own] of [...groupBy(entries, ({ mapper }) => mapper)].sort(([a], [b]) => rankOf(a) - rankOf(b)))
    knots.push(await knotOf(pass, mapper, own));
  // A row that goes would otherwise be held by the others' old references, or take those rows with it.
  for (const knot of isEnforced(pass) ? knots : []) await detach(pass, knot);
  for (const {
    mapper: { table },
    standing,
  } of knots)
    for (const one of standing)
      one.reaches = (await reachOfChange(pass, table, [{ row: one.row }])).filter(({ isDirect }) => isDirect);
  for (const entry of entries) ledger.setOrigin(entry, undefined);
  // The row under such a key belongs to a key change that is not among these.
  const culprits = entries.filter(({ mapper, key }) => ledger.vacatingIn(mapper.planned.id).has(key));

  for (const { mapper, standing } of knots.toReversed()) {
    for (const [number, one] of standing.entries()) {
      const write = vacating(pass, mapper, one, number);
      if (!write || (await transaction.apply(mapper.table, [write], phase)).size > 0) culprits.push(...one.entries);
    }
  }
  if (culprits.length > 0) return unique(culprits);
  for (const mayRefer of [false, true]) {
    for (const { mapper, rewrites } of knots) {
      const blanks = mayRefer ? {} : withoutReferences(pass, mapper, rankOf(mapper));
      const writes = rewrites.map(({ entry, row }) => writeOfRow('merge', entry.key, { ...row, ...blanks }));
      const refused = writes.length > 0 ? await transaction.apply(mapper.table, writes, phase) : [];
      for (const [at] of refused) culprits.push(rewrites[at]?.entry as Entry);
    }
    if (culprits.length > 0) return culprits;
  }
  for (const { entries: own, reaches } of knots.flatMap(({ standing }) => standing)) {
    for (const reach of reaches) {
      const mayHaveMoved = acts(reach) && !listsCascades(lane.task.definition);
      if (mayHaveMoved && !(await repoint(pass, reach))) culprits.push(...own);
      pass.givenUp.push({ entries: own, link: reach.link, values: reach.values });
    }
  }
  return unique(culprits);
}
