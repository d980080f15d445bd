// The keys that an ignore took. Each step of each table keeps its own, and they become one file when first asked for.

import { Readable } from 'node:stream';
import { chunks } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { shownName } from '../model/shaping/planned-table.ts';
import type { Operation } from '../model/state/operation.ts';
import type { Table } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { sortable } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { readDirtyKey } from './dirty-list.ts';
import type { DirtyItem } from './dirty-rows.ts';
import { operationPrefix, partsOf } from './operations.ts';

const AT_A_TIME = 16;

const stepKey = (task: TaskIdentity, operation: string, table: string, step: number) =>
  `${operationPrefix(task, operation)}${table}-${sortable(step, 6)}`;

/** Called before the step's rows are removed, so that a crash loses no key. Steps count from 0. */
export async function keepIgnoredKeys(
  services: Services,
  task: TaskIdentity,
  { operation, table, step }: { operation: string; table: Table; step: number },
  items: DirtyItem[],
): Promise<void> {
  const lineOf = async (item: DirtyItem) => {
    const key = await readDirtyKey(services, table, item);
    return `${JSON.stringify({ table: shownName(table.planned), key, cause: item.cause })}\n`;
  };
  const lines = await mapAll(items, lineOf);
  await services.blobs.put(stepKey(task, operation, table.planned.id, step), Buffer.from(lines.join('')));
}

/** For an ignore that is over. Answers the file's key in the bucket. */
export async function ignoredKeysFile(services: Services, task: TaskIdentity, operation: Operation): Promise<string> {
  if (operation.ignoredKeys) return operation.ignoredKeys;
  const { blobs, items } = services;
  const steps = partsOf(operation).flatMap(([table, { keyFiles = 0 }]) =>
    Array.from({ length: keyFiles }, (_, step) => stepKey(task, operation.sk, table, step)),
  );
  async function* contents() {
    for (const some of chunks(steps, AT_A_TIME))
      yield* (await mapAll(some, (key) => blobs.get(key))).filter((bytes) => bytes !== undefined);
  }
  const fileName = `${task.id}-ignored-keys.ndjson`;
  const ignoredKeys = operationPrefix(task, operation.sk) + fileName;
  await blobs.upload(ignoredKeys, Readable.from(contents()), { contentType: 'application/x-ndjson', fileName });
  await items.set(operation, { ignoredKeys });
  return ignoredKeys;
}
