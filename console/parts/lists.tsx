// What the lists share.
import {
  Box,
  Link,
  Pagination,
  Table,
  type TableProps,
  TextFilter,
  type TextFilterProps,
} from '@cloudscape-design/components';
import { useState, useSyncExternalStore } from 'react';
import type { Client, Page, PageOptions } from '../../client/index.ts';
import { t } from '../language.ts';
import { useApi } from '../session.ts';
import { Current } from './current.tsx';

export const PAGE_SIZE = 25;

const narrow = matchMedia('(max-width: 688px)');

function onResize(onChange: () => void): () => void {
  narrow.addEventListener('change', onChange);
  return () => narrow.removeEventListener('change', onChange);
}

export interface Column<T> extends TableProps.ColumnDefinition<T> {
  header: string;
}

export interface ListProps<T> extends Omit<TableProps<T>, 'columnDefinitions'> {
  columns: (Column<T> | false)[];
}

/** The row's header, or else its first cell, with the others beneath it. */
function stacked<T>(columns: Column<T>[]): Column<T> {
  const main = (columns.find(({ isRowHeader }) => isRowHeader) ?? columns[0]) as Column<T>;
  const line = (item: T, { header, cell }: Column<T>) => {
    const content = cell(item);
    return (
      content && (
        <div key={header}>
          <Box variant="span" color="text-body-secondary">
            {header}
          </Box>
          <div>{content}</div>
        </div>
      )
    );
  };
  const cell = (item: T) => (
    <div className="stacked">
      <div>{main.cell(item)}</div>
      {columns.filter((column) => column !== main).map((column) => line(item, column))}
    </div>
  );
  return { ...main, width: undefined, minWidth: undefined, maxWidth: undefined, cell };
}

/** A table, which on a narrow screen has one column. */
export function List<T>({ columns, ...table }: ListProps<T>) {
  const isNarrow = useSyncExternalStore(onResize, () => narrow.matches);
  const shown = columns.filter((column) => column !== false);
  return (
    <Table
      trackBy="id"
      wrapLines
      loadingText={t('loading')}
      empty={t('nothing')}
      {...table}
      columnDefinitions={isNarrow ? [stacked(shown)] : shown}
    />
  );
}

interface PagedProps<T> extends Omit<ListProps<T>, 'items'> {
  /** What is listed. Where it changes, the list starts again at its first page. */
  source: unknown[];
  load(client: Client, page: PageOptions): Promise<Page<T>>;
}

/** One page of a list at a time, so that its length does not matter. */
export function PagedList<T>({ source, load, ...list }: PagedProps<T>) {
  const name = JSON.stringify(source);
  const [place, setPlace] = useState({ name, cursors: [] as string[] });
  const cursors = place.name === name ? place.cursors : [];
  const { data, error } = useApi([name, cursors.at(-1)], async (client) => {
    let page = await load(client, { limit: PAGE_SIZE, cursor: cursors.at(-1) });
    while (page.items.length === 0 && page.cursor) page = await load(client, { limit: PAGE_SIZE, cursor: page.cursor });
    return page;
  });
  const next = data?.cursor;
  const pagination = (next || cursors.length > 0) && (
    <Pagination
      currentPageIndex={cursors.length + 1}
      pagesCount={cursors.length + (next ? 2 : 1)}
      onChange={({ detail }) =>
        setPlace({ name, cursors: [...cursors, next ?? ''].slice(0, detail.currentPageIndex - 1) })
      }
    />
  );
  return (
    <Current error={error}>
      <List {...list} {...loadedItems(data?.items, error)} pagination={pagination} />
    </Current>
  );
}

/** A list that could not be loaded does not claim to be empty. */
export const loadedItems = <T,>(items: readonly T[] | undefined, error: Error | undefined) => ({
  items: items ?? [],
  loading: !items && !error,
  ...(!items && { empty: t('unknown') }),
});

export const Search = ({ label, ...filter }: TextFilterProps & { label: string }) => (
  <TextFilter {...filter} filteringPlaceholder={label} filteringAriaLabel={label} />
);

const tickLabels = <T,>(nameOf: (item: T) => string): TableProps.AriaLabels<T> => ({
  allItemsSelectionLabel: () => t('selectAll'),
  itemSelectionLabel: (_, item) => t('select', { name: nameOf(item) }),
  selectionGroupLabel: t('selection'),
});

/**
 * Ticks last from page to page. Where the `whole` list is at hand, only what is in it counts as ticked, so that no action
 * takes what a filter hides.
 */
export function useTicks<T>(
  { page, whole }: { page: readonly T[]; whole?: readonly T[] },
  idOf: (item: T) => string,
  nameOf = idOf,
) {
  const [kept, setKept] = useState<readonly T[]>([]);
  function among(items: readonly T[]) {
    const ids = new Set(items.map(idOf));
    return (item: T) => ids.has(idOf(item));
  }
  const isOnPage = among(page);
  const ticked = whole?.filter(among(kept)) ?? [...kept];
  const tickProps: Partial<TableProps<T>> = {
    trackBy: idOf,
    selectionType: 'multi',
    selectedItems: ticked.filter(isOnPage),
    onSelectionChange: ({ detail }) =>
      setKept([...ticked.filter((item) => !isOnPage(item)), ...detail.selectedItems.filter(isOnPage)]),
    ariaLabels: tickLabels(nameOf),
  };
  return { ticked, tickProps, clearTicks: () => setKept([]) };
}

/** Some of them may be on other pages. */
export const TickCount = ({ count, onClear }: { count: number; onClear(): void }) => (
  <>
    {t('onSelected', { count })} ·{' '}
    <Link variant="primary" fontSize="inherit" onFollow={onClear}>
      {t('clearSelection')}
    </Link>
  </>
);
