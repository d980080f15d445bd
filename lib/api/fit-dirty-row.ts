import type { z } from 'zod';
import { shorten } from '../general/text.ts';
import type { DirtyRow } from '../store/dirty-rows.ts';
import type { RowWaits } from '../store/root-rows.ts';
import { answerBytes, MOST_ANSWER_BYTES } from './limits.ts';
import type { dirtyRowSchema } from './schemas.ts';

const SHOWN_CHARACTERS = 2000;

/**
 * Leaves out the longest values of a row that no answer could hold. They do not stay in `row` cut short, since a row
 * that is sent back as a correction would then write the stump.
 */
export function fitDirtyRow(whole: DirtyRow): Omit<z.input<typeof dirtyRowSchema>, keyof RowWaits> {
  let excess = answerBytes(whole) - MOST_ANSWER_BYTES;
  if (excess <= 0) return whole;
  if ('raw' in whole) return { ...whole, raw: shorten(whole.raw, SHOWN_CHARACTERS) };

  const cells = Object.entries(whole.row ?? {}).map(([name, value]) => ({ name, value, bytes: answerBytes(value) }));
  const truncated = new Map<string, { start: string; length: number }>();
  for (const { name, value, bytes } of cells.toSorted((a, b) => b.bytes - a.bytes)) {
    if (excess <= 0 || value === null) break;
    // The more values go, the less is shown of each.
    const shown = { start: shorten(value, Math.ceil(SHOWN_CHARACTERS / (truncated.size + 1))), length: value.length };
    truncated.set(name, shown);
    excess -= bytes - answerBytes(shown);
  }
  const key = Object.entries(whole.key ?? {}).map(([name, value]) => [name, value && shorten(value, SHOWN_CHARACTERS)]);
  return {
    ...whole,
    key: whole.key && Object.fromEntries(key),
    row: Object.fromEntries(cells.filter(({ name }) => !truncated.has(name)).map(({ name, value }) => [name, value])),
    truncated: Object.fromEntries(truncated),
  };
}
