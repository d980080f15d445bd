// The lane cuts ranges off what is left of a table, lends them to copiers, and counts in what they report.

import { plural } from '../../general/text.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { RangeReport } from '../../model/state/messages.ts';
import type { KeyRange } from '../../model/state/ranges.ts';
import { advanced, freeSlot, rangeInHand } from '../../model/state/ranges.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import type { LaneSession } from '../lane/session.ts';

/** After this long, the ranges that have been cut are sent, and the lane's other work gets its turn. */
const STEP_MS = 200;

export async function lendRanges(session: LaneSession, source: Source, table: Table): Promise<void> {
  const { task, services } = session;
  const { planned } = table;
  let progress = { ...syncProgress(task, table), run: task.runs };
  // The estimate only sets the ranges' size. Their bounds are keys that the source had, so together they cover any table.
  const rows = Math.ceil(Math.max(progress.estimated, progress.copied) / task.definition.copyConnections);
  const endsAt = session.now + STEP_MS;
  const sent: Delta[] = [];
  for (let range = rangeInHand(task, planned.id, progress); range; range = rangeInHand(task, planned.id, progress)) {
    const { ranges } = progress;
    const loan = { id: services.newId(), slot: freeSlot(task, planned.id, ranges) as number };
    const cut = range.isOpen && (await source.cutRange(planned, range.cursor as string, rows));
    const pieces: KeyRange[] = cut
      ? [
          { cursor: cut.first, loan },
          { cursor: cut.rest, isOpen: true },
        ]
      : [{ ...range, loan }];
    progress = { ...progress, ranges: ranges.toSpliced(ranges.indexOf(range), 1, ...pieces) };
    sent.push(...effected({ type: 'copy-range', table: planned.id, loan }));
    if (session.now > endsAt) break;
  }
  await session.save([...about(table, { type: 'sync', progress }), ...sent]);
}

/** A second copier's report finds the loan gone, and so does one from before the sync started over. */
export function countIn({ task, now }: Lane & { now: number }, table: Table, report: RangeReport): Delta[] {
  const old = syncProgress(task, table);
  const { count } = report.advance;
  const progress = old.ranges.some(({ loan }) => loan?.id === report.loan) && advanced(old, report.advance, now);
  if (!progress) return [];
  if (count === 0) return about(table, { type: 'sync', progress });
  return about(
    table,
    { type: 'sync', progress },
    { type: 'count', counts: { read: count, written: count } },
    { type: 'read' },
    logged('INFO', `Copied ${plural(count, 'row')}`),
  );
}
