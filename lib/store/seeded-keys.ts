// The keys of the rows that a full sync has written without their references, page by page, until its copy has ended.

import { deserialize } from '../model/migrations/migrations.ts';
import { tablePrefix } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { serialize } from '../model/stored/stored.ts';
import type { Value } from '../model/values/image.ts';
import type { Services } from '../ports/services.ts';

const prefixOf = (task: TaskIdentity, table: string) => `${tablePrefix(task, table)}seeded/`;

export const keepSeededKeys = ({ blobs, newId }: Services, task: TaskIdentity, table: string, keys: Value[][]) =>
  blobs.put(prefixOf(task, table) + newId(), Buffer.from(serialize({ keys })));

/** Any one page, with the blob to remove once it has been dealt with. */
export async function nextSeededKeys({ blobs }: Services, task: TaskIdentity, table: string) {
  const [blob] = await blobs.list(prefixOf(task, table));
  const bytes = blob && (await blobs.get(blob));
  return bytes ? { blob, keys: deserialize<{ keys: Value[][] }>(bytes.toString()).keys } : undefined;
}
