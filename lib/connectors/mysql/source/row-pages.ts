import type { Socket } from 'node:net';
import type { Connection } from 'mysql2';
import type { Value } from '../../../model/values/image.ts';
import { PAGE_SIZE } from '../../sql/paging.ts';
import type { MysqlClient } from '../pool.ts';
import { startQuery } from '../queries.ts';

export interface RowPage {
  rows: Value[][];
  size: number;
  isLast: boolean;
}

/**
 * A query's rows, a page at a time, while the server waits. Leaving before the last page ends the connection, since
 * nothing else stops the server from sending the rest. Warnings come only at the end, so `sql` wraps no long value in a function.
 */
export async function* rowPages(client: MysqlClient, sql: string): AsyncGenerator<RowPage> {
  const connection = client.connection as unknown as Connection & { stream: Socket };
  let page: RowPage = { rows: [], size: 0, isLast: false };
  let failure: unknown;
  let wake = () => {};
  function fail(error: unknown): void {
    failure = error;
    wake();
  }
  connection.once('error', fail);
  const { query, assertWhole } = startQuery(client, sql);
  query.on('error', fail);
  query.on('result', (row: Value[]) => {
    for (const value of row) page.size += (value?.length ?? 0) + 8;
    page.rows.push(row);
    if (page.size < PAGE_SIZE) return;
    connection.pause();
    wake();
  });
  query.on('end', () => {
    page.isLast = true;
    wake();
  });
  try {
    for (;;) {
      if (!failure && !page.isLast && page.size < PAGE_SIZE) await new Promise<void>((resolve) => (wake = resolve));
      if (failure) throw failure;
      if (page.isLast) await assertWhole();
      yield page;
      if (page.isLast) return;
      page = { rows: [], size: 0, isLast: false };
      connection.resume();
    }
  } finally {
    if (page.isLast) connection.off('error', fail);
    else {
      client.destroy();
      connection.stream.destroy();
    }
  }
}
