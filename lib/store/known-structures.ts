// What is known of the source tables of a lane. Once a table has started only its lane's writer changes that, so what
// was read stays good for as long as no other process has saved the lane.

import { LRUCache } from 'lru-cache';
import { getOrMake } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { isDatabase } from '../model/definition/definition.ts';
import type { Lane } from '../model/state/lane.ts';
import { idsOf } from '../model/state/lane.ts';
import type { Table } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import type { StoredLane } from './lanes.ts';
import { type KnownStructure, loadStructure, loadStructures, storeStructure } from './structures.ts';

const MOST_LANES = 1000;
const kept = new WeakMap<Services, LRUCache<string, KnownStructures>>();

export class KnownStructures {
  private readonly byTable = new Map<string, KnownStructure>();

  private constructor(
    private readonly services: Services,
    private readonly task: TaskIdentity,
    /** The lane's, as this process last saw or saved it. */
    public version: number,
  ) {}

  static of(services: Services, { task, id, version }: StoredLane): KnownStructures {
    const lanes = getOrMake(kept, services, () => new LRUCache({ max: MOST_LANES }));
    const name = `${task.incarnation} ${id}`;
    const identity = { id: task.id, incarnation: task.incarnation };
    if (lanes.get(name)?.version !== version) lanes.set(name, new KnownStructures(services, identity, version));
    return lanes.get(name) as KnownStructures;
  }

  async get(table: string): Promise<KnownStructure> {
    return this.byTable.get(table) ?? this.reload(table);
  }

  /** What a step that writes these tables needs, by their ids. */
  async forWriting({ task, state }: Lane, tables: Table[]): Promise<Map<string, KnownStructure>> {
    const { source, format } = task.definition;
    if (!isDatabase(source) && format !== 'canal' && format !== 'debezium') return new Map();
    await this.reloadAll(idsOf(tables).filter((id) => !this.byTable.has(id)));
    return new Map(
      await mapAll(tables, async ({ planned: { id }, record }) => {
        if ((await this.get(id)).foldsKeys && record.counters.dirty === 0 && !state.intent)
          await this.store(id, { ...(await this.reload(id)), foldsKeys: undefined });
        return [id, await this.get(id)] as const;
      }),
    );
  }

  /** Comes before any change: a writer may have stored one and died before it saved the lane. */
  async reload(table: string): Promise<KnownStructure> {
    const known = await loadStructure(this.services, this.task, table);
    this.byTable.set(table, known);
    return known;
  }

  async reloadAll(tables: string[]): Promise<void> {
    for (const [table, known] of await loadStructures(this.services, this.task, tables)) this.byTable.set(table, known);
  }

  /** After a writer has died: it may have stored a change without saving the lane. */
  forget(): void {
    this.byTable.clear();
  }

  async store(table: string, known: KnownStructure): Promise<void> {
    this.byTable.delete(table);
    await storeStructure(this.services, this.task, table, known);
  }
}
