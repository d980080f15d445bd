// Stands in for the reader, which runs on real timers. Like it, it queues whole transactions and then the watermarks
// behind them, and after a crash reads again from an earlier place, in other batches.
import { consumer } from '../../../functions/middleware.ts';
import { queueLogged } from '../../../lib/capture/queue-logged.ts';
import { messageHandler } from '../../../lib/connectors/aws/sqs-handler.ts';
import { STORED_FORMAT } from '../../../lib/model/stored/stored.ts';
import { feedOf } from '../../../lib/store/lease.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { sendWatermark, watermarkRequests } from '../../../lib/store/watermarks.ts';
import { LogDecoder } from './log-decoder.ts';

export class LogReader {
  private acknowledged = 0;

  constructor(
    { world },
    readonly application,
  ) {
    this.world = world;
    const read = (services, { task }) => this.read(services, task);
    world.aws.putObservers.push(({ sk }) => sk.startsWith('watermark#') && this.deliver());
    world.handlers.reader = {
      createHandler: (services) => consumer(services, messageHandler(services, 'reads', read)),
    };
  }

  /** Moves on what has been committed. */
  deliver(delaySeconds = 0) {
    const { aws } = this.world;
    if (aws.queues.reads.some(({ receives }) => receives === 0)) return;
    aws.enqueue('reads', JSON.stringify({ format: STORED_FORMAT, task: 'sim' }), { delaySeconds });
  }

  private async read(services, which) {
    const { world, application } = this;
    // The one that has the lease may have looked for requests already.
    if ([...world.running].filter(({ name }) => name === 'reader').length > 1)
      return this.deliver(1 + world.random.below(3));
    const first = await loadTask(services, which);
    if (first?.capture?.state !== 'active') return;
    const requests = await watermarkRequests(services, first);
    const decoder = await LogDecoder.of(application, first);
    for (let next = Math.max(this.acknowledged, Number(first.capture.from)); next < application.log.length; ) {
      const end = Math.min(application.log.length, next + 1 + world.random.below(4));
      const logged = [];
      while (next < end) logged.push(...decoder.decode(next++));
      const task = await loadTask(services, which);
      const find = ({ name }) => (task.bySource.has(name) ? [name] : []);
      await queueLogged(services, task, logged, { feed: { name: feedOf(task) }, find, queuedThrough: '' });
      if (world.random.chance(0.7)) this.acknowledged = next;
    }
    for (const request of requests) {
      await sendWatermark(services, await loadTask(services, which), request.tables, request.id, request.notice);
      await services.items.remove(request);
    }
  }
}
