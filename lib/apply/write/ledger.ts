// Where rows stand while their key changes are dirty. With the keys on, a key change is made in place or not at all.

import { getOrMake } from '../../general/collections.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Side } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Attempt } from './attempt.ts';

const nameOf = (table: string, key: string) => `${table} ${key}`;
const nameOfEntry = ({ mapper, key }: Entry) => nameOf(mapper.planned.id, key);

export class Ledger {
  /** By the new key, for a key change that has yet to be made: where its row still stands. */
  private origins = new Map<string, OldKey>();
  /** The keys of those origins. Whatever the source has under such a key now is another row. */
  private vacating = new Map<string, Set<string>>();
  /** Whether each key that has had its turn is dirty now. */
  private verdicts = new Map<string, boolean>();
  /** A retry's entries, by the keys under which their rows stand. */
  private retried = new Map<string, Entry>();

  constructor(
    private readonly attempt: Omit<Attempt, 'ledger'>,
    entries: Entry[],
  ) {
    if (attempt.hasSource) return;
    this.vacating = structuredClone(attempt.vacating);
    for (const entry of entries.filter(({ replaces }) => replaces)) {
      const { id } = entry.mapper.planned;
      const origin = entry.replaces?.find(({ origin }) => origin)?.origin;
      if (origin) this.origins.set(nameOfEntry(entry), origin);
      if (attempt.phase === 'retry' && (origin || !this.vacatingIn(id).has(entry.key)))
        this.retried.set(nameOf(id, (origin ?? entry).key), entry);
    }
  }

  /** Answers a function that takes it back to this moment, for work that is rolled back. */
  savepoint(): () => void {
    const [origins, vacating, verdicts] = structuredClone([this.origins, this.vacating, this.verdicts] as const);
    const retried = new Map(this.retried);
    return () => void Object.assign(this, { origins, vacating, verdicts, retried });
  }

  record(entries: Entry[]): void {
    for (const entry of entries) {
      const isRejected = this.attempt.rejections.has(entry);
      if (isRejected || entry.replaces || this.verdicts.size > 0) this.verdicts.set(nameOfEntry(entry), isRejected);
    }
  }

  /** Those of the keys that have a dirty row at this point of the transaction. */
  async dirtyAmong({ members }: Side, keys: string[]): Promise<Set<string>> {
    const dirty = new Set<string>();
    for (const member of members) {
      const { id } = member.planned;
      const known = keys.map((key) => this.vacatingIn(id).has(key) || this.verdicts.get(nameOf(id, key)));
      const untouched = keys.filter((_, at) => known[at] === undefined);
      for (const key of [...keys.filter((_, at) => known[at]), ...(await this.attempt.dirtyAmong(member, untouched))])
        dirty.add(key);
    }
    return dirty;
  }

  /** The entry of this retry that has yet to be written to the row under this key. */
  retriedAt({ members }: Side, key: string): Entry | undefined {
    const entry = members.map(({ planned }) => this.retried.get(nameOf(planned.id, key))).find(Boolean);
    return entry && this.verdicts.get(nameOfEntry(entry)) !== false ? entry : undefined;
  }

  vacatingIn(table: string): Set<string> {
    return getOrMake(this.vacating, table, () => new Set());
  }

  originOf(entry: Entry): OldKey | undefined {
    return this.origins.size > 0 ? this.origins.get(nameOfEntry(entry)) : undefined;
  }

  /** Undefined once the entry's row stands under its own key, or nowhere. */
  setOrigin(entry: Entry, origin: OldKey | undefined): void {
    const [old, vacating] = [this.originOf(entry), this.vacatingIn(entry.mapper.planned.id)];
    if (old) vacating.delete(old.key);
    if (origin) vacating.add(origin.key);
    if (origin) this.origins.set(nameOfEntry(entry), origin);
    else this.origins.delete(nameOfEntry(entry));
  }

  /** A parent's cascade has given a retried entry's row another key. */
  relocate(entry: Entry, place: OldKey): void {
    const { id } = entry.mapper.planned;
    this.retried.delete(nameOf(id, (this.originOf(entry) ?? entry).key));
    this.retried.set(nameOf(id, place.key), entry);
    this.setOrigin(entry, place.key === entry.key ? undefined : place);
  }
}
