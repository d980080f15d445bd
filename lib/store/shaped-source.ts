// A task's source as its target should be: rows come filtered and masked, and columns go by the target's names.

import { seal, unseal } from '../general/sealed.ts';
import type { TableDefinition } from '../model/definition/definition.ts';
import { hasFilter, hasRules } from '../model/definition/table-entry.ts';
import { SourceFailure } from '../model/failures.ts';
import { keptColumn, keptColumns, sourceNameOf } from '../model/shaping/column-rules.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { ShapingSettings } from '../model/shaping/row-shaper.ts';
import { RowShaper } from '../model/shaping/row-shaper.ts';
import { LOST_FILTER_COLUMN } from '../model/shaping/shape-change.ts';
import type { RepairRow } from '../model/state/repair.ts';
import type { Task } from '../model/state/task.ts';
import { matchColumn } from '../model/values/column.ts';
import type { Image, Shape, Value } from '../model/values/image.ts';
import type { Services } from '../ports/services.ts';
import type { PageTaker, Source, SourcePage } from '../ports/source.ts';
import { sourceOf } from './credentials.ts';
import { shapingSettings } from './hash-secret.ts';
import { askSourceForColumns, hasUnseenColumn, lacksRuledColumn } from './known-columns.ts';

const SEALED = 'sealed:';

function shapePage(table: PlannedTable, page: SourcePage, settings: ShapingSettings): SourcePage {
  const shaper = new RowShaper(table, settings);
  const isVerbatim = !hasFilter(table) && keptColumns(table, page.shape.columns).every((kept) => kept && !kept.mask);
  if (isVerbatim) return { ...page, shape: shaper.shapeRows(page.shape, []).shape };
  const { shape, rows } = shaper.shapeRows(page.shape, page.rows());
  return { ...page, shape, count: rows.length, rows: () => rows, verbatim: undefined };
}

class ShapedReads {
  constructor(
    private readonly services: Services,
    private readonly task: Task,
    private readonly source: Source,
    private readonly settings: ShapingSettings,
  ) {}

  /** A read selects columns by name, so it is made again if the source turns out to have renamed a ruled one. */
  private async following<Read>(
    given: PlannedTable,
    read: (table: PlannedTable) => Promise<Read>,
    shapeOf: (result: Read) => Shape | undefined,
  ): Promise<[PlannedTable, Read]> {
    const first = await read(given);
    const shape = shapeOf(first);
    if (!shape) return [given, first];
    if (!hasUnseenColumn(this.task, given, shape) && !lacksRuledColumn(given, shape.columns, ['columns', 'where']))
      return [given, first];
    const table = await askSourceForColumns(this.services, this.task, given);
    const result = table === given ? first : await read(table);
    if (lacksRuledColumn(table, (shapeOf(result) ?? shape).columns, ['where']))
      throw new SourceFailure('table-missing', LOST_FILTER_COLUMN);
    return [table, result];
  }

  /** A cursor is stored, and holds the key of a row, which may be hashed. */
  private sealed(cursor: string): string {
    const { hashSecret } = this.settings;
    return hashSecret ? SEALED + seal(hashSecret, cursor) : cursor;
  }

  private unsealed(cursor: string): string {
    const { hashSecret } = this.settings;
    return hashSecret && cursor.startsWith(SEALED) ? unseal(hashSecret, cursor.slice(SEALED.length)) : cursor;
  }

  async cutRange(table: PlannedTable, cursor: string, rows: number): ReturnType<Source['cutRange']> {
    const cut = await this.source.cutRange(table, this.unsealed(cursor), rows);
    return cut && { first: this.sealed(cut.first), rest: this.sealed(cut.rest) };
  }

  async readPage(given: PlannedTable, cursor: string | null): Promise<SourcePage> {
    const plain = cursor && this.unsealed(cursor);
    const [table, page] = await this.following(
      given,
      (table) => this.source.readPage(table, plain),
      ({ shape }) => shape,
    );
    return { ...shapePage(table, page, this.settings), cursor: page.cursor && this.sealed(page.cursor) };
  }

  async readRows(given: PlannedTable, keyColumns: string[], keys: Value[][]): Promise<(Image | undefined)[]> {
    const isHashed = keyColumns.some((name) => keptColumn(given, sourceNameOf(given, name))?.mask);
    return isHashed ? this.scanFor(given, keyColumns, keys) : this.lookUp(given, keyColumns, keys);
  }

  /** The keys are the source's own. */
  async lookUp(given: PlannedTable, keyColumns: string[], keys: Value[][]): Promise<(Image | undefined)[]> {
    const namesIn = (table: PlannedTable) => keyColumns.map((name) => sourceNameOf(table, name));
    const [table, rows] = await this.following(
      given,
      (table) => this.source.readRows(table, namesIn(table), keys),
      (rows) => rows.find(Boolean)?.shape,
    );
    const shaper = new RowShaper(table, this.settings);
    return rows.map((row) => (row && shaper.judge(row) === 'kept' ? shaper.shape(row) : undefined));
  }

  async readSnapshot(given: PlannedTable, onPage: PageTaker): Promise<string | undefined> {
    // It cannot be read again halfway, so the rules learn of renames first.
    const table = await askSourceForColumns(this.services, this.task, given);
    const shaper = new RowShaper(table, this.settings);
    return this.source.readSnapshot?.(table, (shape, rows) => {
      if (hasUnseenColumn(this.task, table, shape))
        throw new SourceFailure('network', `The columns of ${table.source} changed while it was being read`);
      if (lacksRuledColumn(table, shape.columns, ['where']))
        throw new SourceFailure('table-missing', LOST_FILTER_COLUMN);
      const shaped = shaper.shapeRows(shape, rows);
      return onPage(shaped.shape, shaped.rows);
    });
  }

  async readReferring(table: PlannedTable, columns: string[], values: Value[][]): Promise<Image[]> {
    const names = columns.map((name) => sourceNameOf(table, name));
    if (!names.some((name) => keptColumn(table, name)?.mask)) {
      const shaper = new RowShaper(table, this.settings);
      const rows = (await this.source.readReferring?.(table, names, values)) ?? [];
      return rows.filter((row) => shaper.judge(row) === 'kept').map((row) => shaper.shape(row));
    }
    const [found, sought] = [[] as Image[], new Set(values.map((one) => JSON.stringify(one)))];
    for await (const rows of this.scan(table, columns))
      for (const [key, row] of rows) if (sought.has(key)) found.push(row);
    return found;
  }

  /** The source cannot look up a hash, since the secret never leaves Rowkeeper. Yields pages of rows, by their values in the columns. */
  private async *scan(table: PlannedTable, by: string[]): AsyncGenerator<[string, Image][]> {
    let cursor: string | null = null;
    do {
      const page: SourcePage = await this.readPage(table, cursor);
      const columns = page.shape.columns.map((name, at) => ({ name, at }));
      const places = by.map((name) => matchColumn(columns, name)?.at ?? -1);
      yield page
        .rows()
        .map((values) => [JSON.stringify(places.map((at) => values[at])), { shape: page.shape, values }]);
      cursor = page.cursor;
    } while (cursor);
  }

  private async scanFor(table: PlannedTable, keyColumns: string[], keys: Value[][]): Promise<(Image | undefined)[]> {
    const [sought, found] = [new Set(keys.map((key) => JSON.stringify(key))), new Map<string, Image>()];
    for await (const rows of this.scan(table, keyColumns)) {
      for (const [key, row] of rows) if (sought.has(key)) found.set(key, row);
      if (found.size === sought.size) break;
    }
    return keys.map((key) => found.get(JSON.stringify(key)));
  }
}

/** The source's present row for each of a repair's. */
export async function presentRows(
  services: Services,
  task: Task,
  table: PlannedTable,
  keyColumns: string[],
  rows: Pick<RepairRow, 'key' | 'sealedKey' | 'isAbsent'>[],
): Promise<(Image | undefined)[]> {
  const sought = rows.filter(({ isAbsent }) => !isAbsent);
  async function read(): Promise<(Image | undefined)[]> {
    if (!sought.every(({ sealedKey }) => sealedKey)) {
      const keys = sought.map(({ key }) => key);
      return ((await shapedSource(services, task)) as Source).readRows(table, keyColumns, keys);
    }
    const settings = await shapingSettings(services, task);
    const keys = sought.map(({ sealedKey }) => JSON.parse(unseal(settings.hashSecret as string, sealedKey as string)));
    const source = (await sourceOf(services, task)) as Source;
    return new ShapedReads(services, task, source, settings).lookUp(table, keyColumns, keys);
  }
  const found = sought.length > 0 ? await read() : [];
  let next = 0;
  return rows.map(({ isAbsent }) => (isAbsent ? undefined : found[next++]));
}

export async function shapedSource(services: Services, task: Task): Promise<Source | undefined> {
  const source = await sourceOf(services, task);
  if (!source || !task.tables.some(hasRules)) return source;
  const reads = new ShapedReads(services, task, source, await shapingSettings(services, task));
  const ruled = ({ source: name }: TableDefinition) => {
    const table = task.bySource.get(name);
    return table && hasRules(table) ? table : undefined;
  };
  return {
    ...source,
    readBinaryPage: async (given, ...asked) => (ruled(given) ? undefined : source.readBinaryPage?.(given, ...asked)),
    cutRange(given, cursor, rows) {
      const table = ruled(given);
      return table ? reads.cutRange(table, cursor, rows) : source.cutRange(given, cursor, rows);
    },
    readPage(given, cursor) {
      const table = ruled(given);
      return table ? reads.readPage(table, cursor) : source.readPage(given, cursor);
    },
    async readSnapshot(given, onPage) {
      const table = ruled(given);
      return table ? reads.readSnapshot(table, onPage) : source.readSnapshot?.(given, onPage);
    },
    async readReferring(given, columns, values) {
      const table = ruled(given);
      return (
        (await (table
          ? reads.readReferring(table, columns, values)
          : source.readReferring?.(given, columns, values))) ?? []
      );
    },
    identify: async (given, column, texts) =>
      (await source.identify?.(given, sourceNameOf(ruled(given) ?? given, column), texts)) ?? texts,
    readRows(given, keyColumns, keys) {
      const table = ruled(given);
      return table ? reads.readRows(table, keyColumns, keys) : source.readRows(given, keyColumns, keys);
    },
  };
}
