// The source's foreign keys whose actions its feed leaves out, for the walker.

import { unique } from '../../general/collections.ts';
import { carriesKey } from '../../model/relations/cascades.ts';
import type { SourceKey } from '../../model/relations/relations.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { targetNameOf } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { CommittedRows } from '../lane/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { liveRows, valuesIn } from '../rows/row.ts';
import { KnownRows } from './known-rows.ts';
import { Spellings } from './spellings.ts';
import type { KeyEdge, WalkedTable } from './walk.ts';

export interface SourceEdge extends KeyEdge<SourceNode> {
  key: Pick<SourceKey, 'name' | 'doubtedUntil' | 'isDropped'>;
  /** Missing where the parent is outside the task. */
  parent?: SourceNode;
  /** A column is hashed whose texts the source compares loosely, so a child that spells it otherwise is not found. */
  hidesSpellings: boolean;
}

export interface SourceNode extends WalkedTable<SourceEdge> {
  table: Table;
  mapper: Mapper;
  /** The keys from it. */
  inbound: SourceEdge[];
  /** What is known of each row. */
  columns(): string[];
}

/** By the target's names. */
type Key = Pick<SourceEdge, 'key' | 'columns' | 'parentColumns' | 'onDelete' | 'onUpdate' | 'nulledColumns'>;

/** Every key that a change of these tables can act through. */
export function edgesBelow(edges: SourceEdge[]): SourceEdge[] {
  const all = new Set(edges);
  for (const { child } of all) for (const edge of child.edges) all.add(edge);
  return [...all];
}

export class SourceKeys {
  private readonly nodes = new Map<string, SourceNode>();

  constructor(
    private readonly lane: Lane,
    private readonly tables: OpenTables,
    readonly finder: CommittedRows,
    private readonly source: Source | undefined,
    /** Tables whose rows at the target count for nothing, since the batch empties them first. */
    private readonly emptied = new Set<string>(),
  ) {}

  private namesIn(table: Table, names: string[]): string[] {
    const { columns } = this.tables.descriptionOf(table);
    return names.flatMap((name) => matchColumn(columns, targetNameOf(table.planned, name))?.name ?? []);
  }

  /** Without a database source, the target's keys are taken to be the source's. */
  private keysTo(parent: Table): [Table, Key][] {
    const { lane, tables } = this;
    if (!this.source) {
      const links = tables
        .linksOf(tables.mapperOf(parent).table)
        .to.filter((link) => hasAction(link) && !link.isPartial);
      return links.flatMap((link) => link.child.members.map((child): [Table, Key] => [child, link]));
    }
    return lane.tables
      .filter((table) => tables.isNear(table))
      .flatMap((child) =>
        relationsOf(lane.task, child.planned.id).sourceKeys.flatMap((key): [Table, Key][] => {
          if (key.parent !== parent.planned.id || !carriesKey(key, child.planned, parent.planned)) return [];
          const [columns, parentColumns] = [this.namesIn(child, key.columns), this.namesIn(parent, key.parentColumns)];
          const isWhole = columns.length === key.columns.length && parentColumns.length === key.columns.length;
          return isWhole ? [[child, { ...key, key, columns, parentColumns }]] : [];
        }),
      );
  }

  /** With all the tables below it. */
  nodeOf(table: Table): SourceNode {
    const known = this.nodes.get(table.planned.id);
    if (known) return known;
    const mapper = this.tables.mapperOf(table);
    const isKeyless = isBag(table.planned);
    const identify = async (rows: Row[]) =>
      isKeyless
        ? rows.map((row) => mapper.spell(row, mapper.sourceColumns))
        : mapper.identify(rows.map((row) => valuesIn(row, mapper.keyColumns)));
    const node: SourceNode = {
      table,
      mapper,
      rows: new KnownRows({ isBag: isKeyless, identify }),
      edges: [],
      inbound: [],
      columns: () =>
        unique([
          ...(isKeyless ? mapper.sourceColumns : mapper.keyColumns),
          ...node.edges.flatMap(({ parentColumns }) => parentColumns),
          ...node.inbound.flatMap(({ columns }) => columns),
        ]),
    };
    this.nodes.set(table.planned.id, node);
    for (const [child, key] of this.keysTo(table)) node.edges.push(this.edgeTo(this.nodeOf(child), key, node));
    return node;
  }

  get all(): SourceNode[] {
    return [...this.nodes.values()];
  }

  private edgeTo(child: SourceNode, key: Key, parent?: SourceNode): SourceEdge {
    const { lane, finder, source, tables } = this;
    const { mapper } = child;
    const spellings = new Spellings(relationsOf(lane.task, mapper.planned.id), mapper, key.columns, source);
    // The target's own key admits no row that spells its parent otherwise.
    const isMirrored = tables.linksOf(mapper.table).from.some(({ columns }) => `${columns}` === `${key.columns}`);
    const read = async (given: Value[][]) => {
      if (this.emptied.has(mapper.planned.id)) return [];
      const values = isMirrored ? given : await spellings.atTarget(finder, given);
      return (await liveRows(finder, mapper, { by: key.columns, values }, child.columns())).flat();
    };
    const edge = {
      ...key,
      parent,
      child,
      read,
      name: (values: Value[][]) => spellings.name(values),
      hidesSpellings: spellings.areHidden && !isMirrored,
    };
    child.inbound.push(edge);
    return edge;
  }

  /** For a parent that the task does not carry, whose values come under the names of the child's own columns. */
  fromOutside(table: Table, name: string, columns: string[]): SourceEdge {
    const child = this.nodeOf(table);
    const known = child.inbound.find((edge) => !edge.parent && `${edge.columns}` === `${columns}`);
    return (
      known ??
      this.edgeTo(child, { key: { name }, columns, parentColumns: columns, onDelete: 'cascade', onUpdate: 'cascade' })
    );
  }
}
