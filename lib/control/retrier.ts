import type { RetryMessage } from '../model/state/messages.ts';
import type { Services } from '../ports/services.ts';
import { purge } from '../store/purge.ts';
import { sendRetry, sendWrite } from '../store/send.ts';
import { settleWayBack } from './cutover/way-back.ts';
import { sweep } from './sweep.ts';
import { cleanUpTask } from './tasks/remove.ts';
import { watchSource } from './watch/watch-source.ts';

const BUDGET_MS = 30_000;

/** Handles the retries queue: timers that have fired, clean-ups, the sweep and its looks at sources. */
export async function retry(services: Services, message: RetryMessage): Promise<void> {
  if (message.type === 'forward') return sendWrite(services, message.message);
  if (message.type === 'sweep') return sweep(services);
  if (message.type === 'watch') return watchSource(services, message.task, message.repeats);
  if (message.type === 'settle-way-back') return settleWayBack(services, message.id);
  const deadline = services.clock.now() + BUDGET_MS;
  if (message.type === 'remove-task') return cleanUpTask(services, message.incarnation, deadline);
  if (!(await purge(services, message.garbage, deadline))) await sendRetry(services, message);
}
