// Compares one table's rows in doubt with the source, and says which rows below them that puts in doubt.

import { chunks, once, sum, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { RowQuery } from '../../model/state/doubts.ts';
import { nameOfQuery } from '../../model/state/doubts.ts';
import type { RepairRow } from '../../model/state/repair.ts';
import { stateOf } from '../../model/state/repair.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import { dirtyAmong, dirtyChangesOf } from '../../store/dirty-keys.ts';
import type { SourceKeys, SourceNode } from '../cascades/source-keys.ts';
import { layDirtyRows } from '../cascades/track.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Row } from '../rows/row.ts';
import { liveRows, rowFrom, rowOf, valuesIn } from '../rows/row.ts';

const KEYS_A_READ = 2000;

export class Comparison {
  readonly differing: RepairRow[] = [];
  /** The ids of those, by their `place`. */
  readonly ids: string[] = [];
  /** The `nameOfQuery` of everything that was looked at. */
  readonly names = new Set<string>();
  /** Rows were in doubt by a column that the source has dropped, so they cannot be found. */
  isBlind = false;
  private readonly seen = new Set<string>();
  private readonly asked = new Set<string>();
  private readonly layDirtyRows = once(() => layDirtyRows(this.session, this.node, this.keys.finder));

  constructor(
    private readonly session: LaneSession,
    private readonly source: Source,
    private readonly keys: SourceKeys,
    readonly node: SourceNode,
  ) {}

  private keyOf(row: Row): Value[] {
    return valuesIn(row, this.node.mapper.keyColumns);
  }

  private keyIn(image: Image): Value[] {
    const { mapper } = this.node;
    return this.keyOf(rowOf(mapper, image, mapper.keyColumns));
  }

  /** The keys of the rows that meet the query at the source, at the target or among the dirty rows. */
  async keysFor({ by: noted, values: given }: RowQuery): Promise<Value[][]> {
    const { table, mapper, rows, inbound } = this.node;
    const by = noted.map(mapper.nameOf);
    const values = given.filter((own) => this.asked.size < this.asked.add(JSON.stringify([by, own])).size);
    for (const own of values) this.names.add(nameOfQuery(by, own));
    if (values.length === 0 || `${by}` === `${mapper.keyColumns}`) return values;
    const isDropped = by.some((name) => !mapper.sourceColumns.includes(name));
    this.isBlind ||= isDropped;
    if (!by.every((name) => matchColumn(mapper.table.description.columns, name))) return [];
    const edge = inbound.find(({ columns }) => `${columns}` === `${by}`) ?? this.keys.fromOutside(table, '', by);
    await this.layDirtyRows();
    const known = (await rows.having(edge, values)).flat().map(({ row = {} }) => this.keyOf(row));
    const referring = isDropped ? [] : ((await this.source.readReferring?.(table.planned, by, values)) ?? []);
    return [...known, ...referring.map((image) => this.keyIn(image))];
  }

  async keysOfOrphans(): Promise<Value[][]> {
    const { table, mapper, inbound } = this.node;
    const found = [
      (await dirtyChangesOf(this.session.services, this.session.task, table)).map((change) => this.keyIn(change)),
    ];
    for (const { parent, columns: by, parentColumns: to } of inbound)
      if (parent)
        found.push(
          await this.keys.finder.findOrphans(mapper.table, parent.mapper.table, { by, to, columns: mapper.keyColumns }),
        );
    return found.flat();
  }

  /** Answers both sides' versions of the rows that differ. */
  private async compareSome(some: { key: Value[]; id: string }[]): Promise<Row[]> {
    const { services, task } = this.session;
    const { table, mapper, inbound } = this.node;
    const { keyColumns, sourceColumns } = mapper;
    const values = some.map(({ key }) => key);
    const columns = unique([...this.node.columns(), ...sourceColumns]);
    const present = await this.source.readRows(table.planned, keyColumns, values);
    const held = await liveRows(this.keys.finder, mapper, { by: keyColumns, values }, columns);
    const dirty = await dirtyAmong(
      services,
      task,
      table.record,
      some.map(({ id }) => id),
    );
    return some.flatMap(({ key, id }, at) => {
      const image = present[at];
      const [wanted, actual] = [image && rowOf(mapper, image, columns), held[at]?.[0]];
      const versions = [wanted, actual].filter((row) => row !== undefined);
      this.names.add(nameOfQuery(keyColumns, key));
      for (const row of versions)
        for (const edge of inbound) this.names.add(nameOfQuery(edge.columns, valuesIn(row, edge.columns)));
      const differs = (name: string) =>
        dirty.has(id) || !actual || mapper.spell(actual, [name]) !== mapper.spell(wanted ?? {}, [name]);
      const changed = wanted ? sourceColumns.filter(differs) : [];
      if (wanted ? changed.length === 0 : !actual && !dirty.has(id)) return [];
      const kind = !wanted ? 'extra' : actual ? 'different' : 'missing';
      const size = sum(image?.values.map((value) => value?.length ?? 0) ?? []);
      this.differing.push({ place: this.ids.push(id) - 1, kind, key, state: stateOf(image), columns: changed, size });
      return versions.length > 0 ? versions : [rowFrom(keyColumns, key)];
    });
  }

  /** A cascade that missed a row, or took it wrongly, has done the same to its children. Answers the queries for those. */
  async compare(keys: Value[][]): Promise<[SourceNode, RowQuery][]> {
    const { mapper, edges } = this.node;
    const whole = keys.filter((key) => !key.includes(null));
    const ids = await mapper.identify(whole);
    const unseen = whole
      .map((key, at) => ({ key, id: ids[at] as string }))
      .filter(({ id }) => this.seen.size < this.seen.add(id).size);
    const rows = (await mapAll(chunks(unseen, KEYS_A_READ), (some) => this.compareSome(some), 1)).flat();
    return edges.flatMap(({ child, columns: by, parentColumns }): [SourceNode, RowQuery][] => {
      const values = rows.map((row) => valuesIn(row, parentColumns)).filter((own) => !own.includes(null));
      return values.length > 0 && !isBag(child.table.planned) ? [[child, { by, values }]] : [];
    });
  }
}
