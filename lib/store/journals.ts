// A lane of several tables keeps their records in one document, its journal, so that a batch costs the same few writes
// for any number of tables. A table's own item then only names the lane, until the table leaves it.

import { LRUCache } from 'lru-cache';
import { getOrMake } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import type { LaneState } from '../model/state/lane.ts';
import type { TableRecord } from '../model/state/table.ts';
import { tablePrefix } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { MissingDocument, stow, unstow } from './documents.ts';
import { queryAll } from './paging.ts';

export interface LaneItem extends Item, LaneState {
  version: number;
  /** The version of the task by which it was last saved. */
  taskVersion?: number;
  journal?: Stowed;
}

/** By table. One of stored format 2 has only the records that changed last. */
export type Journal = Map<string, TableRecord>;

const READ_TRIES = 10;
const MOST_KEPT_RECORDS = 5000;
const kept = new WeakMap<Services, LRUCache<string, { blob: string; journal: Journal }>>();

const keptBy = (services: Services) =>
  getOrMake(
    kept,
    services,
    () => new LRUCache({ maxSize: MOST_KEPT_RECORDS, sizeCalculation: ({ journal }) => journal.size }),
  );

const journalFrom = (records: TableRecord[]): Journal => new Map(records.map((record) => [record.sk, record]));

export const laneKey = (task: TaskIdentity, id: string) => ({ pk: collectionOf(task, 'state'), sk: id });

export async function stowJournal(services: Services, task: TaskIdentity, id: string, records: TableRecord[]) {
  const stowed = await stow(services, records, `${tablePrefix(task, id)}journals/${services.newId()}`);
  if ('blob' in stowed) keptBy(services).set(`${task.incarnation} ${id}`, { ...stowed, journal: journalFrom(records) });
  return stowed;
}

async function journalOf(services: Services, task: TaskIdentity, { sk, journal: stowed }: LaneItem): Promise<Journal> {
  const name = `${task.incarnation} ${sk}`;
  const known = keptBy(services).get(name);
  if (stowed && 'blob' in stowed && known?.blob === stowed.blob) return known.journal;
  const journal = journalFrom(stowed ? await unstow<TableRecord[]>(services, stowed, 'journal') : []);
  if (stowed && 'blob' in stowed) keptBy(services).set(name, { ...stowed, journal });
  return journal;
}

export interface JournaledLane {
  item: LaneItem;
  journal: Journal;
}

/** Leaves out the lanes that have never been saved. */
export async function readLanes(services: Services, task: TaskIdentity, ids: string[]): Promise<JournaledLane[]> {
  async function read(some: string[], tries: number): Promise<JournaledLane[]> {
    const items = await services.items.getMany<LaneItem>(some.map((id) => laneKey(task, id)));
    const lanes = await mapAll(items, (item) =>
      journalOf(services, task, item).then(
        (journal) => [{ item, journal }],
        // Its writer has saved the next one meanwhile.
        (error) => (error instanceof MissingDocument && tries > 1 ? read([item.sk], tries - 1) : Promise.reject(error)),
      ),
    );
    return lanes.flat();
  }
  return read(ids, READ_TRIES);
}

/** For a deleted task, whose journals go at once. Its tables' items are what finds their dirty and held rows later. */
export async function writeOutJournals(services: Services, task: TaskIdentity): Promise<void> {
  const lanes = await queryAll<LaneItem>(services.items, collectionOf(task, 'state'), { between: ['lane-', 'lane-~'] });
  for (const item of lanes.filter(({ stage }) => stage !== 'closed')) {
    const journal = await journalOf(services, task, item).catch((error) =>
      error instanceof MissingDocument ? journalFrom([]) : Promise.reject(error),
    );
    await services.items.writeMany({ put: [...journal.values()] });
  }
}
