// The first run of a lane's writer on records of stored format 2, which kept no rows in doubt and no `aheadUntil`.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { hasDatabaseSource, omitsCascades } from '../../model/definition/feed.ts';
import { isBag, isTaskTable } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { UNASKED } from '../../model/state/doubts.ts';
import { idsOf } from '../../model/state/lane.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { DoubtNotes } from '../lane/doubt-notes.ts';
import type { LaneSession } from '../lane/session.ts';

export async function takeOver(session: LaneSession): Promise<Delta[]> {
  const { services, task, state } = session;
  const { definition } = task;
  const old = session.tables.filter(({ record }) => record.aheadUntil === UNASKED);
  const mayBeAhead = hasDatabaseSource(definition) && setsRowsAside(definition);
  const ahead = mayBeAhead ? old.filter(({ planned }) => !isTaskTable(planned)) : [];
  const watermark = ahead.length > 0 ? await requestWatermark(services, task, idsOf(ahead)) : '';
  const notes = new DoubtNotes(session);
  // Its cascades passed dirty rows by, so a retry would bring back a row that one has taken. An intent may hold more.
  for (const { planned, record } of omitsCascades(definition) ? ahead : [])
    if (!isBag(planned) && (record.counters.dirty > 0 || state.intent)) notes.doubtOrphans(planned.id, true);
  return [
    ...old.flatMap((table) => about(table, { type: 'ahead', watermark: ahead.includes(table) ? watermark : '' })),
    ...(await notes.deltas()),
  ];
}
