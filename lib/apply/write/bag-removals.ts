// A bag's removals are made together, ahead of the inserts among them.

import { groupBy, memoized } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import type { Image, Shape, Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { BagEntry } from '../rows/bag-entries.ts';
import { isBagEntry } from '../rows/bag-entries.ts';
import type { Entry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import type { Attempt } from './attempt.ts';

const rowOf = ({ change }: Entry) => change as RowChange;

/** Cuts before each removal that may mean a row which an insert before it has yet to write. */
export function stretchesOf(entries: Entry[]): Entry[][] {
  const stretches: Entry[][] = [[]];
  const [rows, spellings] = [new Set<string>(), new Set<string>()];
  // A cascade's row is spelt as the target has it, and the source's next change of it may be encoded.
  const spell = memoized(({ columns, hints }: Shape) => JSON.stringify([columns.toSorted(), hints !== undefined]));
  for (const entry of entries) {
    if (entry.bag && !entry.bag.isCancelled) {
      const { op, shape } = rowOf(entry);
      if (op === 'insert') {
        rows.add(entry.bag.row);
        spellings.add(spell(shape));
      } else if (rows.has(entry.bag.row) || spellings.size > Number(spellings.has(spell(shape)))) {
        stretches.push([]);
        rows.clear();
        spellings.clear();
      }
    }
    stretches.at(-1)?.push(entry);
  }
  return stretches;
}

const NO_VALUES: Rejection = {
  cause: 'malformed',
  column: null,
  code: null,
  message: 'The change has no value by which to find its row.',
};

/** Answers a function that gives a row as it was written, but for the columns that the target lacks and the time. */
function matcher(mapper: Mapper): (row: Image) => { by: string[]; values: Value[] } | Rejection {
  const scope = [...mapper.table.keyColumns, ...mapper.markColumns];
  const interned = memoized((text: string): string[] => JSON.parse(text));
  const layoutOf = memoized((shape: Shape) => {
    const { fields, columns, constants } = mapper.layoutOf(shape);
    const places = [...columns.keys()].filter(
      (at) => !mapper.managed.has(columns[at] as string) || scope.includes(columns[at] as string),
    );
    return { fields, constants, places, by: interned(JSON.stringify(places.map((at) => columns[at]))) };
  });
  return ({ shape, values }) => {
    const { fields, constants, places, by } = layoutOf(shape);
    const own = fields.length > 0 ? mapper.decode(fields, values) : NO_VALUES;
    if (isRejection(own)) return own;
    const all = own.concat(constants);
    return { by, values: places.map((at) => all[at] ?? null) };
  };
}

async function remove({ transaction, rejections }: Attempt, mapper: Mapper, removals: BagEntry[]): Promise<void> {
  const matchOf = matcher(mapper);
  const sought = removals.flatMap((entry) => {
    const match = matchOf(rowOf(entry));
    if (isRejection(match)) rejections.set(entry, match);
    return isRejection(match) ? [] : [{ entry, match }];
  });
  for (const [by, some] of groupBy(sought, ({ match }) => match.by)) {
    // What only the target has, such as an id of its own, stays with the row through an update.
    const goesOn = mapper.marksDeletes || some.some(({ entry }) => entry.bag.replacedBy);
    const others = mapper.table.description.columns.filter(({ name, computed }) => !computed && !by.includes(name));
    const shape = { columns: goesOn ? others.map(({ name }) => name) : [] };
    const rows = await transaction.removeEqual(mapper.table, {
      by,
      values: some.map(({ match }) => match.values),
      columns: shape.columns,
    });
    for (const [at, { entry }] of some.entries()) entry.bag.removed = rows[at] ? { shape, values: rows[at] } : null;
  }
}

/** Answers a function that adds to an entry's write the columns which only its old row at the target had. */
export function continuing(): (entry: Entry, write: Write) => Write {
  const joined = memoized((own: string[]) =>
    memoized(({ columns }: Shape) => {
      const places = [...columns.keys()].filter((at) => !own.includes(columns[at] as string));
      return { places, columns: [...own, ...places.map((at) => columns[at] as string)] };
    }),
  );
  return ({ bag }, write) => {
    const old = bag?.removed ?? bag?.continues?.removed;
    if (!old || old.values.length === 0) return write;
    const { places, columns } = joined(write.columns)(old.shape);
    return { ...write, columns, values: [...write.values, ...places.map((at) => old.values[at] ?? null)] };
  };
}

/** With soft delete, a row that was removed comes back marked. One that the target refuses was never there. */
async function keepMarked({ transaction }: Attempt, mapper: Mapper, deletes: BagEntry[]): Promise<void> {
  const continued = continuing();
  const writes = deletes.flatMap((entry) => {
    const write = mapper.writeOf({ ...rowOf(entry), op: 'insert' }, entry.key);
    if (isRejection(write)) return [];
    const values = write.values.map((value, at) =>
      mapper.markColumns.includes(write.columns[at] as string) ? 'true' : value,
    );
    return [continued(entry, { ...write, values })];
  });
  if (writes.length > 0) await transaction.apply(mapper.table, writes, 'retry');
}

/** Makes the removals of a stretch. Answers the entries that are left to write. */
export async function writeBagRemovals(attempt: Attempt, mapper: Mapper, entries: Entry[]): Promise<Entry[]> {
  const removals = entries.filter(isBagEntry).filter(({ change }) => change.op === 'delete');
  await remove(
    attempt,
    mapper,
    removals.filter(({ bag }) => !bag.isCancelled),
  );
  if (mapper.marksDeletes) {
    const hadRow = ({ bag, replaces }: BagEntry) => !bag.replacedBy && (bag.removed || (bag.isCancelled && !replaces));
    await keepMarked(attempt, mapper, removals.filter(hadRow));
  }
  const isLeft = ({ change, bag }: Entry) =>
    !bag || (change.op === 'insert' && !bag.isCancelled && !(bag.needsOldRow && bag.continues?.removed === null));
  return entries.filter(isLeft);
}
