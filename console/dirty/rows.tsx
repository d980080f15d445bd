import { Header, Link, Pagination } from '@cloudscape-design/components';
import { useState } from 'react';
import type { CauseCount, DirtyRow, TaskClient } from '../../client/index.ts';
import { number, t, time } from '../language.ts';
import { Current } from '../parts/current.tsx';
import { List, loadedItems, PAGE_SIZE, Search, TickCount, useTicks } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { useApi } from '../session.ts';
import { Handling } from './handling.tsx';
import { awaitedText, brief, countedReason, keyText, linesOf, reasonOf } from './reason.ts';

type Query = NonNullable<Parameters<TaskClient['dirty']>[0]>;

interface Props {
  table?: string;
  lines: CauseCount[];
  focus?: CauseCount;
  onShowAll(): void;
  onOpen(row: DirtyRow): void;
}

function filterFor({ table, focus }: Pick<Props, 'table' | 'focus'>): Query {
  if (!focus) return { table };
  return {
    cause: focus.cause,
    ...(focus.table === null ? { noTable: true } : { table: focus.table }),
    ...(focus.column === null ? { noColumn: true } : { column: focus.column }),
  };
}

/** Large rows cut an answer short, and a page that stayed short would hide the rest. */
async function loadPage(api: TaskClient, query: Query, page: number) {
  const rows: DirtyRow[] = [];
  let cursor: string | undefined;
  for (;;) {
    const answer = await api.dirty({
      ...query,
      offset: (page - 1) * PAGE_SIZE,
      limit: PAGE_SIZE - rows.length,
      cursor,
    });
    rows.push(...answer.items);
    if (!answer.cursor || rows.length >= PAGE_SIZE) return { rows, total: answer.total ?? rows.length };
    cursor = answer.cursor;
  }
}

function offendingValue({ row, column, raw, truncated }: DirtyRow) {
  const own = column !== null && row && Object.hasOwn(row, column) ? (row[column] ?? 'NULL') : undefined;
  const value = own ?? truncated?.[column ?? '']?.start ?? raw;
  return value !== undefined && <span className="verbatim offending">{brief(value)}</span>;
}

export function RowsList({ table, lines, focus, onShowAll, onOpen }: Props) {
  const { api, task, asOf } = useShownTask();
  const [typed, setTyped] = useState('');
  const [view, setView] = useState({ key: '', order: 'key' as Query['order'], page: 1 });
  const query = { ...filterFor({ table, focus }), key: view.key || undefined, order: view.order };
  const wanted = JSON.stringify([query, view.page]);
  // A search reads all the rows, so it is made again only when they have changed.
  const { data, error, isLoading } = useApi(
    ['dirty', task.id, wanted, asOf, task.counters.dirty],
    async () => ({ ...(await loadPage(api, query, view.page)), answers: wanted }),
    { poll: false, keepPrevious: true },
  );
  // The last answer stays while the same page is read again, but must not pass for that of another filter.
  const shown = data?.answers === wanted && typed.trim() === view.key ? data : undefined;
  const pagesCount = Math.max(1, Math.ceil((data?.total ?? 0) / PAGE_SIZE));
  // Handling has emptied the last page.
  if (data && !isLoading && view.page > pagesCount) setView({ ...view, page: pagesCount });

  const nameOf = (row: DirtyRow) => keyText(row) || t('open');
  const page = shown?.rows ?? [];
  const whole = shown && pagesCount === 1 ? page : undefined;
  const { ticked, tickProps, clearTicks } = useTicks({ page, whole }, ({ id }) => id, nameOf);
  // A selection has no key, so what a search has found is taken by its ids.
  const picked = ticked.length > 0 ? ticked : typed.trim() ? (whole ?? []) : undefined;
  const handling = picked
    ? { lines: linesOf(picked), selection: { ids: picked.map(({ id }) => id) } }
    : { lines: focus ? [focus] : lines, selection: { cause: focus?.cause, column: focus?.column, asOf } };
  const description = (
    <>
      {focus && (
        <div>
          {countedReason(focus)} ·{' '}
          <Link variant="primary" fontSize="inherit" onFollow={onShowAll}>
            {t('showAll')}
          </Link>
        </div>
      )}
      {ticked.length > 0 ? <TickCount count={ticked.length} onClear={clearTicks} /> : t('takesListed')}
    </>
  );
  const header = (
    <Header
      description={description}
      counter={shown && `(${ticked.length > 0 ? `${number(ticked.length)} / ` : ''}${number(shown.total)})`}
      actions={
        <Handling
          {...handling}
          refusal={picked?.length === 0 ? t('chooseRows') : undefined}
          onHandled={(operation) => operation && clearTicks()}
        />
      }
    >
      {t('rows')}
    </Header>
  );
  const search = (
    <Search
      label={t('findKey')}
      filteringText={typed}
      onChange={({ detail }) => {
        setTyped(detail.filteringText);
        clearTicks();
      }}
      onDelayedChange={({ detail }) => setView({ ...view, key: detail.filteringText.trim(), page: 1 })}
    />
  );
  const pagination = pagesCount > 1 && (
    <Pagination
      currentPageIndex={view.page}
      pagesCount={pagesCount}
      pagesVariant="compact"
      jumpToPage={{}}
      onChange={({ detail }) => setView({ ...view, page: detail.currentPageIndex })}
    />
  );
  return (
    <Current error={error}>
      <List
        empty={t(view.key ? 'noMatch' : 'noDirtyRows')}
        {...tickProps}
        {...loadedItems(shown?.rows, error)}
        {...{ header, pagination }}
        filter={search}
        sortingColumn={{ sortingField: view.order === 'key' ? 'key' : 'failedAt' }}
        sortingDescending={view.order === 'newest'}
        onSortingChange={({ detail }) => {
          const byTime = view.order === 'newest' ? 'oldest' : 'newest';
          setView({ ...view, order: detail.sortingColumn.sortingField === 'key' ? 'key' : byTime, page: 1 });
        }}
        columns={[
          {
            header: t('key'),
            isRowHeader: true,
            sortingField: 'key',
            cell: (row) => (
              <Link variant="primary" onFollow={() => onOpen(row)}>
                {nameOf(row)}
              </Link>
            ),
          },
          !table && !focus && { header: t('table'), cell: (row) => row.table ?? t('noTable') },
          { header: t('cause'), cell: (row) => (row.waitsFor?.id ? awaitedText(row.waitsFor) : reasonOf(row)) },
          { header: t('value'), cell: offendingValue },
          { header: t('failedAt'), sortingField: 'failedAt', minWidth: 160, cell: ({ failedAt }) => time(failedAt) },
        ]}
      />
    </Current>
  );
}
