import { setTimeout as sleep } from 'node:timers/promises';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { COPY_CONNECTIONS, type QueueName, visibilitySeconds } from '../lib/model/topology.ts';
import type { Usage } from './aws/meter.ts';
import type { Queue, QueuedMessage } from './aws/queue.ts';
import { queueArn } from './aws/sqs.ts';
import type { MovableClock } from './clock.ts';

const CONCURRENCY: Record<QueueName, number> = {
  inbox: 4,
  writes: 4,
  retries: 4,
  alerts: 16,
  exports: 2,
  reads: 200,
  verifications: 2,
  copies: COPY_CONNECTIONS.most,
};

/** What a Lambda event source mapping does: feeds a queue to its function. */
export class Mapping {
  private running = 0;
  private stopped = false;
  private cancelTimer = () => {};

  constructor(
    private readonly name: QueueName,
    private readonly queue: Queue,
    private readonly invoke: (event: SQSEvent) => Promise<SQSBatchResponse>,
    private readonly clock: MovableClock,
    private readonly usage: Usage,
  ) {
    queue.on('change', () => this.poll());
    this.poll();
  }

  get isIdle(): boolean {
    return this.running === 0 && this.queue.nextVisibleAt() > this.clock.now();
  }

  private poll(): void {
    this.cancelTimer();
    while (!this.stopped && this.running < CONCURRENCY[this.name]) {
      const next = this.queue.nextVisibleAt();
      if (next > this.clock.now()) {
        if (Number.isFinite(next)) this.cancelTimer = this.clock.when(next, () => this.poll());
        return;
      }
      this.running++;
      this.deliver()
        .catch((error) => {
          if (!this.stopped) throw error;
        })
        .finally(() => {
          this.running--;
          this.poll();
        });
    }
  }

  private async deliver(): Promise<void> {
    const messages = await this.queue.receive(this.queue.spec.batchSize);
    for (const { id } of messages) this.queue.hide(id, visibilitySeconds(this.name));
    const failedIds = await this.invoke({ Records: messages.map((message) => this.recordOf(message)) }).then(
      ({ batchItemFailures }) => batchItemFailures.map(({ itemIdentifier }) => itemIdentifier),
      () => messages.map(({ id }) => id),
    );
    this.usage.sqs.requests += 2;
    const failed = messages.filter(({ id }) => failedIds.includes(id));
    const done = messages.filter((message) => !failed.includes(message));
    await this.queue.finish(done, failed);
  }

  private recordOf({ id, body, receives, sequence, group, visibleAt, sentAt = visibleAt }: QueuedMessage): SQSRecord {
    const fifo = this.queue.spec.fifo && { SequenceNumber: sequence, MessageGroupId: group };
    return {
      messageId: id,
      receiptHandle: id,
      body,
      attributes: { ApproximateReceiveCount: String(receives), SentTimestamp: String(sentAt), ...fifo },
      eventSource: 'aws:sqs',
      eventSourceARN: queueArn(this.name),
    } as SQSRecord;
  }

  /** Work that is still running after the wait is delivered again at the next start. */
  async stop(waitMs: number): Promise<void> {
    this.stopped = true;
    this.cancelTimer();
    for (let waited = 0; this.running > 0 && waited < waitMs; waited += 10) await sleep(10);
  }
}
