import { Pagination } from '@cloudscape-design/components';
import { useState } from 'react';

/** Pages through a list that is at hand whole. */
export function usePages<T>(all: T[], size: number) {
  const [page, setPage] = useState(1);
  const pages = Math.max(1, Math.ceil(all.length / size));
  const current = Math.min(page, pages);
  return {
    items: all.slice((current - 1) * size, current * size),
    pagination: pages > 1 && (
      <Pagination
        currentPageIndex={current}
        pagesCount={pages}
        onChange={({ detail }) => setPage(detail.currentPageIndex)}
      />
    ),
    setPage,
  };
}
