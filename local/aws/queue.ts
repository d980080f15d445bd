import { createHash, randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { SendMessageRequest } from '@aws-sdk/client-sqs';
import { getOrMake } from '../../lib/general/collections.ts';
import { sortable } from '../../lib/model/stored/keys.ts';
import type { QueueSpec } from '../../lib/model/topology.ts';
import type { Clock } from '../../lib/ports/services.ts';
import type { Shelf } from '../data-folder.ts';
import { demand } from './protocol.ts';

export const MAX_MESSAGE_BYTES = 1024 * 1024;
const DEDUPLICATION_MS = 5 * 60_000;
const ID = /^[!-~]{1,128}$/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that SQS refuses
const FORBIDDEN = /[\0-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF]/;

export interface QueuedMessage {
  id: string;
  sequence: string;
  /** A standard queue's messages are each a group of their own. */
  group: string;
  body: string;
  sentAt?: number;
  visibleAt: number;
  receives: number;
  inFlight?: boolean;
}

type Stored = QueuedMessage | number;

/** One durable SQS queue. What was in flight when the process died is delivered again. */
export class Queue extends EventEmitter<{ change: [] }> {
  private readonly groups = new Map<string, QueuedMessage[]>();
  private readonly byId = new Map<string, QueuedMessage>();
  /** By deduplication id. */
  private readonly sent = new Map<string, { at: number; sequence?: string }>();
  private sequence = 0;
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    readonly spec: QueueSpec,
    private readonly shelf: Shelf<Stored>,
    private readonly clock: Clock,
  ) {
    super();
  }

  async load(): Promise<this> {
    const entries = await this.shelf.iterator().all();
    for (const [key, value] of entries) {
      if (typeof value !== 'number') this.admit(value);
      else if (key === 'sequence') this.sequence = value;
      else this.sent.set(key, { at: value });
    }
    return this;
  }

  send(request: Omit<SendMessageRequest, 'QueueUrl'>): Promise<Pick<QueuedMessage, 'id' | 'sequence'>> {
    // One at a time, so that the order on disk is the order of delivery.
    const sent = this.sending.then(() => this.store(request));
    this.sending = sent.catch(() => {});
    return sent;
  }

  private async store(request: Omit<SendMessageRequest, 'QueueUrl'>) {
    const { MessageBody: body = '', DelaySeconds: delay = 0 } = request;
    demand(
      body && Buffer.byteLength(body) <= MAX_MESSAGE_BYTES,
      'InvalidParameterValue',
      `A message is 1 to ${MAX_MESSAGE_BYTES} bytes`,
    );
    demand(
      !FORBIDDEN.test(body) && body.isWellFormed(),
      'InvalidMessageContents',
      'The body has a forbidden character',
    );
    demand(delay >= 0 && delay <= (this.spec.fifo ? 0 : 900), 'InvalidParameterValue', 'DelaySeconds is out of range');
    const now = this.clock.now();
    const id = randomUUID();
    const sequence = sortable(++this.sequence, 20);
    const duplicateKey = this.spec.fifo ? this.duplicateKey(request) : undefined;
    const original = duplicateKey ? this.sent.get(duplicateKey) : undefined;
    if (original && original.at > now - DEDUPLICATION_MS) return { id, sequence: original.sequence ?? sequence };

    const group = (this.spec.fifo && request.MessageGroupId) || id;
    const message = { id, sequence, group, body, sentAt: now, visibleAt: now + delay * 1000, receives: 0 };
    await this.shelf.batch([
      ...this.forgetOldIds(now).map((key) => ({ type: 'del' as const, key })),
      { type: 'put', key: `message/${sequence}`, value: message },
      { type: 'put', key: 'sequence', value: this.sequence },
      ...(duplicateKey ? [{ type: 'put' as const, key: duplicateKey, value: now }] : []),
    ]);
    if (duplicateKey) this.sent.set(duplicateKey, { at: now, sequence });
    this.admit(message);
    this.emit('change');
    return message;
  }

  private duplicateKey({ MessageBody = '', MessageGroupId, MessageDeduplicationId }: Partial<SendMessageRequest>) {
    const byContent = this.spec.deduplicatesByContent && createHash('sha256').update(MessageBody).digest('hex');
    const id = MessageDeduplicationId ?? byContent;
    demand(MessageGroupId && ID.test(MessageGroupId), 'InvalidParameterValue', 'MessageGroupId is missing or invalid');
    demand(id && ID.test(id), 'InvalidParameterValue', 'MessageDeduplicationId is missing or invalid');
    return `sent/${MessageGroupId} ${id}`;
  }

  private forgetOldIds(now: number): string[] {
    const old: string[] = [];
    for (const [key, { at }] of this.sent) {
      if (at > now - DEDUPLICATION_MS) break;
      old.push(key);
      this.sent.delete(key);
    }
    return old;
  }

  private admit(message: QueuedMessage): void {
    getOrMake(this.groups, message.group, () => []).push(message);
    this.byId.set(message.id, message);
  }

  /** The messages stay in flight until they are removed or released. */
  async receive(limit: number): Promise<QueuedMessage[]> {
    const now = this.clock.now();
    const taken: QueuedMessage[] = [];
    for (const [group, messages] of this.groups) {
      const head = messages[0] as QueuedMessage;
      if (head.inFlight || head.visibleAt > now) continue;
      taken.push(...messages.slice(0, this.spec.fifo ? limit : limit - taken.length));
      if (!this.spec.fifo && taken.length < limit) continue;
      // To the back, so that a busy group starves no other.
      this.groups.delete(group);
      this.groups.set(group, messages);
      break;
    }
    for (const message of taken) Object.assign(message, { inFlight: true, receives: message.receives + 1 });
    await this.shelf.batch(
      taken.map((one) => ({ type: 'put', key: `message/${one.sequence}`, value: { ...one, inFlight: false } })),
    );
    return taken;
  }

  /** When the next message can be received; infinite if there is none. */
  nextVisibleAt(): number {
    let next = Number.POSITIVE_INFINITY;
    for (const [head] of this.groups.values()) if (head && !head.inFlight) next = Math.min(next, head.visibleAt);
    return next;
  }

  hide(id: string, seconds: number): void {
    const message = this.byId.get(id);
    demand(message, 'ReceiptHandleIsInvalid', 'No such message');
    message.visibleAt = this.clock.now() + seconds * 1000;
  }

  async finish(done: QueuedMessage[], failed: QueuedMessage[] = []): Promise<void> {
    await this.shelf.batch(done.map(({ sequence }) => ({ type: 'del', key: `message/${sequence}` })));
    for (const message of done) {
      const group = this.groups.get(message.group) ?? [];
      group.splice(group.indexOf(message), 1);
      if (group.length === 0) this.groups.delete(message.group);
      this.byId.delete(message.id);
    }
    for (const message of failed) message.inFlight = false;
    this.emit('change');
  }
}
