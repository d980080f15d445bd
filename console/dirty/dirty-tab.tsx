import { useCollection } from '@cloudscape-design/collection-hooks';
import { Header, Link, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import { type CauseCount, type DirtyRow, everyItem } from '../../client/index.ts';
import { t } from '../language.ts';
import { List } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Copyable } from '../parts/text.tsx';
import { linkTo } from '../routing.ts';
import { useApi } from '../session.ts';
import { Handling } from './handling.tsx';
import { countedReason, lineName } from './reason.ts';
import { RowsList } from './rows.tsx';

const CAUSES_A_PAGE = 10;

/** Remedies cost queries for each table, so only those of the first `count` lines are read, and again when these change. */
function useRemedies(table: string | undefined, lines: CauseCount[], count: number): CauseCount[] {
  const { api, task } = useShownTask();
  async function load(): Promise<CauseCount[]> {
    const first: CauseCount[] = [];
    const limit = Math.min(count, 1000);
    for await (const line of everyItem((page) => api.summary({ ...page, limit, table, remedies: true })))
      if (first.push(line) === count) break;
    return first;
  }
  const { data: advised = [] } = useApi(
    ['remedies', task.id, table, lines.slice(0, count).map(lineName).sort()],
    load,
    { poll: false, keepPrevious: true },
  );
  const advice = new Map(advised.map((line) => [lineName(line), line]));
  return lines.map((line) => ({ ...advice.get(lineName(line)), ...line }));
}

export function DirtyTab({ table, onOpen }: { table?: string; onOpen(row: DirtyRow): void }) {
  const { task, asOf, causes } = useShownTask();
  const plain = causes.filter((line) => table === undefined || line.table === table);
  const { paginationProps } = useCollection(plain, { pagination: { pageSize: CAUSES_A_PAGE } });
  const end = paginationProps.currentPageIndex * CAUSES_A_PAGE;
  const lines = useRemedies(table, plain, end);
  const [focusName, setFocusName] = useState<string>();
  const focus = lines.find((line) => lineName(line) === focusName);
  const scope = table ? (
    <>
      {table} ·{' '}
      <Link variant="primary" fontSize="inherit" href={linkTo('tasks', task.id, 'dirty')}>
        {t('allTables')}
      </Link>
    </>
  ) : (
    t('allTables')
  );
  return (
    <SpaceBetween size="l">
      <List
        items={lines.slice(end - CAUSES_A_PAGE, end)}
        trackBy={lineName}
        empty={t('noDirtyRows')}
        pagination={paginationProps.pagesCount > 1 && <Pagination {...paginationProps} />}
        header={<Header description={scope}>{t('byCause')}</Header>}
        columns={[
          {
            header: t('cause'),
            isRowHeader: true,
            minWidth: 200,
            cell: (line) => (
              <Link variant="primary" onFollow={() => setFocusName(lineName(line))}>
                {countedReason(line)}
              </Link>
            ),
          },
          !table && { header: t('table'), cell: (line) => line.table ?? t('noTable') },
          { header: t('remedy'), cell: ({ remedy }) => remedy && <Copyable text={remedy} /> },
          {
            header: t('actions'),
            minWidth: 190,
            cell: (line) => (
              <Handling inline lines={[line]} selection={{ cause: line.cause, column: line.column, asOf }} />
            ),
          },
        ]}
      />
      {lines.length > 0 && (
        <RowsList
          key={focus && focusName}
          table={table}
          lines={lines}
          focus={focus}
          onShowAll={() => setFocusName(undefined)}
          onOpen={onOpen}
        />
      )}
    </SpaceBetween>
  );
}
