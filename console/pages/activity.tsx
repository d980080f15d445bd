import { Alert, Container, Header, KeyValuePairs, LineChart, SpaceBetween } from '@cloudscape-design/components';
import type { Table, Task } from '../../client/index.ts';
import { locale, number, t } from '../language.ts';
import { lagOf, Status } from '../parts/status.tsx';
import { linkTo } from '../routing.ts';
import { useApi } from '../session.ts';
import { TablesTable } from './tables.tsx';
import { DirtyLink } from './tasks.tsx';

const minutes = new Intl.DateTimeFormat(locale, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const COLOURS = { written: '#0972d3', dirty: '#d91515' };

function Chart({ task }: { task: string }) {
  const { data } = useApi(['history', task], (client) => client.task(task).history());
  const points = data?.points ?? [];
  const series = (['written', 'dirty'] as const).map((name) => ({
    type: 'line' as const,
    title: t(name),
    color: COLOURS[name],
    valueFormatter: number,
    data: points.map((point) => ({ x: new Date(point.at), y: point[name] })),
  }));
  return (
    <Container header={<Header variant="h2">{t('chart')}</Header>}>
      <LineChart
        series={series}
        statusType={data ? 'finished' : 'loading'}
        ariaLabel={t('chart')}
        xScaleType="time"
        xTickFormatter={(at) => minutes.format(at as Date)}
        yTickFormatter={number}
        yDomain={[0, Math.max(10, ...points.flatMap(({ written, dirty }) => [written, dirty]))]}
        height={140}
        hideFilter
      />
    </Container>
  );
}

export function ActivityTab({ task, tables }: { task: Task; tables: Table[] }) {
  const { counters } = task;
  const skipped = Object.entries(task.skipped).map(([table, count]) => `${table} (${number(count)})`);
  const count = (name: 'read' | 'written' | 'held' | 'superseded' | 'ignored') => ({
    label: t(name),
    value: number(counters[name]),
  });
  const figures = [
    { label: t('status'), value: <Status status={task.status} /> },
    count('read'),
    count('written'),
    { label: t('dirty'), value: <DirtyLink count={counters.dirty} href={linkTo('tasks', task.id, 'dirty')} /> },
    { label: t('lag'), value: lagOf(task) },
    count('held'),
    count('superseded'),
    count('ignored'),
  ];
  return (
    <SpaceBetween size="l">
      <Container>
        <KeyValuePairs columns={4} minColumnWidth={100} items={figures} />
      </Container>
      {skipped.length > 0 && <Alert>{t('skipped', { list: skipped.slice(0, 20).join(', ') })}</Alert>}
      <TablesTable task={task} tables={tables} />
      <Chart task={task.id} />
    </SpaceBetween>
  );
}
