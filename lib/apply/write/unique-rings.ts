// Rows that swapped unique values at the source lose the step between if they were dirty, or were copied meanwhile. No
// order writes them then, so they are all deleted first, and inserted again.

import { writableColumns } from '../../model/schema/target-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { Write } from '../../ports/target.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';

const MOST_ROUNDS = 8;

/** For entries that are each their key's last, and were refused for a unique value. */
export async function rewriteTogether(
  { transaction, rejections, phase }: Attempt,
  mapper: Mapper,
  clashing: Entry[],
): Promise<void> {
  const { table } = mapper;
  const columns = writableColumns(table.description);
  const rows = await rowsByKey(
    transaction,
    table,
    clashing.map(({ keyValues }) => keyValues as Value[]),
    columns,
  );
  // A row that is not there holds no value, so it is in no ring.
  let ring = clashing.flatMap((entry, at) => {
    const [row, { key, keyValues = [], write }] = [rows[at], entry];
    if (!row || !write) return [];
    const removal: Write = { op: 'delete', key, columns: table.keyColumns, values: keyValues };
    const values = valuesIn({ ...row, ...rowFrom(write.columns, write.values) }, columns);
    return { entry, removal, insert: { op: 'upsert', key, columns, values } satisfies Write };
  });
  for (let round = 0; round < MOST_ROUNDS && ring.length > 1; round++) {
    const refused = new Set<number>();
    const isKept = await transaction.attempt('immediate', async () => {
      for (const writes of [ring.map(({ removal }) => removal), ring.map(({ insert }) => insert)])
        for (const [at] of refused.size > 0 ? [] : await transaction.apply(table, writes, phase)) refused.add(at);
      return refused.size === 0;
    });
    if (isKept) for (const { entry } of ring) rejections.delete(entry);
    ring = isKept ? [] : ring.filter((_, at) => !refused.has(at));
  }
}
