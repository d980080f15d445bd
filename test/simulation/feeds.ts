// The ways in which an application's changes reach Rowkeeper. `deliver` moves on what has been committed.
import { consumer } from '../../functions/middleware.ts';
import { enqueue } from '../../lib/capture/enqueue.ts';
import { messageHandler } from '../../lib/connectors/aws/sqs-handler.ts';
import { sortable } from '../../lib/model/stored/keys.ts';
import { STORED_FORMAT } from '../../lib/model/stored/stored.ts';
import { feedOf } from '../../lib/store/lease.ts';
import { loadTask } from '../../lib/store/tasks.ts';
import { sendWatermark, watermarkRequests } from '../../lib/store/watermarks.ts';

const opOf = ({ old, row }) => (old && row ? 'update' : row ? 'insert' : 'delete');

/** Someone else's producer, over HTTP or the inbox. Its updates hold only what changed. */
export class Producer {
  private sent;

  constructor(
    readonly pipeline,
    readonly application,
    readonly traits,
  ) {
    this.sent = application.log.length;
  }

  async deliver() {
    const { log } = this.application;
    const events = log.slice(this.sent).flatMap(({ events }) => events);
    this.sent = log.length;
    const changes = events
      .filter(({ isCascade }) => this.traits.listsCascades || !isCascade)
      .map(({ table, old, row }) => {
        if (!old || !row) return { table, op: opOf({ old, row }), row: row ?? { id: old.id } };
        const changed = Object.entries(row).filter(([name, value]) => name === 'id' || value !== old[name]);
        return { table, op: 'update', row: Object.fromEntries(changed), before: { id: old.id } };
      });
    if (changes.length === 0) return;
    if (this.traits.feed === 'http') await this.pipeline.post(changes);
    else this.pipeline.world.aws.enqueue('inbox', JSON.stringify(changes), { group: 'sim' });
  }
}

/**
 * Stands in for the reader, which runs on real timers. Like it, it queues whole transactions and then the watermarks
 * behind them, and after a crash reads again from an earlier place, in other batches.
 */
export class LogReader {
  private acknowledged = 0;

  constructor(
    { world },
    readonly application,
    readonly traits,
  ) {
    this.world = world;
    const read = (services, { task }) => this.read(services, task);
    world.aws.putObservers.push(({ sk }) => sk.startsWith('watermark#') && this.deliver());
    world.handlers.reader = {
      createHandler: (services) => consumer(services, messageHandler(services, 'reads', read)),
    };
  }

  deliver(delaySeconds = 0) {
    const { aws } = this.world;
    if (aws.queues.reads.some(({ receives }) => receives === 0)) return;
    aws.enqueue('reads', JSON.stringify({ format: STORED_FORMAT, task: 'sim' }), { delaySeconds });
  }

  private changesOf(number) {
    const { events, committedAt } = this.application.log[number];
    const imageOf = (row, some) => ({ shape: { columns: some }, values: some.map((name) => row[name]) });
    const transaction = { id: String(number), committedAt };
    return events.flatMap(({ table, old, row, isCascade }, at) => {
      if (isCascade && !this.traits.listsCascades) return [];
      const { columns, key } = this.application.database.layoutOf(table);
      // PostgreSQL logs only the old key, and only where it changed. MySQL logs whole rows.
      const oldColumns = this.traits.engine === 'postgres' ? key : columns;
      const before = old && row && (oldColumns === columns || old.id !== row.id) ? imageOf(old, oldColumns) : undefined;
      const change = {
        op: opOf({ old, row }),
        ...(row ? imageOf(row, columns) : imageOf(old, oldColumns)),
        before,
        transaction,
      };
      return [{ source: table, change, position: `${sortable(number, 6)}${sortable(at, 4)}` }];
    });
  }

  private async read(services, which) {
    const { world, application } = this;
    // The one that has the lease may have looked for requests already.
    if ([...world.running].filter(({ name }) => name === 'reader').length > 1)
      return this.deliver(1 + world.random.below(3));
    const first = await loadTask(services, which);
    if (first?.capture?.state !== 'active') return;
    const requests = await watermarkRequests(services, first);
    for (let next = Math.max(this.acknowledged, Number(first.capture.from)); next < application.log.length; ) {
      const end = Math.min(application.log.length, next + 1 + world.random.below(4));
      const changes = [];
      while (next < end) changes.push(...this.changesOf(next++));
      const task = await loadTask(services, which);
      await enqueue(services, task, changes, { feed: { name: feedOf(task) } });
      if (world.random.chance(0.7)) this.acknowledged = next;
    }
    for (const request of requests) {
      await sendWatermark(services, await loadTask(services, which), request.tables, request.id);
      await services.items.remove(request);
    }
  }
}
