import { Box, Pagination, Table, type TableProps } from '@cloudscape-design/components';
import { useState } from 'react';
import type { Client, Page, PageOptions } from '../../client/index.ts';
import { t } from '../language.ts';
import { useApi } from '../session.ts';

const PAGE_SIZE = 25;

interface Props<T> extends Omit<TableProps<T>, 'items'> {
  /** Give the element a key too where this changes, so that it starts again at the first page. */
  source: unknown[];
  load(client: Client, page: PageOptions): Promise<Page<T>>;
  poll?: boolean;
}

/** One page of a list at a time, so that its length does not matter. */
export function PagedTable<T>({ source, load, poll, ...table }: Props<T>) {
  const [cursors, setCursors] = useState<string[]>([]);
  const { data, error } = useApi(
    [...source, cursors.at(-1)],
    async (client) => {
      let page = await load(client, { limit: PAGE_SIZE, cursor: cursors.at(-1) });
      while (page.items.length === 0 && page.cursor)
        page = await load(client, { limit: PAGE_SIZE, cursor: page.cursor });
      return page;
    },
    { poll },
  );
  const next = data?.cursor;
  return (
    <Table
      trackBy="id"
      wrapLines
      items={data?.items ?? []}
      loading={!data && !error}
      loadingText={t('loading')}
      {...table}
      empty={<Box color={error ? 'text-status-error' : 'inherit'}>{error?.message ?? table.empty ?? t('nothing')}</Box>}
      pagination={
        (next || cursors.length > 0) && (
          <Pagination
            currentPageIndex={cursors.length + 1}
            pagesCount={cursors.length + (next ? 2 : 1)}
            onChange={({ detail }) => setCursors([...cursors, next ?? ''].slice(0, detail.currentPageIndex - 1))}
          />
        )
      }
    />
  );
}
