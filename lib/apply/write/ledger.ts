// Where rows stand while their key changes are dirty. With the keys on, a key change is made in place or not at all.

import { getOrMake } from '../../general/collections.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Side } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Attempt } from './attempt.ts';

const nameOfEntry = ({ mapper, key }: Entry) => `${mapper.planned.id} ${key}`;

export class Ledger {
  /** By the new key, for a key change that has yet to be made: where its row still stands. */
  private readonly origins = new Map<string, OldKey>();
  /** The keys of those origins, by table. Whatever the source has under such a key now is another row. */
  private readonly vacating: Map<string, Set<string>>;
  /** Whether each key that has had its turn is dirty now. */
  private readonly verdicts = new Map<string, boolean>();

  constructor(
    private readonly attempt: Attempt,
    entries: Entry[],
  ) {
    this.vacating = new Map(
      attempt.hasSource ? [] : [...attempt.vacating].map(([table, keys]) => [table, new Set(keys)]),
    );
    for (const entry of attempt.hasSource ? [] : entries) {
      const origin = entry.replaces?.find(({ origin }) => origin)?.origin;
      if (origin) this.origins.set(nameOfEntry(entry), origin);
      // A parent's key change and its dirty child's move to the new key would otherwise each wait for the other.
      if (attempt.phase === 'retry' && !attempt.rejections.has(entry)) this.record([entry]);
    }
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
      const known = keys.map((key) => this.vacatingIn(id).has(key) || this.verdicts.get(`${id} ${key}`));
      const untouched = keys.filter((_, at) => known[at] === undefined);
      for (const key of [...keys.filter((_, at) => known[at]), ...(await this.attempt.dirtyAmong(member, untouched))])
        dirty.add(key);
    }
    return dirty;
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
}

export interface InOrder extends Attempt {
  ledger: Ledger;
}
