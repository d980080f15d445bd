import { StatusIndicator, type StatusIndicatorProps } from '@cloudscape-design/components';
import type { Delivery, Operation, Table, Task } from '../../client/index.ts';
import { t, time } from '../language.ts';

type AnyStatus = (Task | Table | Operation | Delivery)['status'];

const LOOKS: Record<AnyStatus, StatusIndicatorProps.Type> = {
  ready: 'pending',
  pending: 'pending',
  queued: 'pending',
  running: 'success',
  incremental: 'success',
  done: 'success',
  sent: 'success',
  'full-sync': 'in-progress',
  paused: 'stopped',
  retrying: 'warning',
  'handling-dirty': 'warning',
  aborted: 'error',
  failed: 'error',
};

export const Status = ({ status, label }: { status: AnyStatus; label?: string }) => (
  <StatusIndicator type={LOOKS[status]} wrapText={Boolean(label)}>
    {label ?? t(status)}
  </StatusIndicator>
);

export function lagOf({ oldestHeldAt, slotLagBytes }: Task): string {
  const held = oldestHeldAt && t('heldSince', { time: time(oldestHeldAt) });
  const slot = (slotLagBytes ?? 0) > 100_000 && t('slotLag', { size: `${((slotLagBytes ?? 0) / 1e6).toFixed(1)} MB` });
  return [held, slot].filter(Boolean).join(', ') || t('none');
}
