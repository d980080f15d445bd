// Makes each entry stand alone. An update is laid over whatever came before it for its key, whether that was written
// or not, so the result does not depend on the target's verdicts and can be found before any write.

import { hasRepeatedKeys } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import type { Image, Shape, Value } from '../../model/values/image.ts';
import { MISSING_ROW } from '../../model/values/values.ts';
import type { DirtyChange } from '../../store/dirty-rows.ts';
import type { Entry } from './entries.ts';
import type { Images } from './images.ts';
import type { Mapper } from './mapping.ts';
import type { RowFinder } from './row.ts';

/** The target's own cascade may have moved the row already, just before the change that tells of that. */
export const mayHaveMoved = ({ actedOn, keyColumns }: Mapper) => keyColumns.some((name) => actedOn.includes(name));

/** Whether a key change needs columns from its old row. */
export const leavesOut = (mapper: Mapper, { shape }: Image) =>
  !mapper.layoutOf(shape).isWhole || mapper.kept.length > mapper.carried.length;

/** Reads the old keys' rows, from which key changes take the columns that they leave out. */
export async function readCarried(
  finder: RowFinder,
  mapper: Mapper,
  entries: Entry[],
): Promise<Map<Entry, Image | undefined>> {
  const { table, kept } = mapper;
  const moves = entries.filter(
    ({ movedFrom, keyValues, change }) => keyValues && movedFrom?.keyValues && leavesOut(mapper, change as RowChange),
  );
  if (moves.length === 0) return new Map();
  const shape = { columns: kept };
  const sought = [...moves.map(({ movedFrom }) => movedFrom), ...(mayHaveMoved(mapper) ? moves : [])];
  const values = sought.map((entry) => entry?.keyValues as Value[]);
  const found = await finder.find(table, { by: table.keyColumns, values, columns: kept });
  const rows = moves.map((_, at) => found[at]?.[0] ?? found[moves.length + at]?.[0]);
  return new Map(moves.map((entry, at) => [entry, rows[at] && { shape, values: rows[at] }]));
}

/** An update that builds on another change answers for that one too, so it may not pass over a missing row where that would not. */
function admissionOver(earlier: Image, later: Image): Shape['admission'] {
  const { admission } = earlier.shape;
  return admission === 'if-present' && later.shape.admission !== 'if-present' ? 'if-whole' : admission;
}

/** Answers whether any key comes twice. */
export function resolve(
  entries: Entry[],
  dirty: Map<string, DirtyChange>,
  carried: Map<Entry, Image | undefined>,
  mapper: Mapper,
  images: Images,
): boolean {
  const repeatsKeys = hasRepeatedKeys(entries);
  if (!repeatsKeys && dirty.size === 0 && !entries.some(({ movedFrom }) => movedFrom)) return false;

  const latest = new Map(dirty);
  /** Keys whose row from before the batch is gone. */
  const renewed = new Set<string>();
  const rowOf = (change: DirtyChange | undefined) =>
    change?.op === 'insert' || change?.op === 'update' ? change : undefined;
  let removed: { row?: Image; isRenewed: boolean } = { isRenewed: false };

  for (const entry of entries) {
    const { key, change, movedFrom } = entry;
    const earlier = rowOf(latest.get(key));
    if (change.op === 'delete')
      removed = { row: earlier, isRenewed: renewed.has(key) || (earlier?.op === 'insert' && !earlier.shape.unchanged) };
    else if (change.op === 'update' && movedFrom) {
      entry.followsDelete = latest.get(key)?.op === 'delete';
      const moved = mayHaveMoved(mapper) ? earlier : undefined;
      const bases = [removed.row ?? moved, removed.isRenewed ? undefined : carried.get(entry)].filter(
        (base) => base !== undefined,
      );
      const image = bases.reduce<Image>((top, base) => images.overlay(top, base), change);
      // With no old row to take values from, a filtered table's update stays one, and its admission decides.
      const staysUpdate = change.shape.admission && bases.length === 0;
      entry.change = staysUpdate ? change : { op: 'insert', ...images.withAdmission(image, undefined) };
      if (!staysUpdate && mapper.layoutOf(image.shape).hasUnchanged) entry.rejection ??= MISSING_ROW;
    } else if (change.op === 'update' && earlier)
      entry.change = {
        op: earlier.op,
        ...images.withAdmission(images.overlay(change, earlier), admissionOver(earlier, change)),
      };
    if (change.op === 'delete') renewed.add(key);
    latest.set(key, entry.change);
  }
  return repeatsKeys;
}
