// What a table's writer has noted for a watch.

import { getOrMake, groupBy, unique } from '../general/collections.ts';
import type { KeyWatch, KeyWrite, WriteNote } from '../model/state/key-watch.ts';
import type { Stowed } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstow, unstowCached } from './documents.ts';

const INLINE_BYTES = 2048;

function merged(writes: NonNullable<WriteNote['writes']>): WriteNote['writes'] {
  const alike = groupBy(writes, ({ places, ...write }) => JSON.stringify(write));
  return [...alike].map(([write, own]) => ({
    ...JSON.parse(write),
    places: unique(own.flatMap(({ places }) => places)),
  }));
}

/** Answers the watch's new `notes`. Small ones are merged, so a trickle of writes costs no object each. */
export async function addNote(services: Services, { notes }: KeyWatch, note: WriteNote, blob: string): Promise<Stowed> {
  const last: WriteNote = notes && 'text' in notes ? await unstow(services, notes) : { previous: notes };
  const next: WriteNote = {
    writes: note.writes && merged([...(last.writes ?? []), ...note.writes]),
    ids: note.ids && unique([...(last.ids ?? []), ...note.ids]),
    rows: note.rows && [...(last.rows ?? []), ...note.rows],
    previous: last.previous,
  };
  return stow(services, next, blob, INLINE_BYTES);
}

/** The newest first, down to the object `known`, which has been read before. */
export async function* notesOf(services: Services, { notes }: KeyWatch, known?: string) {
  for (let stowed = notes; stowed && !('blob' in stowed && stowed.blob === known); ) {
    const note: WriteNote = await unstowCached(services, stowed);
    yield { note, stowed };
    stowed = note.previous;
  }
}

/** By the keys' places, in no order. */
export async function writesOf(services: Services, watch: KeyWatch): Promise<Map<number, KeyWrite[]>> {
  const byPlace = new Map<number, KeyWrite[]>();
  for await (const { note } of notesOf(services, watch))
    for (const write of note.writes ?? [])
      for (const place of write.places) getOrMake(byPlace, place, () => []).push(write);
  return byPlace;
}

export async function documentsOf(services: Services, watch: KeyWatch | undefined): Promise<(Stowed | undefined)[]> {
  const documents = [watch?.keys];
  if (watch) for await (const { stowed } of notesOf(services, watch)) documents.push(stowed);
  return documents;
}
