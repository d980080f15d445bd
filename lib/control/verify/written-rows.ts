// The rows that a table's writer has written while the table is read. A long read meets more than fit in memory, so
// only their hashes are kept: a row may pass for written that was not, and is then looked at again.

import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { digest } from '../../general/text.ts';
import type { WriteNote } from '../../model/state/key-watch.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import type { Table } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { hashOf } from '../../store/dirty-index.ts';
import { fetchBytes } from '../../store/documents.ts';
import { notesOf } from '../../store/write-notes.ts';
import { Bits } from './buckets.ts';
import type { Invocation } from './invocation.ts';
import { WATCH_MS } from './invocation.ts';
import type { Pair } from './pair.ts';
import type { Written } from './sifting.ts';

const HASHES = 2 ** 26;

/** It lasts through a read, beside the watches of the batches of suspects. */
export const everyRowWatch = (operation: string) => `${operation}#all`;

const nameOf = ({ run }: Invocation, { watch }: Written) => ({
  operation: everyRowWatch(run.operation),
  number: watch,
});

/** Another for each watch, so that a busy row does not hide the same quiet one twice. */
const placeOf = ({ watch }: Written, id: string) => hashOf(`${watch} ${id}`) % HASHES;

/** Again for a watch that stands, it makes that one last longer. */
export const watchEveryRow = (invocation: Invocation, table: string, written: Written) =>
  invocation.beginWatch(table, nameOf(invocation, written));

export async function watchOf(invocation: Invocation, table: string, written: Written) {
  const [{ record }] = (await invocation.load([table])) as [Table];
  return watchNamed(record, nameOf(invocation, written));
}

const bitsOf = async ({ services }: Invocation, { bits }: Written) =>
  new Bits(HASHES, bits && inflateRawSync(await fetchBytes(services, bits)));

const idsIn = async ({ source }: Pair, { ids, rows = [] }: WriteNote) =>
  ids ?? source.idsOf(rows.flatMap(({ shape, values }) => values.map((own) => ({ shape, values: own }))));

/** Takes in the writer's new notes. The object that this replaces goes to `spent`. */
export async function writtenByNow(invocation: Invocation, table: string, written: Written, spent: Stowed[]) {
  const watch = await watchOf(invocation, table, written);
  if (written.isAll || !watch || watch.isVoid || watch.until <= invocation.now)
    return { ...written, isAll: true } satisfies Written;
  if (watch.until < invocation.now + WATCH_MS / 2) await watchEveryRow(invocation, table, written);
  const latest = watch.notes && digest(JSON.stringify(watch.notes));
  if (latest === written.latest) return written;
  const [pair, bits] = [await invocation.pairOf(table), await bitsOf(invocation, written)];
  let latestBlob: string | undefined;
  for await (const { note, stowed } of notesOf(invocation.services, watch, written.latestBlob)) {
    if ('blob' in stowed) latestBlob ??= stowed.blob;
    for (const id of await idsIn(pair, note)) bits.add(placeOf(written, id));
  }
  if (written.bits) spent.push(written.bits);
  const stored = await invocation.stowBytes(deflateRawSync(bits.bytes, { level: 1 }));
  return { ...written, bits: stored, latest, latestBlob: latestBlob ?? written.latestBlob } satisfies Written;
}

export async function writtenTest(invocation: Invocation, written: Written): Promise<(id: string) => boolean> {
  if (written.isAll || !written.bits) return () => Boolean(written.isAll);
  const bits = await bitsOf(invocation, written);
  return (id) => bits.has(placeOf(written, id));
}
