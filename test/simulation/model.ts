// One table as the contract describes it, applying one change at a time. It shares no code with the writer.
import { keyOf } from './memory-databases.ts';

export class TableModel {
  rows = new Map();
  dirty = new Map();
  counters = { read: 0, written: 0, superseded: 0, ignored: 0 };
  pending = [];
  serial = 0;
  private moved;

  constructor(
    readonly name,
    readonly database,
  ) {}

  accept(change) {
    const { op, row, before } = change;
    if (op !== 'update' || !before || keyOf(before.id) === keyOf(row.id)) this.pending.push(change);
    else this.pending.push({ op: 'delete', row: before }, { op: 'moved', row });
  }

  private attempt({ op, row }) {
    return this.database.write(this.name, this.rows, { insert: 'upsert', update: 'merge', delete: 'delete' }[op], row);
  }

  applyNext() {
    let { op, row } = this.pending.shift();
    this.counters.read++;
    if (op === 'truncate') {
      this.counters.written++;
      this.counters.superseded += this.dirty.size;
      this.rows.clear();
      return this.dirty.clear();
    }
    const key = keyOf(row.id);
    const earlier = this.dirty.get(key);
    if (op === 'delete') this.moved = { ...(earlier?.op !== 'insert' && this.rows.get(key)), ...earlier?.row };
    if (op === 'moved') [op, row] = ['insert', { ...this.moved, ...row }];
    if (op === 'update' && earlier) [op, row] = [earlier.op, { ...earlier.row, ...row }];
    if (this.dirty.delete(key)) this.counters.superseded++;
    const cause = this.attempt({ op, row });
    if (cause) this.dirty.set(key, { op, row, cause, serial: ++this.serial });
    else this.counters.written++;
  }

  handle(action, upTo) {
    for (const [key, dirty] of [...this.dirty].filter(([, { serial }]) => serial <= upTo)) {
      dirty.cause = action === 'ignore' ? undefined : this.attempt(dirty);
      if (dirty.cause) continue;
      this.dirty.delete(key);
      this.counters[action === 'ignore' ? 'ignored' : 'written']++;
    }
  }
}
