// Finds each key's last state among one table's changes in bulk. Of a line it reads only the key.

import { copyBytes } from '../../general/bytes.ts';
import { chunksByWeight, getOrMake, sum } from '../../general/collections.ts';
import type { Bulk, LineLayout } from '../../model/changes/bulk.ts';
import { RUN, RUN_WIDTH } from '../../model/changes/bulk.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { valueOfField } from '../../model/values/copy-text.ts';
import type { Value } from '../../model/values/image.ts';

/** Lines of one layout, each with a key of its own. */
export interface LineSet {
  op: RowChange['op'];
  layout: LineLayout;
  /** A key's sets are written in this order. */
  stage: number;
  lines: Buffer;
  count: number;
}

export interface LastLines {
  sets: LineSet[];
  repeatsKeys: boolean;
  /** Of all changes, overtaken ones too. A key change counts as two. */
  count: number;
}

/** Deletes and updates free the unique values that inserts may need. */
const OPS: RowChange['op'][] = ['delete', 'update', 'insert'];
const [DELETE, INSERT] = [0, 2];
const NONE = -1;
/** A row whose updates leave out other columns each time would cost a statement for each. */
const MOST_STAGES = 30;
/** Small bulks are joined, so that they share sets. A large one stays where it is, which spares a copy. */
const JOINED_BYTES = 2_000_000;

/** The line's fields at these places, as they are spelt and with tabs between. Its text has a character for each byte. */
function fieldsOf(text: string, start: number, end: number, places: number[]): string {
  let fields: string | undefined;
  for (const place of places) {
    let from = start;
    for (let skipped = 0; skipped < place; skipped++) from = text.indexOf('\t', from) + 1;
    let to = from;
    while (to < end && text.charCodeAt(to) !== 9) to++;
    fields = fields === undefined ? text.slice(from, to) : `${fields}\t${text.slice(from, to)}`;
  }
  return fields ?? '';
}

/** The distinct spellings of these fields. Equal ones are equal values, and `valuesOfSpelling` reads them. */
export function spellingsIn(sets: LineSet[], placesOf: (layout: LineLayout) => number[]): Set<string> {
  const spellings = new Set<string>();
  for (const { layout, lines } of sets) {
    const [text, places] = [lines.toString('latin1'), placesOf(layout)];
    for (let start = 0, end = text.indexOf('\n'); end >= 0; start = end + 1, end = text.indexOf('\n', start))
      spellings.add(fieldsOf(text, start, end, places));
  }
  return spellings;
}

export const valuesOfSpelling = (spelling: string): Value[] =>
  (/[\x80-\xff]/.test(spelling) ? Buffer.from(spelling, 'latin1').toString() : spelling).split('\t').map(valueOfField);

function countOf({ runs }: Bulk): number {
  let count = 0;
  for (let at = 0; at < runs.length; at += RUN_WIDTH) count += runs[at + RUN.count] as number;
  return count;
}

/** A table's changes, numbered in their order. */
class Changes {
  readonly layouts: LineLayout[] = [];
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
  /** Its place in `OPS`, and that many more for each earlier write of its key that must come first. `NONE` if overtaken. */
  readonly stages: Int32Array;
  /** Its key's last earlier change that is not overtaken. */
  private readonly earlier: Int32Array;
  private readonly lastOfKey = new Map<string, number>();
  repeatsKeys = false;

  constructor(count: number) {
    [this.starts, this.ends] = [new Uint32Array(count), new Uint32Array(count)];
    [this.stages, this.earlier] = [new Int32Array(count), new Int32Array(count)];
  }

  add(key: string, op: number, layout: LineLayout, start: number, end: number): void {
    const { stages, earlier, layouts } = this;
    const own = layouts.push(layout) - 1;
    let last = this.lastOfKey.get(key) ?? NONE;
    let stage = op;
    this.lastOfKey.set(key, own);
    this.repeatsKeys ||= last !== NONE;
    // The delete stays, so that the new row keeps nothing of the old one.
    for (; last !== NONE && (op === DELETE || stages[last] !== DELETE); last = earlier[last] as number) {
      const old = stages[last] as number;
      if (layout.shape.unchanged && layouts[last] !== layout) {
        stage = old - (old % OPS.length) + OPS.length + op;
        break;
      }
      if (op !== DELETE && (layout.shape.unchanged || old === INSERT)) stage = old;
      stages[last] = NONE;
    }
    stages[own] = stage;
    earlier[own] = last;
    this.starts[own] = start;
    this.ends[own] = end;
  }
}

/** Of the changes from `first` up to `last`, whose lines are in `all`. */
function setsOf({ layouts, starts, ends, stages }: Changes, all: Buffer, first: number, last: number): LineSet[] {
  const spans = new Map<LineLayout, number[][]>();
  for (let at = first; at < last; at++) {
    const stage = stages[at] as number;
    if (stage === NONE) continue;
    const layout = layouts[at] as LineLayout;
    const byStage = spans.get(layout) ?? getOrMake(spans, layout, () => []);
    byStage[stage] ??= [];
    byStage[stage].push(at);
  }
  return [...spans].flatMap(([layout, byStage]) =>
    byStage.flatMap((numbers, stage) => {
      let size = 0;
      for (const at of numbers) size += (ends[at] as number) - (starts[at] as number);
      const lines = size === all.length ? all : Buffer.allocUnsafe(size);
      for (let next = 0, filled = 0; lines !== all && next < numbers.length; ) {
        const start = starts[numbers[next] as number] as number;
        let end = ends[numbers[next++] as number] as number;
        while (starts[numbers[next] as number] === end) end = ends[numbers[next++] as number] as number;
        filled = copyBytes(all, start, end, lines, filled);
      }
      return { op: OPS[stage % OPS.length] as RowChange['op'], layout, stage, lines, count: numbers.length };
    }),
  );
}

/** Adds the changes of a bulk whose lines begin at `first` in `text`. Answers false if one cannot be written unread. */
function readKeys(
  changes: Changes,
  { forms, runs }: Bulk,
  text: string,
  first: number,
  keyPlacesOf: (layout: LineLayout) => number[],
  isWhole: (layout: LineLayout) => boolean,
): boolean {
  const reading = forms.map(({ op, row, before }) => ({
    op: OPS.indexOf(op),
    row,
    before,
    places: keyPlacesOf(row),
    oldPlaces: before && keyPlacesOf(before),
  }));
  if (reading.some(({ places, oldPlaces = [] }) => places.length === 0 || [...places, ...oldPlaces].includes(NONE)))
    return false;
  for (let at = 0, start = first; at < runs.length; at += RUN_WIDTH) {
    const { op, row, before, places, oldPlaces } = reading[runs[at + RUN.form] as number] as (typeof reading)[number];
    for (let left = runs[at + RUN.count] as number; left > 0; left--) {
      const own = oldPlaces ? text.indexOf('\n', start) + 1 : start;
      const end = text.indexOf('\n', own);
      const key = fieldsOf(text, own, end, places);
      const oldKey = oldPlaces ? fieldsOf(text, start, own - 1, oldPlaces) : key;
      if (before && oldKey !== key) {
        if (!isWhole(row)) return false;
        changes.add(oldKey, DELETE, before, start, own);
        changes.add(key, INSERT, row, own, end + 1);
      } else changes.add(key, op, row, own, end + 1);
      start = end + 1;
    }
  }
  return true;
}

/**
 * A key change becomes a delete and an insert. Undefined if that would lose a column, since its row is not whole. With no
 * key, all changes must be inserts of one layout.
 */
export function lastLines(
  bulks: Bulk[],
  keyPlacesOf: (layout: LineLayout) => number[],
  isWhole: (layout: LineLayout) => boolean,
): LastLines | undefined {
  // Each message has its own objects for them.
  const interned = new Map<string, LineLayout>();
  const intern = (layout: LineLayout) => getOrMake(interned, JSON.stringify(layout), () => layout);
  const own = bulks.map((bulk) => ({
    ...bulk,
    forms: bulk.forms.map((form) => ({ ...form, row: intern(form.row), before: form.before && intern(form.before) })),
  }));
  const groups = chunksByWeight(own, JOINED_BYTES, ({ lines }) => lines.length).map((some) => ({
    bulks: some,
    lines: some.length === 1 ? (some[0] as Bulk).lines : Buffer.concat(some.map(({ lines }) => lines)),
    count: sum(some.map(countOf)),
  }));
  const forms = own.flatMap((bulk) => bulk.forms);
  const [count, [layout]] = [sum(groups.map((group) => group.count)), interned.values()];
  if (layout && interned.size === 1 && forms.every(({ op }) => op === 'insert')) {
    const sets = groups.map(({ lines, count }): LineSet => ({ op: 'insert', layout, stage: INSERT, lines, count }));
    return { sets, repeatsKeys: false, count };
  }

  const changes = new Changes(forms.some(({ before }) => before) ? 2 * count : count);
  const bounds = [0];
  for (const group of groups) {
    const text = group.lines.toString('latin1');
    let start = 0;
    for (const bulk of group.bulks) {
      if (!readKeys(changes, bulk, text, start, keyPlacesOf, isWhole)) return undefined;
      start += bulk.lines.length;
    }
    bounds.push(changes.layouts.length);
  }
  if (changes.stages.some((stage) => stage > MOST_STAGES)) return undefined;
  return {
    sets: groups.flatMap(({ lines }, at) => setsOf(changes, lines, bounds[at] as number, bounds[at + 1] as number)),
    repeatsKeys: changes.repeatsKeys,
    count: changes.layouts.length,
  };
}
