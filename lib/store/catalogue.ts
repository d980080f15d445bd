// What the catalogue watch last saw of a task's tables.
import type { CatalogueEntry } from '../model/schema/catalogue.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import type { TableDelta } from '../model/state/deltas.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { blobPrefixOf, collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import { blobsOf } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstowCached } from './documents.ts';
import { sendRetry } from './send.ts';

/** Longer than any function that could still be about to read what an earlier look saw. */
const OLD_LOOK_SECONDS = 900;

export interface SeenTable extends CatalogueEntry {
  /** When it was first seen. */
  since: number;
}

/** By the table's id. */
export type SeenTables = Record<string, SeenTable>;

/** A notice goes behind the table's changes so far. Deltas hold at once, also for a table that stands still. */
export type Finding = { table: string; notice: SchemaNotice } | { table: string; deltas: TableDelta[] };

export interface LastLook extends Item {
  version: number;
  /** How the source was read. What was seen of it in another way does not compare. */
  feed: string;
  tables: Stowed;
  /** When it was, by Rowkeeper's clock and as `Catalogue.mark`. Only kept up where a table has partitions. */
  at: number;
  mark?: string;
  /** By id, each partitioned table's `emptiedAt` before that look. Looks that were stored without it go by `at`. */
  emptied?: Record<string, number>;
  notices: string[];
  /** Stored with the look that found them, so that a crash loses none. */
  unsent: Finding[];
}

const lastLookKey = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'catalogue' });

export const loadLastLook = ({ items }: Services, task: TaskIdentity) => items.get<LastLook>(lastLookKey(task));

export const seenTablesOf = async (services: Services, look: LastLook | undefined): Promise<SeenTables> =>
  look ? unstowCached<SeenTables>(services, look.tables) : {};

/** Without `seen`, the tables are as `last` saw them. Answers undefined if another look has been stored since. */
export async function storeLook(
  services: Services,
  task: TaskIdentity,
  last: LastLook | undefined,
  fields: Pick<LastLook, 'feed' | 'at' | 'mark' | 'emptied' | 'notices' | 'unsent'>,
  seen: SeenTables | undefined,
): Promise<LastLook | undefined> {
  const blob = `${blobPrefixOf(task)}catalogue/${services.newId()}`;
  const tables = !seen && last ? last.tables : await stow(services, seen ?? {}, blob, 2048);
  const look = { ...fields, ...lastLookKey(task), version: (last?.version ?? 0) + 1, tables };
  const isStored = await services.items.swap(look);
  const blobs = tables === last?.tables ? [] : blobsOf(isStored ? last?.tables : tables);
  if (blobs.length > 0) await sendRetry(services, { type: 'purge', garbage: { blobs } }, OLD_LOOK_SECONDS);
  return isStored ? look : undefined;
}
