// A table whose rows refer to later rows, or to a table that is filled after it, is copied twice. The first pass only
// puts the rows there, so that the second finds every parent. It counts nothing, and the second pass judges.

import { unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { awaitsEmptying, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { mayWrite } from '../../model/state/waiting.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Shape, Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import { keepSeededKeys } from '../../store/seeded-keys.ts';
import type { Link, OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf, openTables, repeatably, sceneFor } from '../lane/target.ts';
import { writeEntries } from '../related/write-entries.ts';
import { entriesOf } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import type { Mapper } from '../rows/mapping.ts';

/** Bounds the parents that one page may draw in. Rows beyond that wait as dirty rows until their parents have come. */
const MOST_DRAWN_ROWS = 100_000;
const MOST_DRAWS = 500;

interface Seeds {
  table: Table;
  changes: RowChange[];
}

const placesOf = (mapper: Mapper, shape: Shape, columns: string[]) =>
  columns.map((name) => shape.columns.findIndex((given) => mapper.nameOf(given) === name));

/** Sets a reference ahead to null, or to the row itself. Answers false where neither is allowed. */
function standIn(mapper: Mapper, link: Link, changes: RowChange[]): boolean {
  const { shape } = changes[0] as RowChange;
  const [places, own] = [placesOf(mapper, shape, link.columns), placesOf(mapper, shape, link.parentColumns)];
  const isNullable = link.columns.map((name) => matchColumn(mapper.table.description.columns, name)?.nullable);
  const touchesKey = link.columns.some(
    (name, at) => mapper.keyColumns.includes(name) && name !== link.parentColumns[at],
  );
  const mayPointHome = link.child.name === link.parent.name && !touchesKey && !own.includes(-1);
  if (!isNullable.includes(true) && !mayPointHome) return false;
  for (const { values } of changes) {
    for (const [at, place] of places.entries()) {
      if (place === -1) continue;
      if (isNullable[at]) values[place] = null;
      else if (!isNullable.includes(true)) values[place] = values[own[at] as number] ?? null;
    }
  }
  return true;
}

class Seeder {
  readonly all: Seeds[] = [];
  private readonly asked = new Set<string>();
  private drawn = 0;

  constructor(
    private readonly session: LaneSession,
    private readonly source: Source,
    private readonly tables: OpenTables,
  ) {}

  /** Only rows that the target lacks, or a stand-in would replace a reference that has been copied already. */
  private async missingParents(link: Link, parent: Table, references: Value[][]): Promise<RowChange[]> {
    const isNew = (values: Value[]) =>
      this.asked.size < this.asked.add(JSON.stringify([parent.planned.id, link.parentColumns, values])).size;
    const values = references.filter((one) => !one.includes(null) && isNew(one));
    const found = await (await databaseOf(this.session)).findCommitted(link.parent.rows(), {
      by: link.parentColumns,
      values,
      columns: [],
    });
    const missing = values.filter((_, at) => found[at]?.length === 0);
    const rows = missing.length > 0 ? await this.source.readRows(parent.planned, link.parentColumns, missing) : [];
    return rows.flatMap((row) => (row ? [{ op: 'insert' as const, ...row }] : []));
  }

  /** Adds the rows, and then the parents that they cannot do without. */
  async add(first: Seeds): Promise<void> {
    const { task } = this.session;
    const rankOf = ({ planned }: Table) => relationsOf(task, planned.id).rank;
    this.all.push(first);
    for (const { table, changes } of this.all) {
      const mapper = this.tables.mapperOf(table);
      for (const link of this.tables.linksOf(mapper.table).from) {
        const [parent] = link.parent.members;
        if (!parent || !needsSync(parent) || (rankOf(parent) >= rankOf(table) && standIn(mapper, link, changes)))
          continue;
        if (
          awaitsEmptying(parent) ||
          !mayWrite(task, parent) ||
          this.drawn > MOST_DRAWN_ROWS ||
          this.all.length > MOST_DRAWS
        )
          continue;
        const places = placesOf(mapper, (changes[0] as RowChange).shape, link.columns);
        const parents = await this.missingParents(
          link,
          parent,
          changes.map(({ values }) => places.map((at) => values[at] ?? null)),
        );
        if (parents.length > 0) this.all.push({ table: parent, changes: parents });
        this.drawn += parents.length;
      }
    }
  }
}

export async function seed(session: LaneSession, source: Source, table: Table, changes: RowChange[]): Promise<void> {
  const filling = session.tables.filter((one) => needsSync(one) && mayWrite(session.task, one));
  const tables = await openTables(session, filling);
  const seeder = new Seeder(session, source, tables);
  await seeder.add({ table, changes });
  const entries = await mapAll(
    seeder.all,
    (seeds) => {
      const mapper = tables.mapperOf(seeds.table);
      return entriesOf(seeds.changes, mapper, new Images(mapper.nameOf), session.services.newId);
    },
    1,
  );
  for (const [
    at,
    {
      table: { planned },
    },
  ] of seeder.all.entries()) {
    const { refersAhead, sourceKeys } = relationsOf(session.task, planned.id);
    const keys = (entries[at] ?? []).flatMap(({ keyValues }) => (keyValues ? [keyValues] : []));
    if (refersAhead && sourceKeys.length > 0) await keepSeededKeys(session.services, session.task, planned.id, keys);
  }
  await repeatably(session, async (transaction) => {
    const scene = await sceneFor(
      session,
      { tables, transaction, phase: 'full' },
      unique(seeder.all.map((seeds) => seeds.table)),
      false,
    );
    await writeEntries(scene, entries.flat(), new Map());
    return true;
  });
}
