import { useCollection } from '@cloudscape-design/collection-hooks';
import { Header, Pagination, ProgressBar, Toggle } from '@cloudscape-design/components';
import { useState } from 'react';
import type { Table } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';
import { percentOf } from '../feedback/operation.tsx';
import { duration, number, t, time, worded } from '../language.ts';
import { List, PAGE_SIZE, Search, TickCount, useTicks } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { DirtyLink, gravityOf, Health, Lag, Status } from '../parts/status.tsx';
import { Note } from '../parts/text.tsx';
import { linkTo } from '../routing.ts';
import { TableActions } from './table-actions.tsx';

const STOPPED: Table['status'][] = ['handling-dirty', 'retrying', 'aborted'];

const urgencyOf = (tables: Table[]) =>
  Math.max(...tables.map((table) => gravityOf(table) + STOPPED.indexOf(table.status)));

function Building({ done, total, current, share, error }: NonNullable<Table['building']>) {
  const text = t('builtOf', { done, total });
  return (
    <>
      <ProgressBar ariaLabel={text} value={percentOf({ done: done + (share ?? 0), total })} />
      <Note>{[text, current && t('buildingNow', { name: current }), error].filter(Boolean).join('\n')}</Note>
    </>
  );
}

function StatusCell({ status, attempt, nextAttemptAt, fullSync, building, resyncPending, waitingFor, error }: Table) {
  const notes = [
    nextAttemptAt && t('attemptAt', { attempt, time: time(nextAttemptAt) }),
    resyncPending
      ? t('resyncPending')
      : fullSync && fullSync.total > 0 && t('copiedOf', { done: fullSync.done, total: fullSync.total }),
    fullSync?.secondsLeft && t('timeLeft', { time: duration(fullSync.secondsLeft) }),
    waitingFor.length > 0 && t('waitingFor', { list: waitingFor.join(', ') }),
    error && worded(error),
  ];
  return (
    <div>
      <Status status={status} />
      {status === 'full-sync' && fullSync && <ProgressBar ariaLabel={t('full-sync')} value={percentOf(fullSync)} />}
      {building && !fullSync && <Building {...building} />}
      {notes.filter(Boolean).map((note) => (
        <Note key={String(note)}>{note}</Note>
      ))}
    </div>
  );
}

const HealthCell = (table: Table) => (
  <div>
    <Health {...table} />
    {table.drift && <Note>{t('mayDiffer')}</Note>}
    {table.verifiedAt && table.health !== 'attention' && (
      <Note>{t('verifiedOn', { time: time(table.verifiedAt) })}</Note>
    )}
  </div>
);

export function TablesList() {
  const { task, tables } = useShownTask();
  const [onlyDirty, setOnlyDirty] = useState(false);
  // Tables in trouble come first, and a group's members stay together.
  const byTarget = groupBy(tables, ({ group, source }) => (group ? `group ${group}` : source));
  const ordered = [...byTarget.values()].sort((a, b) => urgencyOf(b) - urgencyOf(a)).flat();
  const { items, allPageItems, filterProps, paginationProps } = useCollection(
    ordered.filter(({ counters }) => !onlyDirty || counters.dirty > 0),
    { filtering: { fields: ['source', 'target'] }, pagination: { pageSize: PAGE_SIZE } },
  );
  const { ticked, tickProps, clearTicks } = useTicks({ page: items, whole: allPageItems }, ({ source }) => source);

  const pending = task.pendingPatterns.length > 0 && t('pendingPatterns', { list: task.pendingPatterns.join(', ') });

  const nameCell = ({ source, target, group }: Table) => (
    <div>
      {source}
      <Note>
        → {target} {group && t('group', { count: byTarget.get(`group ${group}`)?.length ?? 0 })}
      </Note>
    </div>
  );
  const dirtyCell = ({ source, counters, thresholdCount: count, dirtyThreshold: limit }: Table) => (
    <div>
      <DirtyLink count={counters.dirty} href={linkTo('tasks', task.id, 'dirty', source)} />
      {count > 0 && <Note>{t('towardThreshold', { count, limit })}</Note>}
    </div>
  );
  return (
    <List
      {...tickProps}
      items={items}
      empty={t(tables.length > 0 ? 'noMatch' : 'nothing')}
      header={
        <Header
          counter={pending ? undefined : `(${number(tables.length)})`}
          description={
            ticked.length > 0 ? <TickCount count={ticked.length} onClear={clearTicks} /> : pending || t('tickToAct')
          }
          actions={<TableActions ticked={ticked} />}
        >
          {t('tables')}
        </Header>
      }
      filter={
        <div className="filters">
          <Search {...filterProps} label={t('findTables')} />
          <Toggle checked={onlyDirty} onChange={({ detail }) => setOnlyDirty(detail.checked)}>
            {t('onlyDirty')}
          </Toggle>
        </div>
      }
      pagination={paginationProps.pagesCount > 1 && <Pagination {...paginationProps} />}
      columns={[
        { header: t('table'), isRowHeader: true, cell: nameCell },
        { header: t('health'), cell: HealthCell },
        { header: t('status'), maxWidth: 360, cell: StatusCell },
        { header: t('lag'), cell: (table) => <Lag {...table} /> },
        { header: t('read'), cell: ({ counters }) => number(counters.read) },
        { header: t('written'), cell: ({ counters }) => number(counters.written) },
        { header: t('dirty'), cell: dirtyCell },
        { header: t('held'), cell: ({ counters }) => number(counters.held) },
      ]}
    />
  );
}
