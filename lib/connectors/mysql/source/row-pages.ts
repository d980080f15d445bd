import type { Socket } from 'node:net';
import type { Connection, FieldPacket } from 'mysql2';
import { PAGE_SIZE } from '../../sql/paging.ts';
import type { MysqlClient } from '../pool.ts';
import { encodingOf, startQuery } from '../queries.ts';
import { UnreadRows } from './unread-rows.ts';

export interface RowPage {
  rows: UnreadRows;
  isLast: boolean;
}

/**
 * A query's rows, a page at a time, while the server waits. Leaving before the last page ends the connection, since
 * nothing else stops the server from sending the rest. Warnings come only at the end, so `sql` wraps no long value in a function.
 */
export async function* rowPages(client: MysqlClient, sql: string): AsyncGenerator<RowPage> {
  const connection = client.connection as unknown as Connection & { stream: Socket };
  let page: RowPage = { rows: new UnreadRows([]), isLast: false };
  const isFull = () => page.rows.size >= PAGE_SIZE;
  let failure: unknown;
  let wake = () => {};
  function fail(error: unknown): void {
    failure = error;
    wake();
  }
  connection.once('error', fail);
  const { query, assertWhole } = startQuery(client, sql, {
    onPacket(packet) {
      page.rows.add(packet);
      if (!isFull()) return;
      connection.pause();
      wake();
    },
  });
  query.on('error', fail);
  query.on('fields', (fields: FieldPacket[]) => (page.rows = new UnreadRows(fields.map(encodingOf))));
  // Should a later driver read the rows itself after all, a table would otherwise be copied as empty.
  query.on('result', () => fail(new Error('This version of mysql2 does not hand over its rows unread.')));
  query.on('end', () => {
    page.isLast = true;
    wake();
  });
  try {
    for (;;) {
      if (!failure && !page.isLast && !isFull()) await new Promise<void>((resolve) => (wake = resolve));
      if (failure) throw failure;
      if (page.isLast) await assertWhole();
      yield page;
      if (page.isLast) return;
      page = { rows: new UnreadRows(page.rows.encodings), isLast: false };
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
