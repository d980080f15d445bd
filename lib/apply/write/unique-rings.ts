// Rows that swapped unique values at the source lose the step between if they were dirty, or were copied meanwhile. No
// order writes them then, so they are all deleted first, and inserted again.

import type { Value } from '../../model/values/image.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { referenceIn, rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';

const MOST_ROUNDS = 8;

/** For entries that are each their key's last, and were refused for a unique value. */
export async function rewriteTogether(
  { transaction, rejections, phase }: Attempt,
  mapper: Mapper,
  clashing: Entry[],
): Promise<void> {
  const { table } = mapper;
  const columns = table.description.columns.filter(({ computed }) => !computed).map(({ name }) => name);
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

/**
 * With the keys on, a user whose id changes cannot be deleted while posts refer to her email, nor inserted while the old
 * row has it. So a refused delete and a refused insert with the same referred values are made one change in place.
 */
export async function moveInPlace(
  { tables, transaction, rejections }: Attempt,
  mapper: Mapper,
  refused: Entry[],
): Promise<void> {
  const { table } = mapper;
  const those = (op: Write['op'], cause: DirtyCause) =>
    refused.filter((entry) => entry.write?.op === op && rejections.get(entry)?.cause === cause);
  for (const { parentColumns } of tables.linksOf(table).to) {
    const inserts = new Map(
      those('upsert', 'unique').map((entry) => [
        JSON.stringify(referenceIn(entry.write as Write, parentColumns)),
        entry,
      ]),
    );
    const deletes = inserts.size > 0 ? those('delete', 'foreign-key') : [];
    const rows = await rowsByKey(
      transaction,
      table,
      deletes.map(({ keyValues }) => keyValues as Value[]),
      parentColumns,
    );
    for (const [at, old] of deletes.entries()) {
      const next = inserts.get(JSON.stringify(valuesIn(rows[at] ?? {}, parentColumns)));
      if (!next || (await transaction.move(table, old.keyValues as Value[], next.write as Write))) continue;
      for (const entry of [old, next]) rejections.delete(entry);
    }
  }
}
