import { chunks, chunksByWeight } from '../../../general/collections.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import { MISSING_ROW } from '../../../model/values/values.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { type MysqlClient, select } from '../pool.ts';
import type { TableContext } from './context.ts';
import { assertRowsFault, SEVERAL_ROWS } from './rejections.ts';
import { placesIn, SOUGHT_A_STATEMENT } from './search.ts';
import { Statements } from './statements.ts';
import { type Sender, STATEMENT_SIZE, sizeOf } from './trials.ts';

/** Writes runs, and leaves it to the sender what becomes of a statement that is refused. */
export class RunWriter {
  constructor(
    private readonly client: MysqlClient,
    private readonly context: TableContext,
    private readonly sender: Sender,
    private readonly rejections: Map<number, Rejection>,
  ) {}

  async write(run: Run): Promise<void> {
    const { context, sender } = this;
    const { op, writes } = run;
    const sql = new Statements(context, run);
    if (op === 'delete') {
      for (const some of chunks(writes, SOUGHT_A_STATEMENT)) await sender.narrowDown(some, sql.remove);
      return;
    }
    if (context.isBag) return sender.insert(writes, sql.insert);
    if (!context.keyIsPrimary || (op !== 'upsert' && op !== 'merge')) return this.lookUpAndWrite(run, sql);
    if (sql.kept.length === 0) {
      // A plain insert makes the server say which value the other row has.
      return sender.insert(writes, sql.overwrite, (write, { code }) =>
        code === String(SEVERAL_ROWS) ? sender.narrowDown([write], sql.insert) : undefined,
      );
    }
    // The server first judges the row that it would insert, with defaults for what an existing row keeps.
    if (context.hasSideEffects || !sql.kept.every(({ isOptional }) => isOptional)) return this.lookUpAndWrite(run, sql);
    await sender.insert(writes, sql.overwrite, (write) => this.lookUpAndWrite({ ...run, writes: [write] }, sql));
  }

  private async lookUpAndWrite({ op, writes }: Run, sql: Statements): Promise<void> {
    const existing = await this.lockExisting(writes, sql);
    const isMissing = (write: EncodedWrite) => !existing.has(write);
    const all = this.context.isOrdered
      ? writes
      : [...writes.filter((one) => !isMissing(one)), ...writes.filter(isMissing)];
    for (let start = 0, end = 0; start < all.length; start = end) {
      const areMissing = isMissing(all[start] as EncodedWrite);
      while (end < all.length && isMissing(all[end] as EncodedWrite) === areMissing) end++;
      const some = all.slice(start, end);
      if (!areMissing) await this.update(some, sql);
      else if (op === 'patch') for (const { index } of some) this.rejections.set(index, MISSING_ROW);
      else if (op !== 'mark') await this.sender.insert(some, sql.insert);
    }
  }

  private async update(writes: EncodedWrite[], sql: Statements): Promise<void> {
    const most = this.context.isOrdered || !sql.search.canJoin ? 1 : SOUGHT_A_STATEMENT;
    for (const fitting of chunksByWeight(writes, STATEMENT_SIZE, sizeOf))
      for (const some of chunks(fitting, most)) await this.sender.narrowDown(some, sql.update);
  }

  private async lockExisting(writes: EncodedWrite[], sql: Statements): Promise<Set<EncodedWrite>> {
    const existing = new Set<EncodedWrite>();
    for (const some of chunks(writes, SOUGHT_A_STATEMENT)) {
      const { from, places } = sql.search.rowsWith(some.map(sql.keyOf));
      try {
        for (const [found] of await select(this.client, `select ${places} from ${from} for update`))
          for (const at of placesIn(found)) existing.add(some[at] as EncodedWrite);
      } catch (error) {
        await assertRowsFault(this.client, error as DriverError);
        // A key that the table cannot read has no row.
        if (some.length > 1)
          for (const write of some) if ((await this.lockExisting([write], sql)).size > 0) existing.add(write);
      }
    }
    return existing;
  }
}
