// The application's transactions as PostgreSQL's slot or MySQL's binary log gives them.
import { OutsideCascades } from '../../../lib/connectors/mysql/source/binlog/outside-cascades.ts';
import { memoized } from '../../../lib/general/collections.ts';
import { PLACE_DIGITS, positionOf, RUN, RUN_WIDTH, transactionOf } from '../../../lib/model/changes/bulk.ts';
import { hasAction } from '../../../lib/model/schema/foreign-keys.ts';
import { sortable } from '../../../lib/model/stored/keys.ts';
import { formatCopy } from '../../../lib/model/values/copy-text.ts';
import { valuesOf } from '../fakes/rows.ts';
import { movesKey, opOf, told } from './application.ts';

/** The large columns that an update did not change, which PostgreSQL leaves out. */
export const unchangedBy = ({ database, traits }, { table, old, row }) =>
  traits?.hasLargeValues && database.layoutOf(table).key.length > 0 && old && row?.body === old.body ? ['body'] : [];

export class LogDecoder {
  private readonly tableNamed = memoized((name) => ({ schema: 'db', name }));
  /** Equal shapes are one object, but two tables never share one. */
  private readonly shapesOf = memoized(() => memoized((text) => JSON.parse(text)));
  private readonly layoutOf = memoized((shape) => ({ shape, types: shape.columns.map(() => ({ kind: 'text' })) }));

  private readonly formOf = memoized((row) => memoized((before) => memoized((op) => ({ op, row, before }))));

  private constructor(readonly application) {}

  static async of(application, task) {
    const decoder = new LogDecoder(application);
    const { engine, foreignKeys } = application.database;
    if (engine === 'postgres') return decoder;
    const followed = {
      // The tables' names have no schema.
      schemas: [undefined],
      fold: (name) => name,
      rulesOf: (name) => task.bySource.get(name),
      named: decoder.tableNamed,
    };
    decoder.cascades = new OutsideCascades({ using: async () => foreignKeys.filter(hasAction) }, followed);
    await decoder.cascades.load();
    return decoder;
  }

  private imageOf(table, row, all, unchanged = []) {
    const columns = all.filter((name) => !unchanged.includes(name));
    const shape = this.shapesOf(table)(JSON.stringify({ columns, ...(unchanged.length > 0 && { unchanged }) }));
    return { shape, values: valuesOf(row, columns) };
  }

  private changeOf(event) {
    const { application } = this;
    const { database } = application;
    const { table, old, row, isUnchecked, isTruncate } = event;
    const op = opOf(event);
    if (isTruncate) return { op };
    const { columns, key } = database.layoutOf(table);
    // Of a keyed row, PostgreSQL logs only the old key, and only where it changed.
    const isWhole = database.engine === 'mysql' || key.length === 0;
    const before = old && this.imageOf(table, old, isWhole ? columns : key);
    return {
      op,
      ...(row ? this.imageOf(table, row, columns, unchangedBy(application, event)) : before),
      ...(op === 'update' && (isWhole || movesKey(database, event)) && { before }),
      ...(isUnchecked && { skipsActions: true }),
    };
  }

  /** PostgreSQL's reader gives every row in bulk. */
  private inBulk(logged, number, committedAt) {
    return logged.map(({ table, change }, place) => {
      const { op, before } = change;
      const lines = formatCopy([before, change].flatMap((image) => (image?.values ? [image.values] : [])));
      const runs = new Uint32Array(RUN_WIDTH);
      const time = { timeHigh: committedAt / 2 ** 32, timeLow: committedAt % 2 ** 32 };
      const run = { count: 1, bytes: lines.length, place, lsnLow: number, xid: number, ...time };
      for (const [name, value] of Object.entries(run)) runs[RUN[name]] = value;
      const [position, transaction] = [positionOf(runs, 0, 0), transactionOf(runs, 0)];
      if (op === 'truncate') return { table, position, change: { op, transaction } };
      const forms = [this.formOf(this.layoutOf(change.shape))(before && this.layoutOf(before.shape))(op)];
      return { table, position, change: { op: 'bulk', forms, tables: [table], runs, lines, count: 1, transaction } };
    });
  }

  /** The changes of the transaction at this place of the log. */
  decode(number) {
    const { database, log } = this.application;
    const { events, committedAt } = log[number];
    const transaction = { id: String(number), committedAt };
    const positionAt = (place) => sortable(number, 6) + sortable(place, PLACE_DIGITS);
    const logged = told(database, events).flatMap((event, at) => {
      const { table, old, isUnchecked } = event;
      const change = { ...this.changeOf(event), transaction };
      const mayCascade = old && !isUnchecked && this.cascades?.concern(table);
      const notices = mayCascade
        ? this.cascades.noticesFor(table, database.layoutOf(table).key, [change], committedAt)
        : [];
      return [
        { table: this.tableNamed(table), change, position: positionAt(2 * at) },
        ...notices.map((notice, part) => ({
          table: notice.table,
          change: { ...notice.change, transaction },
          position: `${positionAt(2 * at + 1)}.${sortable(part, 4)}`,
        })),
      ];
    });
    return database.engine === 'postgres' ? this.inBulk(logged, number, committedAt) : logged;
  }
}
