// The target's tables as one step sees them, with the foreign keys between them.

import { getOrMake, once, unique } from '../../general/collections.ts';
import type { ForeignKey } from '../../model/schema/foreign-keys.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import { isBag, tableOptions } from '../../model/shaping/planned-table.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf, tableIn, tablesIn } from '../../model/state/lane.ts';
import { isUnjudged } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { dependsOn } from '../../model/state/waiting.ts';
import type { DatabaseTarget, DescribedTable, TargetTable } from '../../ports/target.ts';
import { missingTable } from '../../ports/target.ts';
import type { KnownStructures } from '../../store/known-structures.ts';
import { type KnownStructure, NO_STRUCTURE, sourceColumnsOf } from '../../store/structures.ts';
import { Mapper } from '../rows/mapping.ts';

export interface Link extends Omit<ForeignKey, 'child' | 'parent'> {
  child: Side;
  parent: Side;
  key: ForeignKey;
}

export interface Side {
  name: string;
  /** The lane's tables that write to it: none for a table outside the task, several for a group. */
  members: Table[];
  /** Nothing identifies its rows. */
  isBag(): boolean;
  rows(): TargetTable;
}

/** A copy is no snapshot, so such a key is judged when the copy has caught up. Rows outside the task are never orphaned. */
export const isBeingCopied = ({ child, parent }: Link) =>
  child.members.length > 0 && [...child.members, ...parent.members].some(isUnjudged);

/** As far as is described: the tables' parents, and the children of all that their keys' actions can reach. */
function touchedBy(names: string[], described: Map<string, DescribedTable>): string[] {
  const keysOf = (name: string) => described.get(name)?.description.foreignKeys ?? [];
  const touched = names.flatMap(keysOf).flatMap(({ child, parent }) => [child, parent]);
  const actedOn = new Set(names);
  for (const name of actedOn) {
    for (const key of keysOf(name).filter(({ parent }) => parent === described.get(name)?.description.name)) {
      touched.push(key.child);
      if (hasAction(key)) actedOn.add(key.child);
    }
  }
  return touched;
}

export function mapperFor(
  described: DescribedTable,
  task: Task,
  own: Table,
  known: KnownStructure,
  now: number,
): Mapper {
  const { definition } = task;
  const table = described.open({
    ...tableOptions(own.planned, definition.groupColumn),
    sourceColumns: sourceColumnsOf(task, own, known),
  });
  return new Mapper(table, own.planned, definition, known, now, own.record.outdated?.columns);
}

export class OpenTables {
  private readonly mappers = new Map<string, Mapper>();
  private readonly links = new Map<TableDescription, { from: Link[]; to: Link[] }>();
  /** By a target table's name: the ids of the lane's tables that write to it. */
  private readonly writers = once(() => {
    const byName = new Map<string, string[]>();
    for (const { planned } of this.lane.tables) {
      const { name, root } = this.described.get(planned.target)?.description ?? {};
      for (const own of [name, root]) if (own) getOrMake(byName, own, () => []).push(planned.id);
    }
    return byName;
  });

  private constructor(
    private readonly lane: Lane,
    private readonly near: Set<string>,
    private readonly described: Map<string, DescribedTable>,
    private readonly structures: Map<string, KnownStructure>,
    private readonly now: number,
  ) {}

  /** Describes all that writing `written` can touch now, since the embedded PostgreSQL answers nothing during a transaction. */
  static async open(
    target: DatabaseTarget,
    lane: Lane & { structures: KnownStructures },
    written: Table[],
    now: number,
  ): Promise<OpenTables> {
    const near = new Set(idsOf(written).flatMap((id) => [id, ...dependsOn(lane.task, id, 'both')]));
    const described = new Map<string, DescribedTable>();
    const asked = new Set<string>();
    let wanted = lane.tables.filter(({ planned }) => near.has(planned.id)).map(({ planned }) => planned.target);
    const own = written.map(({ planned }) => planned.target);
    while (wanted.length > 0) {
      const found = await target.openAll(unique(wanted));
      for (const name of wanted) asked.add(name);
      for (const [name, table] of found) described.set(name, table).set(table.description.name, table);
      wanted = touchedBy(own, described).filter((name) => !described.has(name) && !asked.has(name));
    }
    const writable = lane.tables.filter(({ planned }) => described.has(planned.target));
    return new OpenTables(lane, near, described, await lane.structures.forWriting(lane, writable), now);
  }

  /** It was opened along with the tables that are written, unless its target is missing. */
  isNear({ planned }: Table): boolean {
    return this.near.has(planned.id);
  }

  has({ planned }: Table): boolean {
    return this.described.has(planned.target);
  }

  describedAs(name: string): DescribedTable {
    const table = this.described.get(name);
    if (!table) throw missingTable(name);
    return table;
  }

  /** Those that foreign keys join to the lane's tables, and that none of them writes. */
  namesOutside(): string[] {
    return unique([...this.described.values()].map(({ description }) => description.name)).filter(
      (name) => this.membersOf(name).length === 0,
    );
  }

  descriptionOf({ planned }: Table): TableDescription {
    return this.describedAs(planned.target).description;
  }

  mapperOf({ planned }: Pick<Table, 'planned'>): Mapper {
    return getOrMake(this.mappers, planned.id, () => {
      const known = this.structures.get(planned.id) ?? NO_STRUCTURE;
      const own = tableIn(this.lane, planned.id) as Table;
      return mapperFor(this.describedAs(planned.target), this.lane.task, { ...own, planned }, known, this.now);
    });
  }

  private membersOf(name: string): Table[] {
    // A step may save the lane between two questions, and the second must have the newer records.
    return tablesIn(this.lane, this.writers().get(name) ?? []);
  }

  private sideOf(name: string): Side {
    const members = this.membersOf(name);
    const keyed = members.find((table) => this.descriptionOf(table).name === name && !isBag(table.planned));
    const isKeyless = () => !keyed && this.describedAs(name).description.primaryKey.length === 0;
    const rows = once(() =>
      keyed ? this.mapperOf(keyed).table : this.describedAs(name).open({ isBag: isKeyless(), untouched: [] }),
    );
    return { name, members, isBag: isKeyless, rows };
  }

  /** The links from the table to its parents, and those to it from its children. */
  linksOf({ description }: TargetTable): { from: Link[]; to: Link[] } {
    return getOrMake(this.links, description, () => {
      const all = description.foreignKeys.map((key) => ({
        ...key,
        key,
        child: this.sideOf(key.child),
        parent: this.sideOf(key.parent),
      }));
      return {
        from: all.filter(({ child }) => child.name === description.name),
        to: all.filter(({ parent }) => parent.name === description.name),
      };
    });
  }

  isLinked({ table }: Mapper): boolean {
    const { from, to } = this.linksOf(table);
    return from.length + to.length > 0;
  }
}
