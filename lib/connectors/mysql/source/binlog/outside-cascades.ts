// The writer follows cascades between the task's tables. Those that begin elsewhere, only the reader sees.
import { getOrMake, groupBy, unique } from '../../../../general/collections.ts';
import type { RowChange } from '../../../../model/changes/change.ts';
import type { RowEvent } from '../../../../model/relations/cascades.ts';
import { actionOn, unfollowed } from '../../../../model/relations/cascades.ts';
import type { AddedKey, ForeignKey, KeyRule } from '../../../../model/schema/foreign-keys.ts';
import { hasAction } from '../../../../model/schema/foreign-keys.ts';
import { splitName } from '../../../../model/schema/names.ts';
import type { CascadedRows } from '../../../../model/schema/structure.ts';
import type { Image } from '../../../../model/values/image.ts';
import { foreignKeysIn } from '../../foreign-keys.ts';
import type { MysqlPool } from '../../pool.ts';
import { type FollowedTables, noticed, type TableChange } from './followed.ts';

/** The parent's values, under the names of the child's columns. */
function referenceTo({ shape, values }: Image, { columns, parentColumns }: ForeignKey): Image {
  const places = parentColumns.map((name) => shape.columns.indexOf(name));
  const pick = <Cell>(cells: Cell[]) => places.map((at) => cells[at] ?? null);
  return { shape: { columns, hints: shape.hints && pick(shape.hints) }, values: pick(values) };
}

function cascadedBy(change: RowChange, event: RowEvent, key: ForeignKey): CascadedRows {
  const from = referenceTo(change.before ?? change, key);
  if (actionOn(key, event) === 'set-null') return { from, to: { ...from, values: from.values.map(() => null) } };
  return { from, to: change.before && referenceTo(change, key) };
}

export class OutsideCascades {
  private keys: Map<string, ForeignKey[]> | undefined;
  private readonly concerns = new Map<string, boolean>();
  /** By table, the second in which its drift was last told. */
  private readonly toldAt = new Map<string, number | undefined>();

  constructor(
    private readonly pool: MysqlPool,
    private readonly followed: FollowedTables,
    private readonly isAppendOnly = false,
  ) {}

  /** For when the task's tables or the source's keys may have changed. */
  forget(): void {
    this.keys = undefined;
    this.concerns.clear();
  }

  get isLoaded(): boolean {
    return this.keys !== undefined;
  }

  async load(): Promise<void> {
    const [schemas, keys] = [new Set(this.followed.schemas), [] as ForeignKey[]];
    for (const schema of schemas) {
      for (const key of (await this.pool.using((client) => foreignKeysIn(client, [schema]))).filter(hasAction)) {
        keys.push(key);
        schemas.add(splitName(key.parent).schema as string);
      }
    }
    this.keys = groupBy(keys, ({ parent }) => this.followed.fold(parent));
  }

  private readonly graph = {
    keysTo: (table: string) => this.keys?.get(this.followed.fold(table)) ?? [],
    rulesOf: (table: string) => this.followed.rulesOf(table),
    canFindRows: () => !this.isAppendOnly,
  };

  private referredIn = (table: string) => unique(this.graph.keysTo(table).flatMap((key) => key.parentColumns));

  private reachedFrom(from: string): Set<string> {
    const childrenOf = (table: string) => this.graph.keysTo(table).map(({ child }) => this.followed.fold(child));
    const reached = new Set(childrenOf(from));
    for (const table of reached) for (const child of childrenOf(table)) reached.add(child);
    return reached;
  }

  /** Whether a change of one table can cascade to the other. */
  reaches(from: string, to: string): boolean {
    return this.reachedFrom(from).has(this.followed.fold(to));
  }

  /** Whether it is one of the task's tables, or can cascade to one. */
  async touchesTask(from: string): Promise<boolean> {
    if (!this.isLoaded) await this.load();
    return [from, ...this.reachedFrom(from)].some((table) => this.followed.named(table));
  }

  /** The key as the writer needs it, if it can follow its cascades from the task's tables alone. */
  followable(child: string, parent: string, rule: KeyRule | undefined): Omit<AddedKey, 'addedAt'> | undefined {
    const [childId, parentId] = [child, parent].map((table) => this.followed.named(table)?.id);
    if (!rule || !childId || !parentId) return undefined;
    const key = { ...rule, name: `to ${parent}`, child, parent, deferrable: false, isPartial: false };
    const keysTo = (table: string) => (table === parent ? [key] : this.graph.keysTo(table));
    const isFollowed = (event: RowEvent) => unfollowed({ ...this.graph, keysTo }, parent, [], event).length === 0;
    if (!isFollowed('delete') || !isFollowed(rule.parentColumns)) return undefined;
    return { ...rule, name: key.name, child: childId, parent: parentId };
  }

  /**
   * For a key that is not followable. Those are read as they are now, so the cascades of one that has come and gone
   * since are unknown. A verify follows, which clears the drift if there were none.
   */
  noticesOfNewKey(child: string, parent: string): TableChange[] {
    if (this.reaches(parent, child)) return [];
    const reason = `A foreign key from ${child} to ${parent} was added and is gone again, so its cascades may have been missed.`;
    return [child, ...this.reachedFrom(child)].flatMap((table) =>
      (['drift', 'suspect'] as const).flatMap((kind) => noticed(this.followed.named(table), { kind, reason })),
    );
  }

  /**
   * Over a cascade's logged rows. Those serve where following would lose the trail, but never ahead of a key change
   * that the target is given too.
   */
  prefersFollowing(table: string, op: RowChange['op']): boolean {
    if (op === 'update' && !this.isAppendOnly && this.followed.rulesOf(table)) return true;
    const event = op === 'update' ? this.referredIn(table) : 'delete';
    return unfollowed(this.graph, table, [], event).every(({ kind }) => kind !== 'lost');
  }

  /** Whether the table's deletes and updates need a look. */
  concern(table: string): boolean {
    const isUnfollowed = (event: RowEvent) => unfollowed(this.graph, table, [], event).length > 0;
    return getOrMake(this.concerns, table, () => isUnfollowed('delete') || isUnfollowed(this.referredIn(table)));
  }

  /** What the task's tables must be told of these changes, which are of one event. */
  noticesFor(table: string, primaryKey: string[], changes: RowChange[], committedAt: number): TableChange[] {
    const referred = this.referredIn(table);
    const eventOf = ({ shape, values, before }: RowChange): RowEvent =>
      before
        ? shape.columns.filter((name, at) => referred.includes(name) && values[at] !== before.values[at])
        : 'delete';
    return [...groupBy(changes, (change) => JSON.stringify(eventOf(change)))].flatMap(([text, alike]) => {
      const event: RowEvent = JSON.parse(text);
      return unfollowed(this.graph, table, primaryKey, event).flatMap((one) => {
        if (one.kind === 'lost') return this.drift(one.table, table, one.through, committedAt);
        const rows = alike.map((change) => cascadedBy(change, event, one.key));
        return noticed(this.followed.named(one.key.child), { kind: 'cascaded', key: one.key.name, rows });
      });
    });
  }

  /** Each notice ends a batch, so a busy parent sends one a second. */
  private drift(table: string, from: string, key: string, committedAt: number): TableChange[] {
    const second = Math.floor(committedAt / 1000);
    if (this.toldAt.get(table) === second) return [];
    this.toldAt.set(table, second);
    const why = this.isAppendOnly
      ? 'its target cannot be searched for them'
      : "the task lacks that key's tables or columns";
    const reason = `A change of ${from} may have cascaded to its rows through the foreign key ${key}, and ${why}.`;
    return noticed(this.followed.named(table), { kind: 'drift', reason });
  }
}
