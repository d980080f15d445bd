import { SourceFailure } from '../../../lib/model/failures.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { Source } from '../../../lib/ports/source.ts';
import { type Database, keyOf, type Row } from './database.ts';
import type { Outside } from './outside.ts';
import { describe } from './target.ts';

const PAGE_ROWS = 3;

export function memorySource(database: Database, { call }: Outside): Source {
  const remote = <T>(work: () => T) =>
    call(() => {
      if (!database.isUp) throw new SourceFailure('network', 'The source is down');
      return work();
    });
  const shape = { columns: database.columns };
  const valuesOf = (row: Row) => shape.columns.map((name) => row[name] ?? null);
  const having = (table: string, [column = '']: string[], [value]: Value[]) =>
    [...database.rowsOf(table).values()]
      .filter((row) => value && keyOf(row[column]) === keyOf(value))
      .map((row) => ({ shape, values: valuesOf(row) }));
  return {
    inspect: (tables) =>
      remote(() => ({
        problems: [],
        structures: new Map(tables.map(({ source }) => [source, describe(database, source)])),
      })),
    listTables: () => remote(() => []),
    capture: () => remote(() => String(database.committed.size)),
    snapshotSaw: (mark, { id }) => Number(id) < Number(mark),
    release: () => remote(() => {}),
    ping: () => remote(() => {}),
    estimateRows: ({ source }) => remote(() => database.rowsOf(source).size),
    readPage: ({ source }, cursor) =>
      remote(() => {
        const rows = database.rowsOf(source);
        const keys = [...rows.keys()]
          .sort()
          .filter((key) => cursor === null || key > cursor)
          .slice(0, PAGE_ROWS);
        const page = keys.map((key) => valuesOf(rows.get(key) as Row));
        return { shape, count: page.length, rows: () => page, cursor: keys[PAGE_ROWS - 1] ?? null };
      }),
    readRows: ({ source }, columns, keys) => remote(() => keys.map((key) => having(source, columns, key)[0])),
    readReferring: ({ source }, columns, values) => remote(() => having(source, columns, values)),
  };
}
