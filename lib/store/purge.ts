import { mapAll } from '../general/concurrency.ts';
import type { Garbage } from '../model/state/messages.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import { blobsOf } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { pagesOf } from './paging.ts';

const PAGES_AT_ONCE = 3;

/** Answers false if the deadline came first. What it had removed by then stays removed, so it can be called again. */
export async function purge(
  services: Services,
  garbage: Garbage,
  deadline = Number.POSITIVE_INFINITY,
): Promise<boolean> {
  const { items, blobs, secrets, clock } = services;
  for (const { pk, upTo } of garbage.partitions ?? []) {
    const between: [string, string] | undefined = upTo === undefined ? undefined : ['0', upTo];
    let isLate = false;
    async function* pagesInTime() {
      for await (const page of pagesOf<Item & { body?: Stowed }>(items, pk, { between, fields: ['body'] })) {
        yield page;
        isLate = page.length > 0 && clock.now() > deadline;
        if (isLate) return;
      }
    }
    await mapAll(
      pagesInTime(),
      async (page) => {
        await blobs.remove(blobsOf(...page.map(({ body }) => body)));
        await items.writeMany({ remove: page });
      },
      PAGES_AT_ONCE,
    );
    if (isLate) return false;
  }
  for (const prefix of garbage.prefixes ?? []) {
    for (let keys = await blobs.list(prefix); keys.length > 0; keys = await blobs.list(prefix)) {
      await blobs.remove(keys);
      if (clock.now() > deadline) return false;
    }
  }
  await blobs.remove(garbage.blobs ?? []);
  for (const name of garbage.secrets ?? []) await secrets.remove(name);
  return true;
}
