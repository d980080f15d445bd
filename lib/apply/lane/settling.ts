// Someone else's producer carries no watermark. Its changes from before a read of the source are given some time to
// arrive, and the watermark is sent behind those.

import type { Delta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import { SETTLING } from '../../model/state/doubts.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { SETTLING_SECONDS } from '../../model/state/verification.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import type { LaneSession } from './session.ts';

export const afterSettling = ({ id: lane }: Lane, { planned }: Table, reading?: string) =>
  effected({
    type: 'tell-lane',
    lane,
    command: { type: 'settled', table: planned.id, reading },
    delaySeconds: SETTLING_SECONDS,
  });

export async function settled(
  { services, task }: LaneSession,
  table: Table,
  reading: string | undefined,
): Promise<Delta[]> {
  const { planned, record } = table;
  const awaited =
    reading === undefined ? record.aheadUntil : record.reading?.id === reading && record.reading.watermark;
  if (awaited !== SETTLING) return [];
  const watermark = await requestWatermark(services, task, [planned.id]);
  return about(
    table,
    reading === undefined ? { type: 'settled', watermark } : { type: 'reading-changed', fields: { watermark } },
  );
}
