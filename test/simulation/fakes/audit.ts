import { SourceFailure, TargetFailure } from '../../../lib/model/failures.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { Audit, AuditedTable, KeyRange, Ranges } from '../../../lib/ports/audit.ts';
import type { Database } from './database.ts';
import { notSimulated, type Outside } from './outside.ts';
import { nameOf, type Row } from './rows.ts';
import { describe } from './target.ts';

/** So that a scan takes several steps. */
const STEP_ROWS = 4;

const valuesOf = (columns: string[]) => (row: Row) => columns.map((name) => row[name] ?? null);

export function memoryAudit(database: Database, role: 'source' | 'target', { call }: Outside): Audit {
  const remote = <T>(work: () => T) =>
    call(() => {
      if (database.isUp) return work();
      throw role === 'source'
        ? new SourceFailure('network', 'The source is down')
        : new TargetFailure('unavailable', 'The target is down');
    });

  function open(name: string): AuditedTable {
    const within = ({ after, upTo }: KeyRange) =>
      [...database.rowsOf(name)]
        .filter(([key]) => (!after || key > nameOf(after)) && (!upTo || key <= nameOf(upTo)))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([, row]) => row);
    const digestOf = (columns: string[]) => (row: Row) => JSON.stringify(valuesOf(columns)(row));
    const ranges = (columns: string[]): Ranges => ({
      signature: database.engine,
      boundAfter: (range) => remote(() => within(range).map(valuesOf(['id']))[STEP_ROWS - 1] ?? null),
      digest: (range) =>
        remote(() => ({ rows: within(range).length, digest: within(range).map(digestOf(columns)).join() })),
      list: (range) => remote(() => within(range).map((row) => [row.id ?? null, digestOf(columns)(row)])),
    });
    return {
      columns: describe(database, name).columns,
      primaryKey: ['id'],
      hasHeirs: false,
      page: (columns, _, cursor) =>
        remote(() => {
          const rows = within({ after: cursor === null ? null : [cursor], upTo: null }).slice(0, STEP_ROWS);
          return { rows: rows.map(valuesOf(columns)), cursor: rows[STEP_ROWS - 1]?.id ?? null };
        }),
      slice: notSimulated,
      async *find(columns, _, keys) {
        const rowOf = (key: Value[]) => database.rowsOf(name).get(nameOf(key));
        yield remote(() =>
          keys
            .map(rowOf)
            .filter((row) => row !== undefined)
            .map(valuesOf(columns)),
        );
      },
      storedAs: async (_, texts) => texts,
      ranges,
    };
  }

  return {
    open: (name) => remote(() => open(name)),
    openWriters: () => remote(() => []),
    counters: () => remote(() => ({ counters: [], schemas: new Map() })),
    advance: notSimulated,
  };
}
