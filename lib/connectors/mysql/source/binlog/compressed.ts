// Rowkeeper cannot unpack a compressed transaction, but the server lists its events, and so the tables that it wrote.
import { unquote } from '../../../../model/schema/mysql-tokens.ts';
import { literal, type MysqlPool } from '../../pool.ts';
import type { LogEvent, Meaning } from './events.ts';
import { logLost } from './server.ts';

const FIRST_LIMIT = 8;

export const compressedRows = (what: string) =>
  logLost(
    `The binary log holds a compressed transaction ${what}, which cannot be read. Set binlog_transaction_compression = OFF, in every session.`,
  );

function meaningOf([, , type, , , info = '']: string[]): Meaning[] {
  if (type === 'Table_map')
    return [{ kind: 'unread', table: info.slice(info.indexOf('(') + 1, info.lastIndexOf(')')) }];
  if (type === 'Xid') return [{ kind: 'commit' }];
  if (type === 'XA_prepare') return [{ kind: info.startsWith('XA COMMIT') ? 'commit' : 'prepare' }];
  if (type !== 'Query') return [];
  const [use = '', schema] = info.match(/^use (`(?:[^`]|``)*`); /) ?? [];
  return [{ kind: 'statement', schema: unquote(schema), sql: info.slice(use.length) }];
}

const isEnd = (meaning: Meaning) =>
  meaning.kind === 'statement' ? /^(COMMIT|ROLLBACK)$/.test(meaning.sql) : meaning.kind !== 'unread';

export async function eventsWithin(pool: MysqlPool, event: LogEvent): Promise<LogEvent[]> {
  const { file, end, size, at } = event;
  // The list goes on to the end of the file, and nothing tells how long this part of it is.
  for (let limit = FIRST_LIMIT; ; limit *= 8) {
    const rows = await pool.select(`show binlog events in ${literal(file)} from ${end - size} limit ${limit}`);
    const meanings = (rows as string[][]).flatMap(meaningOf);
    const count = meanings.findIndex(isEnd) + 1;
    if (count > 0) return meanings.slice(0, count).map((meaning) => ({ ...meaning, file, end, size: 0, at }));
    if (rows.length < limit) throw compressedRows('of unknown tables');
  }
}
