import { getOrMake } from '../../../lib/general/collections.ts';
import { SourceFailure } from '../../../lib/model/failures.ts';
import { formatCopy } from '../../../lib/model/values/copy-text.ts';
import type { Shape, Value } from '../../../lib/model/values/image.ts';
import type { Source } from '../../../lib/ports/source.ts';
import type { Database } from './database.ts';
import type { CallOptions, Outside } from './outside.ts';
import { has, nameOf, type Row, valuesOf } from './rows.ts';
import { describe } from './target.ts';

const PAGE_ROWS = 3;

export function memorySource(database: Database, { call }: Outside): Source {
  const remote = <T>(work: () => T, options?: CallOptions) =>
    call(() => {
      if (!database.isUp) throw new SourceFailure('network', 'The source is down');
      return work();
    }, options);
  const shapes = new Map<string, Shape>();
  const shapeOf = (table: string) => getOrMake(shapes, table, () => ({ columns: database.layoutOf(table).columns }));
  const having = (table: string, columns: string[], values: Value[][]) =>
    [...database.rowsOf(table).values()]
      .filter((row) => values.some((sought) => has(row, columns, sought)))
      .map((row) => ({ shape: shapeOf(table), values: valuesOf(row, shapeOf(table).columns) }));
  const keysIn = (table: string, { after, upTo }: { after?: string; upTo?: string }) =>
    [...database.rowsOf(table).keys()]
      .sort()
      .filter((key) => (after === undefined || key > after) && (upTo === undefined || key <= upTo));
  const cascading: Partial<Source> = {
    readReferring: ({ source }, columns, values) => remote(() => having(source, columns, values)),
    identify: (_table, _column, texts) => remote(() => texts.map((text) => nameOf([text]))),
  };
  return {
    inspect: (tables) =>
      remote(() => ({
        problems: [],
        structures: new Map(tables.map(({ source }) => [source, describe(database, source)])),
      })),
    listTables: () =>
      remote(() =>
        [...database.tables].map(([table, rows]) => ({
          schema: 'public',
          table,
          visible: true,
          estimatedRows: rows.size,
        })),
      ),
    capture: () => remote(() => String(database.committed.size)),
    // A transaction's id is its place in the log.
    snapshotSaw: (mark, { id }) => Number.parseInt(id, 10) < Number(mark),
    release: () => remote(() => {}),
    ping: () => remote(() => {}),
    estimateRows: ({ source }) => remote(() => database.rowsOf(source).size),
    readPage: ({ source }, cursor) =>
      remote(
        () => {
          const rows = database.rowsOf(source);
          const range = JSON.parse(cursor ?? '{}');
          const keys = keysIn(source, range).slice(0, PAGE_ROWS);
          const after = keys[PAGE_ROWS - 1];
          const shape = shapeOf(source);
          const page = keys.map((key) => valuesOf(rows.get(key), shape.columns));
          const types = shape.columns.map(() => ({ kind: 'text' as const }));
          const verbatim = database.printsCopy ? { data: formatCopy(page), types } : undefined;
          return {
            shape,
            verbatim,
            count: page.length,
            rows: () => page,
            cursor: after === undefined ? null : JSON.stringify({ ...range, after }),
          };
        },
        { mayBeSlow: true },
      ),
    cutRange: ({ source }, cursor, rows) =>
      remote(() => {
        const range = JSON.parse(cursor);
        const bound = keysIn(source, range)[rows];
        if (bound === undefined) return undefined;
        return { first: JSON.stringify({ ...range, upTo: bound }), rest: JSON.stringify({ after: bound }) };
      }),
    async readSnapshot({ source }, onPage) {
      const shape = shapeOf(source);
      const [mark, rows] = await remote(
        () => [String(database.committed.size), [...database.rowsOf(source).values()]] as [string, Row[]],
      );
      while (rows.length > 0) {
        await onPage(
          shape,
          rows.splice(0, PAGE_ROWS).map((row) => valuesOf(row, shape.columns)),
        );
        await remote(() => {});
      }
      return mark;
    },
    readRows: ({ source }, columns, keys) => remote(() => keys.map((key) => having(source, columns, [key])[0])),
    ...(database.engine === 'mysql' && cascading),
  };
}
