// How producers spell one entry of the log. Each answers its records.
import { rowOf, valuesOf } from '../fakes/rows.ts';
import { movesKey, opOf } from './application.ts';
import { unchangedBy } from './log-decoder.ts';

const only = (row, columns) => rowOf(columns, valuesOf(row, columns));

/** Its updates hold only what changed. */
function native({ database }, event) {
  const { table, old, row } = event;
  const { columns, key } = database.layoutOf(table);
  const [op, naming] = [opOf(event), key.length > 0 ? key : columns];
  if (op === 'truncate') return [{ table, op }];
  if (op !== 'update') return [{ table, op, row: row ? only(row, columns) : only(old, naming) }];
  const changed = columns.filter((name) => naming.includes(name) || row[name] !== old[name]);
  return [{ table, op, row: only(row, changed), before: only(old, naming) }];
}

/** A key change is a delete, a tombstone and a create, which share their position in the source's log. */
function debezium(application, event, { number, at, committedAt }) {
  const { database } = application;
  const { table, old, row, isTruncate } = event;
  const { columns, key } = database.layoutOf(table);
  const position =
    database.engine === 'postgres'
      ? { connector: 'postgresql', schema: 'db', txId: 1000 + number, lsn: 100_000 + 1000 * number + at }
      : { connector: 'mysql', file: 'binlog.000001', pos: 100_000 + 1000 * number, row: at };
  const source = { ...position, db: 'db', table, ts_ms: committedAt };
  const record = (op, before = null, after = null) => ({ op, before, after, source });
  if (isTruncate) return [record('t')];
  const unavailable = unchangedBy(application, event).map((name) => [name, '__debezium_unavailable_value']);
  const after = row && { ...only(row, columns), ...Object.fromEntries(unavailable) };
  const isWhole = database.engine === 'mysql' || key.length === 0;
  const before = old && only(isWhole ? old : only(old, key), columns);
  if (!old) return [record('c', null, after)];
  if (!row) return [record('d', before), null];
  if (movesKey(database, event)) return [record('d', before), null, record('c', null, after)];
  return [record('u', isWhole ? before : null, after)];
}

export const FORMATS = { native, debezium };
