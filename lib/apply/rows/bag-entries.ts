// Turns a bag's changes into entries. An update is the removal of one old row and an insert, which count as one.

import { getOrMake, memoized } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import type { MalformedChange, RowChange } from '../../model/changes/change.ts';
import { matchColumn } from '../../model/values/column.ts';
import { comparable } from '../../model/values/comparable.ts';
import type { Image, Shape } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import { copyKey } from '../../store/dirty-rows.ts';
import type { Entry } from './entries.ts';
import { malformedEntry } from './entries.ts';
import type { Images } from './images.ts';
import type { Mapper } from './mapping.ts';

export interface BagStep {
  /** The same for equal rows. */
  row: string;
  /** An insert and a removal of one row have met before the target, which sees neither. */
  isCancelled?: true;
  /** The removal at the target whose row this one continues. */
  continues?: BagStep;
  /** For a removal: the insert that it is the first half of. */
  replacedBy?: Entry;
  /** For the insert of an update that the target's own cascade may have made already. */
  needsOldRow?: boolean;
  /** For a removal that was made: the row's other columns, or null if the target had no such row. */
  removed?: Image | null;
}

export type BagEntry = Entry & { bag: BagStep };

export const isBagEntry = (entry: Entry): entry is BagEntry => entry.bag !== undefined;

const NO_OLD_VALUES: Rejection = {
  cause: 'malformed',
  column: null,
  code: null,
  message: 'The table has no key, so an update must come with its old values. Have the producer send them.',
};

/** NULLs are left out, so that a row keeps its name when the table gains a column. */
function rowNamer(mapper: Mapper): (image: Image) => string {
  const { table, nameOf } = mapper;
  const cellsOf = memoized((shape: Shape) =>
    shape.columns
      .map((name, at) => ({
        name: nameOf(name).toLowerCase(),
        at,
        type: shape.hints?.[at] ? undefined : matchColumn(table.description.columns, name)?.type,
        // A cascade spells a row as the target does, and must meet the same row as the source spelt it.
        convert: shape.hints?.[at] ? undefined : mapper.layoutOf(shape).fields.find(({ from }) => from === at)?.convert,
      }))
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
  );
  return ({ shape, values }) =>
    digest(
      JSON.stringify(
        cellsOf(shape).flatMap(({ name, at, type, convert }) => {
          const value = values[at] != null && convert ? convert(values[at]) : values[at];
          return value == null ? [] : [name, comparable(value, type)];
        }),
      ),
    );
}

export function bagEntriesOf(
  changes: (RowChange | MalformedChange)[],
  mapper: Mapper,
  images: Images,
  newId: () => string,
): Entry[] {
  const [nameOf, batch, entries] = [rowNamer(mapper), newId(), [] as Entry[]];
  const unacted = mapper.carried.filter((name) => !mapper.actedOn.includes(name));
  const mayBeAction = (before: Image, after: Image) =>
    mapper.actedOn.length > 0 && nameOf(images.only(before, unacted)) === nameOf(images.only(after, unacted));
  const inserted = new Map<string, BagStep[]>();

  function add(op: 'insert' | 'delete', { shape, values }: Image, given: RowChange, place: number): BagEntry {
    const [change, own] = [{ op, shape, values }, `${batch}-${entries.length}`];
    const row = nameOf(change);
    const entry = { mapper, given, place, change, key: op === 'insert' ? copyKey(row, own) : own, bag: { row } };
    entries.push(entry);
    return entry;
  }

  function remove(image: Image, given: RowChange, place: number): BagStep {
    const { bag } = add('delete', image, given, place);
    const met = inserted.get(bag.row)?.pop();
    if (!met) return bag;
    met.isCancelled = true;
    return Object.assign(bag, { isCancelled: true, continues: met.continues });
  }

  const offer = ({ bag }: BagEntry) => getOrMake(inserted, bag.row, () => []).push(bag);

  for (const [place, change] of changes.entries()) {
    if (change.op === 'malformed') entries.push({ ...malformedEntry(change, newId()), mapper, given: change, place });
    else if (change.op === 'insert') offer(add('insert', change, change, place));
    else if (change.op === 'delete') remove(change, change, place);
    else if (!change.before)
      entries.push({ mapper, given: change, place, change, key: newId(), rejection: NO_OLD_VALUES });
    else {
      const [before, after] = [images.overlay(change.before, change), images.overlay(change, change.before)];
      const removal = remove(before, change, place);
      const insert = add('insert', after, change, place);
      removal.replacedBy = insert;
      insert.bag.continues = removal.isCancelled ? removal.continues : removal;
      const mayBeMade = !removal.isCancelled && !change.isCascaded && mayBeAction(before, after);
      insert.bag.needsOldRow = mayBeMade || change.isCascaded;
      // Whether that one is made at all is known only once its old row has been looked for.
      if (!mayBeMade) offer(insert);
    }
  }
  return entries;
}

/** An update counts once. */
export const withoutHalves = (entries: Entry[]) =>
  entries.filter(({ bag, rejection }) => rejection || !bag?.replacedBy);
