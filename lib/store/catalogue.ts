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
  /** Has `notices` and `unsent` in the item's place. A deploy can give each of 1,000 tables several. */
  lists?: Stowed;
}

type Lists = Pick<LastLook, 'notices' | 'unsent'>;

const lastLookKey = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'catalogue' });

export async function loadLastLook(services: Services, task: TaskIdentity): Promise<LastLook | undefined> {
  const look = await services.items.get<LastLook>(lastLookKey(task));
  return look?.lists ? { ...look, ...(await unstowCached<Lists>(services, look.lists)) } : look;
}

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
  const newBlob = () => `${blobPrefixOf(task)}catalogue/${services.newId()}`;
  const { notices, unsent } = fields;
  const tables = !seen && last ? last.tables : await stow(services, seen ?? {}, newBlob(), 2048);
  const lists = await stow(services, { notices, unsent } satisfies Lists, newBlob());
  const look = { ...fields, ...lastLookKey(task), version: (last?.version ?? 0) + 1, tables, lists };
  const isStored = await services.items.swap({ ...look, notices: [], unsent: [] });
  const [old, made] = [blobsOf(last?.tables, last?.lists), blobsOf(tables, lists)];
  const blobs = isStored ? old.filter((blob) => !made.includes(blob)) : made.filter((blob) => !old.includes(blob));
  if (blobs.length > 0) await sendRetry(services, { type: 'purge', garbage: { blobs } }, OLD_LOOK_SECONDS);
  return isStored ? look : undefined;
}
