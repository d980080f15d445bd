// A table's rows as a walk sees them: the target's, read as they are needed, under the changes that come before.

import { getOrMake, groupBy } from '../../general/collections.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Row } from '../rows/row.ts';
import { valuesIn } from '../rows/row.ts';

/** Keeps its identity while its values change. */
export interface KnownRow {
  id: string;
  /** Undefined once it is deleted. */
  row: Row | undefined;
  /** For a row that came with a change: as that spelt it. */
  image?: Image;
}

export interface RowSource {
  /** Equal rows are all kept, and share an id. */
  isBag: boolean;
  identify(rows: Row[]): Promise<string[]>;
}

/** A way to find rows by some of their columns. */
export interface RowIndex {
  columns: string[];
  /** One text for values that the foreign key calls equal. */
  name(values: Value[][]): Promise<string[]>;
  /** The target's rows that have any of the values. */
  read(values: Value[][]): Promise<Row[]>;
}

type Version = [KnownRow, Row];

export class KnownRows {
  private readonly byId = new Map<string, KnownRow[]>();
  /** Ids of which the target has nothing more to say. */
  private readonly settled = new Set<string>();
  /** Copies that were removed from a bag before they had been read. */
  private readonly owed = new Map<string, number>();
  private readonly versions: Version[] = [];
  private readonly indexes = new Map<RowIndex, { upTo: number; read: Set<string>; byName: Map<string, Version[]> }>();

  constructor(readonly source: RowSource) {}

  get(id: string): KnownRow | undefined {
    return this.byId.get(id)?.at(-1);
  }

  private place(known: KnownRow): KnownRow {
    getOrMake(this.byId, known.id, () => []).push(known);
    this.versions.push([known, known.row as Row]);
    return known;
  }

  add(known: KnownRow): void {
    if (!this.source.isBag) this.remove(known.id);
    this.place(known);
  }

  /** Takes the row out, or one copy of it. */
  remove(id: string, known = this.get(id)): void {
    const copies = this.byId.get(id) ?? [];
    if (!this.source.isBag) this.settled.add(id);
    else if (!known) this.owed.set(id, (this.owed.get(id) ?? 0) + 1);
    if (!known) return;
    copies.splice(copies.lastIndexOf(known), 1);
    known.row = undefined;
  }

  /** The target's rows count only where no change has replaced them. */
  async admit(rows: Row[]): Promise<void> {
    const ids = await this.source.identify(rows);
    for (const [id, places] of groupBy(rows.keys(), (at) => ids[at] as string)) {
      if (this.settled.has(id)) continue;
      this.settled.add(id);
      // A key that two changes name is read twice, and is one row all the same.
      const copies = this.source.isBag ? places.slice(this.owed.get(id) ?? 0) : places.slice(0, 1);
      for (const at of copies) this.place({ id, row: rows[at] });
    }
  }

  /** Parallel to `values`. The target is asked once for all that it has not been asked for yet. */
  async having(index: RowIndex, values: Value[][]): Promise<KnownRow[][]> {
    const own = getOrMake(this.indexes, index, () => ({ upTo: 0, read: new Set<string>(), byName: new Map() }));
    const names = await index.name(values);
    const unread = values.filter((_, at) => own.read.size < own.read.add(names[at] as string).size);
    if (unread.length > 0) await this.admit(await index.read(unread));
    const fresh = this.versions.slice(own.upTo).filter(([, row]) => !valuesIn(row, index.columns).includes(null));
    own.upTo = this.versions.length;
    const freshNames = await index.name(fresh.map(([, row]) => valuesIn(row, index.columns)));
    for (const [at, version] of fresh.entries()) getOrMake(own.byName, freshNames[at], () => []).push(version);
    return names.map((name) => {
      const present = ((own.byName.get(name) ?? []) as Version[]).filter(([known, row]) => known.row === row);
      own.byName.set(name, present);
      return present.map(([known]) => known);
    });
  }
}
