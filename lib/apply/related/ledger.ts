import { getOrMake } from '../../general/collections.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Entry } from '../rows/entries.ts';

const nameOfEntry = ({ mapper, key }: Entry) => `${mapper.planned.id} ${key}`;

/** The verdicts of a transaction so far. An attempt works on a copy, which is dropped if the attempt is. */
export class Ledger {
  rejections = new Map<Entry, Rejection>();
  /** By table, the keys that have become dirty or clean in this transaction. */
  private dirty = new Map<string, Map<string, boolean>>();
  /** By the new key, for a key change that has yet to be made: where its row still stands. */
  private origins = new Map<string, OldKey>();
  /** The keys of those origins, by table. Whatever the source has under such a key now is another row. */
  private vacating = new Map<string, Set<string>>();
  /** The deletes of key changes that kept a row to remove. If they are tried again, that is all they do. */
  private handedOn = new Set<Entry>();

  static before(entries: Entry[], vacating: Map<string, Set<string>>): Ledger {
    const ledger = new Ledger();
    ledger.vacating = vacating;
    for (const entry of entries) {
      const origin = entry.replaces?.find(({ origin }) => origin)?.origin;
      if (origin) ledger.origins.set(nameOfEntry(entry), origin);
    }
    return ledger;
  }

  copy(): Ledger {
    const copy = new Ledger();
    copy.rejections = new Map(this.rejections);
    copy.dirty = new Map([...this.dirty].map(([table, keys]) => [table, new Map(keys)]));
    copy.handedOn = new Set(this.handedOn);
    copy.origins = new Map(this.origins);
    copy.vacating = new Map([...this.vacating].map(([table, keys]) => [table, new Set(keys)]));
    return copy;
  }

  record(entry: Entry, rejection: Rejection | undefined): void {
    if (rejection) this.rejections.set(entry, rejection);
    else if (this.rejections.size > 0) this.rejections.delete(entry);
    const { id } = entry.mapper.planned;
    if (rejection || entry.replaces || this.dirty.get(id)?.has(entry.key))
      getOrMake(this.dirty, id, () => new Map()).set(entry.key, rejection !== undefined);
  }

  /** Undefined for a key that this transaction has made neither dirty nor clean. */
  isDirty(table: string, key: string): boolean | undefined {
    return this.vacatingIn(table).has(key) || this.dirty.get(table)?.get(key);
  }

  vacatingIn(table: string): Set<string> {
    return getOrMake(this.vacating, table, () => new Set());
  }

  originOf(entry: Entry): OldKey | undefined {
    return this.origins.size > 0 ? this.origins.get(nameOfEntry(entry)) : undefined;
  }

  /** The insert of a key change takes the row at `moving`, and its delete the one that is `left`. */
  handOn(removal: Entry, insert: Entry, moving: OldKey | undefined, left: OldKey | undefined): void {
    this.setOrigin(removal, undefined);
    if (moving) this.setOrigin(insert, moving);
    if (!left) return;
    this.setOrigin(removal, left);
    this.handedOn.add(removal);
  }

  hasHandedOn(entry: Entry): boolean {
    return this.handedOn.has(entry);
  }

  /** Undefined once the entry's row stands under its own key, or nowhere. */
  setOrigin(entry: Entry, origin: OldKey | undefined): void {
    const [old, vacating] = [this.originOf(entry), this.vacatingIn(entry.mapper.planned.id)];
    if (old) vacating.delete(old.key);
    if (origin) vacating.add(origin.key);
    if (origin) this.origins.set(nameOfEntry(entry), origin);
    else this.origins.delete(nameOfEntry(entry));
  }
}
