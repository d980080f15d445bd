import { Link, StatusIndicator, type StatusIndicatorProps } from '@cloudscape-design/components';
import type { Delivery, Operation, Table, Task } from '../../client/index.ts';
import { shownHealth, showsLag } from '../../client/standing.ts';
import { duration, number, t } from '../language.ts';
import { useIsStale } from './current.tsx';

type State = (Task | Table | Operation | Delivery)['status'] | Task['health'];

/** To be at work is not to be well, so only health and what has ended well are green. */
const LOOKS: Record<State, StatusIndicatorProps.Type> = {
  ok: 'success',
  done: 'success',
  sent: 'success',
  ready: 'pending',
  pending: 'pending',
  queued: 'pending',
  running: 'in-progress',
  incremental: 'in-progress',
  'full-sync': 'in-progress',
  paused: 'stopped',
  finished: 'stopped',
  behind: 'warning',
  retrying: 'warning',
  'handling-dirty': 'warning',
  attention: 'error',
  aborted: 'error',
  failed: 'error',
};

interface Props {
  status: State;
  label?: string;
  look?: StatusIndicatorProps.Type;
}

export const Status = ({ status, label, look = LOOKS[status] }: Props) => (
  <StatusIndicator type={useIsStale() ? 'pending' : look}>
    <span className="words">{label ?? t(status)}</span>
  </StatusIndicator>
);

export function Health(one: Task | Table) {
  if (useIsStale()) return <StatusIndicator type="pending">{t('unknown')}</StatusIndicator>;
  const health = shownHealth(one);
  return !health || (one.status === 'paused' && health === 'ok') ? '–' : <Status status={health} />;
}

export function Lag(one: Task | Table) {
  const { lagSeconds } = one;
  if (useIsStale()) return t('unknown');
  if (!showsLag(one)) return '–';
  if (lagSeconds === null) return t('unknown');
  return lagSeconds === 0 ? t('none') : duration(lagSeconds);
}

/** Higher is worse. */
export const gravityOf = (one: Task | Table) => ['ok', 'behind', 'attention'].indexOf(shownHealth(one) ?? 'ok');

export const DirtyLink = ({ count, href }: { count: number; href: string }) =>
  count > 0 ? (
    <Link variant="primary" href={href} ariaLabel={`${t('dirtyRows')}: ${count}`}>
      {number(count)}
    </Link>
  ) : (
    '0'
  );
