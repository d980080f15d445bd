import type { Delivery } from './aws/sqs-handler.ts';
import type { TableCommand, TaskCommand, WriteMessage } from './messages.ts';
import type { Services } from './services.ts';
import { runTable } from './table/writer.ts';
import { runTaskCommand } from './task/commands.ts';

/** Handles the messages of one group of the writes queue: a table's, or the task's own. */
export async function write(services: Services, deliveries: Delivery<WriteMessage>[]): Promise<void> {
  const { task, table } = (deliveries[0] as Delivery<WriteMessage>).message;
  if (table !== undefined) {
    const commands = deliveries.map((delivery) => ({ ...delivery, message: delivery.message.command as TableCommand }));
    return runTable(services, task, table, commands);
  }
  for (const { message } of deliveries) await runTaskCommand(services, task, message.command as TaskCommand);
}
