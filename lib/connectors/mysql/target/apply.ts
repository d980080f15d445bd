// Writes one batch inside an open transaction.
import { chunksByWeight } from '../../../general/collections.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import type { Write } from '../../../ports/target.ts';
import { onlyEndCounts, runsOfLastStates } from '../../sql/last-states.ts';
import { writeLatestFirst } from '../../sql/overtaken.ts';
import { runsByRound, runsInOrder } from '../../sql/runs.ts';
import { demandWitness } from '../../sql/witness.ts';
import { type EncodedWrite, encodeWrites } from '../../sql/writes.ts';
import { execute, type MysqlClient } from '../pool.ts';
import { literalEncoder } from '../values.ts';
import { isResetByUpsert, type TableContext } from './context.ts';
import { assertRefusal, isAboutSetup } from './rejections.ts';
import type { Statement } from './statements.ts';
import { type Sender, STATEMENT_SIZE, sizeOf, Trials } from './trials.ts';
import { RunWriter } from './write-runs.ts';

/** Sends nothing more once a statement is refused. */
class UntilRefused implements Sender {
  isRefused = false;

  constructor(private readonly client: MysqlClient) {}

  async insert(writes: EncodedWrite[], statement: Statement): Promise<void> {
    for (const some of chunksByWeight(writes, STATEMENT_SIZE, sizeOf)) await this.narrowDown(some, statement);
  }

  async narrowDown(writes: EncodedWrite[], statement: Statement): Promise<void> {
    if (this.isRefused) return;
    await execute(this.client, statement(writes)).catch(async (error) => {
      await assertRefusal(this.client, error);
      this.isRefused = true;
    });
  }
}

/** Writes each key's last state, in sets. Answers false, with nothing written, where the writes must go in turn. */
async function writeLastStates(client: MysqlClient, context: TableContext, writes: EncodedWrite[]): Promise<boolean> {
  if (!onlyEndCounts(context, writes) || writes.length === 0) return false;
  const runs = runsOfLastStates(writes, (name) => isResetByUpsert(context, name));
  // The ordinary way sends such a run in sets too, and first takes out the rows that are likely to fail.
  if (runs.length === 1 && runs[0]?.writes.length === writes.length && !context.isOrdered) return false;
  const [sender, missing] = [new UntilRefused(client), new Map<number, Rejection>()];
  const writer = new RunWriter(client, { ...context, isOrdered: false }, sender, missing);
  await execute(client, 'savepoint last_states');
  for (const run of runs) {
    await writer.write(run);
    if (sender.isRefused || missing.size > 0) {
      await execute(client, 'rollback to savepoint last_states');
      return false;
    }
  }
  return true;
}

/** See `TargetTransaction.apply`. */
export async function applyWrites(
  client: MysqlClient,
  context: TableContext,
  writes: Write[],
  isAtOnce: boolean,
): Promise<Map<number, Rejection>> {
  const { isOrdered, column, sourceKeys, table } = context;
  const rejections = new Map<number, Rejection>();
  const encodable = encodeWrites(writes, (name) => literalEncoder(column(name)), rejections);
  const encoded = sourceKeys.writable(encodable, writes, rejections);
  if (isAtOnce && (await writeLastStates(client, context, encoded))) return rejections;
  // Inserts and updates of whole rows can then share statements.
  const width = table.columns.filter(({ computed }) => !computed).length;
  for (const one of encoded) if (one.op === 'merge' && one.columns.length === width) one.op = 'upsert';
  const writer = new RunWriter(client, context, new Trials(client, context, writes, rejections), rejections);
  const write = async (some: EncodedWrite[]) => {
    for (const run of isOrdered ? runsInOrder(some) : runsByRound(some)) await writer.write(run);
  };
  await (isOrdered ? write(encoded) : writeLatestFirst(encoded, rejections, write));
  demandWitness(encoded, rejections, isAboutSetup);
  return rejections;
}
