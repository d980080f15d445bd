// Turns changes into entries: one key each, named as the target would name it.

import type { MalformedChange, RowChange } from '../../model/changes/change.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { DirtyChange, DirtyMark, OldKey } from '../../store/dirty-rows.ts';
import type { BagStep } from './bag-entries.ts';
import type { Images } from './images.ts';
import { isRejection, type Mapper } from './mapping.ts';

/** What is kept of an entry once it has its verdict. */
export interface Judged {
  key: string;
  change: DirtyChange;
  rejection?: Rejection;
  /** The standing dirty rows that it clears or replaces. */
  replaces?: DirtyMark[];
  /** For a rejected key change that rows have yet to follow. */
  origin?: OldKey;
}

export interface Entry extends Judged {
  mapper: Mapper;
  /** The change that it was made from, and that one's place in the step. */
  given: RowChange | MalformedChange;
  place: number;
  /** The name that its key had, if an earlier change of it could not be decoded. */
  alias?: string;
  /** A key change is a delete and an insert, which name each other. */
  movedFrom?: Entry;
  movesTo?: Entry;
  /** For a key change: the change before it of its new key is a delete, which may be dirty. */
  followsDelete?: boolean;
  keyValues?: Value[];
  bag?: BagStep;
  /** What the latest attempt sent to the target for it. */
  write?: Write;
}

export const writeOfEntry = (mapper: Mapper, { rejection, change, key }: Judged): Write | Rejection =>
  rejection ?? mapper.writeOf(change as RowChange, key);

export const malformedEntry = (change: MalformedChange, key: string): Judged => ({
  key,
  change,
  rejection: { cause: 'malformed', column: null, code: null, message: change.message },
});

export async function entriesOf(
  changes: (RowChange | MalformedChange)[],
  mapper: Mapper,
  images: Images,
  newId: () => string,
): Promise<Entry[]> {
  function entryOf(change: RowChange, given: RowChange, place: number): Entry {
    const key = mapper.keyOf(change);
    const alias = change.shape.hints && `\0${JSON.stringify(mapper.rawKeyOf(change))}`;
    if (!isRejection(key)) return { mapper, given, place, key: '', change, alias, keyValues: key };
    return {
      mapper,
      given,
      place,
      key: key.cause === 'malformed' ? newId() : (alias as string),
      change,
      rejection: key,
    };
  }

  const entries: Entry[] = [];
  for (const [place, change] of changes.entries()) {
    if (change.op === 'malformed') entries.push({ ...malformedEntry(change, newId()), mapper, given: change, place });
    else if (!change.before) entries.push(entryOf(change, change, place));
    else {
      const [key, oldKey] = [mapper.rawKeyOf(change), mapper.rawKeyOf(change.before)];
      const oldImage = (): Image => images.only(change.before as Image, mapper.keyColumns);
      const { shape, values } = key.includes(null)
        ? images.withAdmission(images.overlay(change, oldImage()), change.shape.admission)
        : change;
      const update = entryOf({ op: 'update', shape, values }, change, place);
      const moves = oldKey.some((old, at) => old !== null && key[at] !== null && old !== key[at]);
      if (moves)
        update.movedFrom = entryOf(
          {
            op: 'delete',
            ...images.overlay(oldImage(), images.only(change, mapper.keyColumns)),
          },
          change,
          place,
        );
      if (update.movedFrom) entries.push(Object.assign(update.movedFrom, { movesTo: update }));
      entries.push(update);
    }
  }

  const keyed = entries.filter(({ keyValues }) => keyValues);
  const keys = await mapper.table.identify(keyed.map(({ keyValues }) => keyValues as Value[]));
  for (const [at, entry] of keyed.entries()) entry.key = keys[at] as string;

  // Two spellings of one key are no key change.
  const unmoved = entries.filter(({ movedFrom, key }) => movedFrom?.key === key);
  const dropped = new Set(unmoved.map(({ movedFrom }) => movedFrom));
  for (const entry of unmoved) entry.movedFrom = undefined;
  return dropped.size > 0 ? entries.filter((entry) => !dropped.has(entry)) : entries;
}
