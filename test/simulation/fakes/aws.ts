// The AWS ports in memory.
import { buffer } from 'node:stream/consumers';
import { messageBody } from '../../../lib/connectors/aws/sqs.ts';
import { getOrMake } from '../../../lib/general/collections.ts';
import type { WriteMessage } from '../../../lib/model/state/messages.ts';
import type { Item, ItemKey } from '../../../lib/model/stored/stored.ts';
import { QUEUE_NAMES, QUEUES, type QueueName } from '../../../lib/model/topology.ts';
import type { Items, Query, SendOptions } from '../../../lib/ports/aws.ts';
import type { Services } from '../../../lib/ports/services.ts';
import { type CallOptions, notSimulated, type Outside } from './outside.ts';

const PAGE = 7;
const DEDUPLICATION_MS = 300_000;

type Stored = Item & Record<string, unknown> & { version?: number };
type Ports = Pick<Services, 'items' | 'blobs' | 'queues' | 'schedules' | 'secrets' | 'messenger'>;

export interface Message {
  id: string;
  body: string;
  group: string;
  visibleAt: number;
  receives: number;
}

export class MemoryAws {
  readonly queues = Object.fromEntries(QUEUE_NAMES.map((name) => [name, [] as Message[]])) as Record<
    QueueName,
    Message[]
  >;
  /** Each is told of every conditional write that succeeds. */
  readonly observers: ((old: Stored | undefined, item: Stored) => void)[] = [];
  /** Each is told of every item that is stored, in whatever way. */
  readonly putObservers: ((item: Item) => void)[] = [];
  private readonly partitions = new Map<string, Map<string, string>>();
  readonly objects = new Map<string, Buffer>();
  private readonly secrets = new Map([['admin-token', 'token']]);
  private readonly sentAt = new Map<string, number>();
  private sequence = 0;

  constructor(private readonly now: () => number) {}

  private partition(pk: string): Map<string, string> {
    return getOrMake(this.partitions, pk, () => new Map());
  }

  private get<T = Stored>({ pk, sk }: ItemKey): T | undefined {
    const text = this.partition(pk).get(sk);
    return text === undefined ? undefined : JSON.parse(text);
  }

  private put(item: Item): void {
    this.partition(item.pk).set(item.sk, JSON.stringify(item));
    for (const observe of this.putObservers) observe(item);
  }

  itemsOf(pk: string): Stored[] {
    return [...this.partition(pk).values()].map((text) => JSON.parse(text));
  }

  private query<T>(pk: string, { after, between, descending, limit = PAGE }: Query = {}) {
    const keys = [...this.partition(pk).keys()]
      .sort()
      .filter((sk) => !between || (sk >= between[0] && sk <= between[1]));
    const rest = (descending ? keys.reverse() : keys).filter((sk) => !after || (descending ? sk < after : sk > after));
    const page = rest.slice(0, Math.min(limit, PAGE));
    return {
      items: page.map((sk) => this.get({ pk, sk }) as T),
      next: rest.length > page.length ? page.at(-1) : undefined,
    };
  }

  private swap(item: Item & { version: number }): boolean {
    const old = this.get(item);
    if ((old?.version ?? 0) !== item.version - 1) return false;
    this.put(item);
    for (const observe of this.observers) observe(old, item as Stored);
    return true;
  }

  private add(key: Item, amounts: Record<string, number>): void {
    const item: Stored = { ...this.get(key), ...key };
    for (const [name, amount] of Object.entries(amounts)) item[name] = Number(item[name] ?? 0) + amount;
    this.put(item);
  }

  private remove(key: ItemKey, version?: number): boolean {
    if (version !== undefined && (this.get(key)?.version ?? version) !== version) return false;
    this.partition(key.pk).delete(key.sk);
    return true;
  }

  private writeMany({ put = [], remove = [] }: Parameters<Items['writeMany']>[0], share: number): void {
    const some = <T>(all: T[]) => all.slice(0, Math.ceil(all.length * share));
    for (const item of some(put)) this.put(item);
    for (const key of some(remove)) this.remove(key);
  }

  enqueue(queue: QueueName, body: string, { group = '', deduplicationId, delaySeconds = 0 }: SendOptions = {}): void {
    const [duplicate, now] = [`${queue} ${group} ${deduplicationId}`, this.now()];
    if (deduplicationId && (this.sentAt.get(duplicate) ?? 0) > now - DEDUPLICATION_MS) return;
    this.sentAt.set(duplicate, now);
    const id = String(++this.sequence);
    const visibleAt = now + Math.ceil(Math.max(0, delaySeconds)) * 1000;
    this.queues[queue].push({ id, body, group: QUEUES[queue].fifo ? group : id, visibleAt, receives: 0 });
  }

  private release(queue: QueueName, id: string, seconds: number): void {
    const message = this.queues[queue].find((one) => one.id === id);
    if (message) message.visibleAt = this.now() + seconds * 1000;
  }

  portsThrough({ call }: Outside): Ports {
    const { objects, secrets } = this;
    const calling =
      (service: CallOptions['service']) =>
      <T>(work: () => T, partly?: () => void) =>
        call(work, { service, partly });
    const [dynamo, s3, sqs, vault] = [calling('DynamoDB'), calling('S3'), calling('SQS'), calling('Secrets Manager')];
    return {
      items: {
        get: (key) => dynamo(() => this.get(key)),
        getMany: <T>(keys: ItemKey[]) => dynamo(() => keys.flatMap((key) => this.get<T>(key) ?? []).reverse()),
        query: (pk, query) => dynamo(() => this.query(pk, query)),
        put: (item) => dynamo(() => this.put(item)),
        swap: (item) => dynamo(() => this.swap(item)),
        set: (key, fields) => dynamo(() => this.get(key) && this.put({ ...(this.get(key) as Item), ...fields })),
        add: (key, amounts) => dynamo(() => this.add(key, amounts)),
        remove: (key, version) => dynamo(() => this.remove(key, version)),
        writeMany: (changes) =>
          dynamo(
            () => this.writeMany(changes, 1),
            () => this.writeMany(changes, 0.5),
          ),
      },
      blobs: {
        get: (key) => s3(() => objects.get(key)),
        put: (key, body) => s3(() => void objects.set(key, body)),
        async remove(keys) {
          if (keys.length > 0) await s3(() => keys.map((key) => objects.delete(key)));
        },
        list: (prefix) => s3(() => [...objects.keys()].filter((key) => key.startsWith(prefix))),
        async upload(key, body) {
          const bytes = await buffer(body);
          await s3(() => objects.set(key, bytes));
        },
        downloadUrl: async (key) => `http://127.0.0.1/${key}`,
      },
      queues: {
        send: (queue, message, options) =>
          call(() => this.enqueue(queue, messageBody(message), options), {
            service: 'SQS',
            isBatch: queue === 'writes' && (message as WriteMessage).command.type === 'batch',
          }),
        release: (queue, id, seconds) => sqs(() => this.release(queue, id, seconds)),
      },
      schedules: {
        // Up to a minute late, as Scheduler is.
        once: (_name, at, message) =>
          calling('Scheduler')(() =>
            this.enqueue('retries', messageBody(message), {
              delaySeconds: (at - this.now()) / 1000 + (this.sequence % 60),
            }),
          ),
      },
      secrets: {
        read: (name) => vault(() => secrets.get(name)),
        create: (name, value) => vault(() => void secrets.set(name, value)),
        remove: (name) => vault(() => void secrets.delete(name)),
      },
      messenger: { email: () => calling('SES')(() => {}), sms: notSimulated },
    };
  }
}
