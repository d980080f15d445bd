import { laneOf } from '../model/relations/relations.ts';
import type { RetryMessage, TableCommand, WriteMessage } from '../model/state/messages.ts';
import { groupOf } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import { identityOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';

export const sendWrite = (services: Services, message: WriteMessage, deduplicationId?: string) =>
  services.queues.send(
    'writes',
    { ...message, task: identityOf(message.task) },
    { group: groupOf(message), deduplicationId },
  );

export const sendRetry = (services: Services, message: RetryMessage, delaySeconds?: number) =>
  services.queues.send('retries', message, { delaySeconds });

export const sendToTable = (
  services: Services,
  task: Task,
  table: string,
  command: TableCommand,
  deduplicationId?: string,
) => sendWrite(services, { task, lane: laneOf(task, table), command: { ...command, table } }, deduplicationId);
