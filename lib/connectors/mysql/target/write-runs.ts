import { chunks } from '../../../general/collections.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import { MISSING_ROW } from '../../../model/values/values.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { type MysqlClient, select } from '../pool.ts';
import type { TableContext } from './context.ts';
import { assertRowsFault, SEVERAL_ROWS } from './rejections.ts';
import { Statements } from './statements.ts';
import type { Sender } from './trials.ts';

/** From 1,000 on, MariaDB turns a list into a subquery, for which a delete reads the whole table. */
const KEYS_A_STATEMENT = 500;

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
      for (const some of chunks(writes, KEYS_A_STATEMENT)) await sender.narrowDown(some, sql.remove);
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
    if (context.table.triggers.length > 0 || !sql.kept.every(({ isOptional }) => isOptional))
      return this.lookUpAndWrite(run, sql);
    await sender.insert(writes, sql.overwrite, (write) => this.lookUpAndWrite({ ...run, writes: [write] }, sql));
  }

  private async lookUpAndWrite({ op, writes }: Run, sql: Statements): Promise<void> {
    const existing = await this.lockExisting(writes, sql);
    for (let start = 0, end = 0; start < writes.length; start = end) {
      const exists = existing.has(writes[start] as EncodedWrite);
      while (end < writes.length && existing.has(writes[end] as EncodedWrite) === exists) end++;
      const some = writes.slice(start, end);
      if (exists) for (const write of some) await this.sender.narrowDown([write], sql.update);
      else if (op === 'patch') for (const { index } of some) this.rejections.set(index, MISSING_ROW);
      else if (op !== 'mark') await this.sender.insert(some, sql.insert);
    }
  }

  private async lockExisting(writes: EncodedWrite[], sql: Statements): Promise<Set<EncodedWrite>> {
    const existing = new Set<EncodedWrite>();
    for (const some of chunks(writes, KEYS_A_STATEMENT)) {
      const place = `case ${some.map((write, at) => `when ${sql.matches(write)} then ${at}`).join(' ')} end`;
      try {
        const rows = await select(
          this.client,
          `select ${place} from ${this.context.table.sql} where ${sql.matchesAny(some)} for update`,
        );
        for (const [at] of rows) existing.add(some[Number(at)] as EncodedWrite);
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
