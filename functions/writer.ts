import type { LimitFunction } from 'p-limit';
import { DelayWatch } from '../lib/apply/loop/delay-watch.ts';
import { runLane } from '../lib/apply/loop/writer.ts';
import { deliveryOf, groupHandler } from '../lib/connectors/aws/sqs-handler.ts';
import { fromEnvironment } from '../lib/connectors/environment.ts';
import { runTaskCommand } from '../lib/control/tasks/commands.ts';
import type { Delivery, LaneCommand, TaskCommand, WriteMessage } from '../lib/model/state/messages.ts';
import type { Services } from '../lib/ports/services.ts';
import { consumer } from './middleware.ts';

/** One group of the writes queue is a lane's, or the task's own. */
async function write(services: Services, deliveries: Delivery<WriteMessage>[], inTurn: LimitFunction): Promise<void> {
  const { task, lane } = (deliveries[0] as Delivery<WriteMessage>).message;
  if (lane !== undefined) {
    const commands = deliveries.map((delivery) => ({ ...delivery, message: delivery.message.command as LaneCommand }));
    return new DelayWatch(services, task, lane, commands).during(() => inTurn(runLane, services, task, lane, commands));
  }
  for (const { message } of deliveries) await inTurn(runTaskCommand, services, task, message.command as TaskCommand);
}

export const createHandler = (services: Services) =>
  consumer(
    services,
    groupHandler(services, 'writes', (records, inTurn) =>
      write(services, records.map(deliveryOf<WriteMessage>), inTurn),
    ),
  );

export const handler = fromEnvironment(createHandler);
