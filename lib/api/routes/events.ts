import { z } from 'zod';
import { type DecodedBody, decodeBody, UnreadableInput } from '../../capture/decode.ts';
import { countSkipped, enqueue } from '../../capture/enqueue.ts';
import { groupBy, sum } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { refuseIfFinished } from '../../model/state/cutover.ts';
import { route } from '../route.ts';

/** Each truncate or DDL record is a message of its own, and the request has under 30 seconds. */
const MOST_BARRIERS_A_TABLE = 200;

const row = z.record(z.string(), z.unknown());
const nativeChange = z.object({
  table: z.string(),
  op: z.enum(['insert', 'update', 'delete', 'truncate']),
  row: row.optional(),
  before: row.optional(),
});

function decode(definition: Definition, text: string): DecodedBody {
  try {
    return decodeBody(definition, text);
  } catch (error) {
    throw error instanceof UnreadableInput
      ? new Problem(400, `${error.message} Nothing of this request was applied.`)
      : error;
  }
}

export const eventsRoute = route({
  at: 'POST /v1/tasks/{task}/events',
  summary: "Send changes in the task's format: one object, an array, or one object a line",
  access: 'producer',
  body: z.union([nativeChange, z.array(nativeChange)]),
  parsing: 'raw',
  statuses: [202],
  answer: z.object({ accepted: z.int(), skipped: z.int() }),
  async handle({ services, text, header, ...request }) {
    const task = await request.task();
    refuseIfFinished(task);
    const { changes, skipped, accepted } = decode({ ...task.definition, tables: task.tables }, text);
    for (const [source, own] of groupBy(changes, ({ source }) => source)) {
      if (own.filter(({ change: { op } }) => op === 'truncate' || op === 'schema').length <= MOST_BARRIERS_A_TABLE)
        continue;
      throw new Problem(
        413,
        `The request has more than ${MOST_BARRIERS_A_TABLE} truncates or schema changes of ${source}. Split it.`,
      );
    }
    const key = header('idempotency-key');
    // With the body in it, a key that is reused for other changes loses none of them.
    const requestId = key && digest(`${task.incarnation}\n${key}\n${text}`);
    await enqueue(services, task, changes, {
      requestId,
    });
    await countSkipped(services, task, skipped);
    return { accepted, skipped: sum([...skipped.values()]) };
  },
});
