// The source's foreign keys whose actions its log leaves out, in the target's names.

import { memoized, unique } from '../../general/collections.ts';
import { carriesKey } from '../../model/relations/cascades.ts';
import type { SourceKey } from '../../model/relations/relations.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { keptColumn, targetNameOf } from '../../model/shaping/column-rules.ts';
import { isBag, tableOptions } from '../../model/shaping/planned-table.ts';
import type { Lane } from '../../model/state/lane.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { TargetTable } from '../../ports/target.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { Mapper } from '../rows/mapping.ts';

/** As much of a key as following it takes. */
export interface ChildLink extends Omit<SourceKey, 'parent'> {
  /** Missing where the parent is outside the task. */
  parent?: Mapper;
  child: Mapper;
  /** The child's rows. Those of a table without a key are taken by the link's own columns. */
  rows: TargetTable;
  /** Its columns in which the source calls texts equal that the target may not. */
  collated: string[];
  /** One such column is hashed, so that its texts cannot be compared. */
  hidesSpellings: boolean;
}

export interface SourceLink extends ChildLink {
  parent: Mapper;
  /** The target has the same key, with the same actions. */
  isMirrored: boolean;
}

/** In a group, each member's keys join only its own rows. */
export function scopeOf({ table, planned }: Mapper): { by: string[]; values: Value[] } {
  return planned.grouped ? { by: table.keyColumns.slice(0, 1), values: [planned.source] } : { by: [], values: [] };
}

export const isInKey = ({ rows, columns }: ChildLink) => columns.some((name) => rows.keyColumns.includes(name));

export class SourceLinks {
  constructor(
    private readonly lane: Lane,
    private readonly tables: OpenTables,
  ) {}

  private namesIn(table: Table, names: string[]): string[] {
    const { columns } = this.tables.descriptionOf(table);
    return names.flatMap((name) => matchColumn(columns, targetNameOf(table.planned, name))?.name ?? []);
  }

  private link(table: Table, key: SourceKey): SourceLink[] {
    const { lane, tables } = this;
    const above = tableIn(lane, key.parent);
    if (!above || !tables.has(above) || !carriesKey(key, table.planned, above.planned)) return [];
    const [columns, parentColumns] = [this.namesIn(table, key.columns), this.namesIn(above, key.parentColumns)];
    if (columns.length < key.columns.length || parentColumns.length < key.columns.length) return [];
    const [child, parent] = [tables.mapperOf(table), tables.mapperOf(above)];
    const isMirrored = tables
      .linksOf(child.table)
      .from.some(
        (own) =>
          own.parent.name === parent.table.description.name &&
          `${[own.columns, own.onDelete, own.onUpdate]}` === `${[columns, key.onDelete, key.onUpdate]}`,
      );

    // The target's own key admits no row that spells its parent otherwise.
    const spelling = this.spellingIn(child, isMirrored ? [] : columns);
    const rows = this.rowsOf(child, columns);
    return [{ ...key, columns, parentColumns, parent, child, rows, isMirrored, ...spelling }];
  }

  private spellingIn(
    { planned, table, nameOf }: Mapper,
    columns: string[],
  ): Pick<ChildLink, 'collated' | 'hidesSpellings'> {
    const { collations = {} } = relationsOf(this.lane.task, planned.id);
    const loose = Object.entries(collations).flatMap(([sourceName, collation]) => {
      const name = nameOf(targetNameOf(planned, sourceName));
      const type = columns.includes(name) ? matchColumn(table.description.columns, name)?.type : undefined;
      const isHashed = keptColumn(planned, sourceName)?.mask !== undefined;
      return type?.kind === 'text' && (isHashed || type.collation !== collation) ? [{ name, isHashed }] : [];
    });
    return {
      collated: loose.filter(({ isHashed }) => !isHashed).map(({ name }) => name),
      hidesSpellings: loose.some(({ isHashed }) => isHashed),
    };
  }

  private rowsOf({ planned, table }: Mapper, key: string[]): TargetTable {
    if (!isBag(planned)) return table;
    const options = tableOptions(planned, this.lane.task.definition.groupColumn);
    return this.tables.describedAs(planned.target).open({ ...options, isBag: false, key });
  }

  /** For a parent whose values come under the names of the child's own columns. */
  fromOutside(child: Mapper, name: string, columns: string[]): ChildLink {
    const rows = this.rowsOf(child, columns);
    const actions = { onDelete: 'cascade', onUpdate: 'cascade' } as const;
    return { name, child, rows, columns, parentColumns: columns, ...actions, ...this.spellingIn(child, columns) };
  }

  private readonly all = memoized((lane: Lane) =>
    lane.tables
      .filter((table) => this.tables.has(table))
      .flatMap((table) => relationsOf(lane.task, table.planned.id).sourceKeys.flatMap((key) => this.link(table, key))),
  );

  readonly from = memoized((mapper: Mapper) => this.all(this.lane).filter(({ child }) => child === mapper));
  readonly to = memoized((mapper: Mapper) => this.all(this.lane).filter(({ parent }) => parent === mapper));
  readonly referred = memoized((mapper: Mapper) => unique(this.to(mapper).flatMap((link) => link.parentColumns)));

  /** The table's columns that a cascade from outside the task can change. */
  outsideColumns({ planned, nameOf }: Mapper): string[] {
    const { outsideColumns = [] } = relationsOf(this.lane.task, planned.id);
    return outsideColumns.map((name) => nameOf(targetNameOf(planned, name)));
  }

  /** Every link that a change of the table can act through. */
  readonly below = memoized((mapper: Mapper) => {
    const links = new Set(this.to(mapper));
    for (const { child } of links) for (const link of this.to(child)) links.add(link);
    return [...links];
  });

  /**
   * A row that is made again after a cascade took it would
   * hide its old children from that cascade, and one that takes a deleted row's value would lose its new ones to it.
   */
  mayPassDelete(written: Mapper, deleted: Mapper): boolean {
    if (this.to(written).length === 0) return true;
    const isKeptApart = written !== deleted || this.referred(written).join() === written.keyColumns.join();
    return isKeptApart && !this.below(deleted).some(({ child }) => child === written);
  }
}
