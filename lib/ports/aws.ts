// What Rowkeeper asks of AWS. The SDK adapters beside this file implement these, and fail with a ServiceFailure.

import type { Readable } from 'node:stream';
import type { Item, ItemKey } from '../model/stored/stored.ts';
import type { QueueName } from '../model/topology.ts';

export interface Query {
  /** Continues after this sort key, in the direction of the query. */
  after?: string;
  /** Inclusive bounds of the sort key. */
  between?: [string, string];
  descending?: boolean;
  limit?: number;
  /** The fields to fetch besides the key; default all. */
  fields?: string[];
}

export interface Page<T> {
  items: T[];
  /** Pass as `after`. A page can be short or empty and still have one. */
  next?: string;
}

/** The DynamoDB table. Reads are strongly consistent. Undefined fields are left out. */
export interface Items {
  get<T extends Item>(key: ItemKey): Promise<T | undefined>;
  /** Any number of distinct keys. The answer is unordered, and lacks the missing ones. */
  getMany<T extends Item>(keys: ItemKey[]): Promise<T[]>;
  query<T extends Item>(pk: string, query?: Query): Promise<Page<T>>;
  put<T extends Item>(item: T): Promise<void>;
  /**
   * Writes the item only if the stored one has `version - 1`, or is missing where `version` is 1. Also answers true
   * where the SDK's retry met this very write.
   */
  swap<T extends Item & { version: number }>(item: T): Promise<boolean>;
  /** Sets top-level fields of an item that exists, and does nothing otherwise. */
  set(key: ItemKey, fields: Record<string, unknown>): Promise<void>;
  /** Adds to top-level numbers, making the item if need be. */
  add(key: Item, amounts: Record<string, number>): Promise<void>;
  /** With `version`, only if the stored item has it. Answers false where that condition failed. */
  remove(key: ItemKey, version?: number): Promise<boolean>;
  /** Any number of items with distinct keys; not atomic. */
  writeMany<T extends Item>(changes: { put?: T[]; remove?: ItemKey[] }): Promise<void>;
}

/** The S3 bucket. */
export interface Blobs {
  get(key: string): Promise<Buffer | undefined>;
  put(key: string, body: Buffer): Promise<void>;
  upload(key: string, body: Readable, file: { contentType: string; fileName: string }): Promise<void>;
  /** An absolute URL that needs no token. */
  downloadUrl(key: string, seconds: number): Promise<string>;
  remove(keys: string[]): Promise<void>;
  /** Up to 1,000 keys. */
  list(prefix: string): Promise<string[]>;
}

export interface SendOptions {
  /** FIFO queues only. Without `deduplicationId`, a message is never a duplicate. */
  group?: string;
  deduplicationId?: string;
  /** Standard queues only; at most 900. */
  delaySeconds?: number;
}

export interface Queues {
  /** Sends the message as JSON. */
  send(queue: QueueName, message: object, options?: SendOptions): Promise<void>;
  /** Has a received message delivered again after this long. */
  release(queue: QueueName, receiptHandle: string, afterSeconds: number): Promise<void>;
}

export interface Schedules {
  /** Sends the message to the retries queue once, no sooner than `at`. A name that is taken counts as done. */
  once(name: string, at: number, message: object): Promise<void>;
}

/** Names are relative to the deployment's prefix; an ARN names any secret. */
export interface Secrets {
  read(nameOrArn: string): Promise<string | undefined>;
  create(name: string, value: string): Promise<void>;
  /** For good, and safe to repeat. */
  remove(name: string): Promise<void>;
}

export interface Messenger {
  email(to: string, subject: string, body: string): Promise<void>;
  sms(phone: string, body: string): Promise<void>;
}

/** What a checkup asks about the AWS account. */
export interface Account {
  /** Undefined where the deployment has none. */
  mailSender(): Promise<{ address: string; isVerified: boolean; isSandboxed: boolean } | undefined>;
  /** Lambda's quota that no function has reserved, and the sum of the caps on the deployment's queues. */
  concurrency(): Promise<{ unreserved: number; capped: number }>;
}
