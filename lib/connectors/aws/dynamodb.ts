import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AttributeValue,
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { chunks } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { ServiceFailure } from '../../model/failures.ts';
import { migrated } from '../../model/migrations/migrations.ts';
import type { Item, ItemKey } from '../../model/stored/stored.ts';
import { STORED_FORMAT } from '../../model/stored/stored.ts';
import type { Items, Query } from '../../ports/aws.ts';
import { calling } from './calling.ts';

const CONDITION_FAILED = 'ConditionalCheckFailedException';
const PARALLEL_BATCHES = 16;
const UNPROCESSED_ROUNDS = 9;

type Attributes = Record<string, AttributeValue>;

const typed = (values: object): Attributes => marshall(values, { removeUndefinedValues: true });
const keyOf = ({ pk, sk }: ItemKey) => typed({ pk, sk });
const stamped = (item: Item, writeId?: string) => typed({ ...item, format: STORED_FORMAT, writeId });
const aliases = <T>(sign: string, values: T[]) =>
  Object.fromEntries(values.map((value, at) => [`${sign}${at}`, value]));

function opened<T>(attributes: Attributes): T {
  const { format, writeId: _, ...item } = unmarshall(attributes);
  return migrated('item', format, item);
}

/** DynamoDB answers a throttled batch with success and a list of what it left out. */
async function untilProcessed<T>(requests: T[], send: (requests: T[]) => Promise<T[] | undefined>): Promise<void> {
  let left = requests;
  for (let round = 0; round < UNPROCESSED_ROUNDS; round++) {
    left = (await send(left)) ?? [];
    if (left.length === 0) return;
    await sleep(25 * 2 ** round * Math.random());
  }
  throw new ServiceFailure('DynamoDB', 'network', `${left.length} items of a batch stayed throttled`);
}

/** The SDK's document client would build its middleware anew for every call, which costs as much as the call. */
export function dynamoItems(db: DynamoDBClient, TableName: string): Items {
  const call = <T>(promise: Promise<T>, ...expected: string[]) => calling('DynamoDB', promise, ...expected);
  const getRaw = async (key: ItemKey) =>
    (await call(db.send(new GetItemCommand({ TableName, Key: keyOf(key), ConsistentRead: true }))))?.Item;

  return {
    async get<T>(key: ItemKey) {
      const item = await getRaw(key);
      return item && opened<T>(item);
    },

    async getMany<T>(keys: ItemKey[]) {
      const found: T[] = [];
      const fetch = async (Keys: Attributes[]) => {
        const RequestItems = { [TableName]: { Keys, ConsistentRead: true } };
        const answer = await call(db.send(new BatchGetItemCommand({ RequestItems })));
        for (const item of answer?.Responses?.[TableName] ?? []) found.push(opened<T>(item));
        return answer?.UnprocessedKeys?.[TableName]?.Keys;
      };
      await mapAll(chunks(keys.map(keyOf), 100), (some) => untilProcessed(some, fetch), PARALLEL_BATCHES);
      return found;
    },

    async query<T>(pk: string, { after, between, descending, limit, fields }: Query = {}) {
      const names = fields ? aliases('#', ['pk', 'sk', 'format', ...fields]) : undefined;
      const command = new QueryCommand({
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: `pk = :pk${between ? ' AND sk BETWEEN :0 AND :1' : ''}`,
        ExpressionAttributeValues: typed({ ':pk': pk, ...aliases(':', between ?? []) }),
        ExpressionAttributeNames: names,
        ProjectionExpression: names && Object.keys(names).join(),
        ExclusiveStartKey: after === undefined ? undefined : keyOf({ pk, sk: after }),
        ScanIndexForward: !descending,
        Limit: limit,
      });
      const answer = await call(db.send(command));
      return { items: (answer?.Items ?? []).map((item) => opened<T>(item)), next: answer?.LastEvaluatedKey?.sk?.S };
    },

    async put(item) {
      await call(db.send(new PutItemCommand({ TableName, Item: stamped(item) })));
    },

    async swap(item) {
      const writeId = randomUUID();
      const isNew = item.version === 1;
      const command = new PutItemCommand({
        TableName,
        Item: stamped(item, writeId),
        ConditionExpression: `${isNew ? 'attribute_not_exists(#v)' : '#v = :previous'} OR writeId = :writeId`,
        ExpressionAttributeNames: { '#v': 'version' },
        ExpressionAttributeValues: typed({ ':writeId': writeId, ...(!isNew && { ':previous': item.version - 1 }) }),
      });
      return (await call(db.send(command), CONDITION_FAILED)) !== undefined;
    },

    async set(key, fields) {
      const names = Object.keys(fields);
      const command = new UpdateItemCommand({
        TableName,
        Key: keyOf(key),
        ConditionExpression: 'attribute_exists(pk)',
        UpdateExpression: `SET ${names.map((_, at) => `#${at} = :${at}`)}`,
        ExpressionAttributeNames: aliases('#', names),
        ExpressionAttributeValues: typed(aliases(':', Object.values(fields))),
      });
      await call(db.send(command), CONDITION_FAILED);
    },

    async add(key, amounts) {
      const names = Object.keys(amounts);
      const command = new UpdateItemCommand({
        TableName,
        Key: keyOf(key),
        UpdateExpression: `SET #format = :format${key.expiresAt ? ', expiresAt = :expiresAt' : ''} ADD ${names.map((_, at) => `#${at} :${at}`)}`,
        ExpressionAttributeNames: { '#format': 'format', ...aliases('#', names) },
        ExpressionAttributeValues: typed({
          ':format': STORED_FORMAT,
          ':expiresAt': key.expiresAt,
          ...aliases(':', Object.values(amounts)),
        }),
      });
      await call(db.send(command));
    },

    async remove(key, version) {
      const condition = version !== undefined && {
        ConditionExpression: '#v = :version OR attribute_not_exists(pk)',
        ExpressionAttributeNames: { '#v': 'version' },
        ExpressionAttributeValues: typed({ ':version': version }),
      };
      const command = new DeleteItemCommand({ TableName, Key: keyOf(key), ...condition });
      return (await call(db.send(command), CONDITION_FAILED)) !== undefined;
    },

    async writeMany({ put = [], remove = [] }) {
      const requests: WriteRequest[] = [
        ...put.map((item) => ({ PutRequest: { Item: stamped(item) } })),
        ...remove.map((key) => ({ DeleteRequest: { Key: keyOf(key) } })),
      ];
      const write = async (some: WriteRequest[]) => {
        const answer = await call(db.send(new BatchWriteItemCommand({ RequestItems: { [TableName]: some } })));
        return answer?.UnprocessedItems?.[TableName];
      };
      await mapAll(chunks(requests, 25), (some) => untilProcessed(some, write), PARALLEL_BATCHES);
    },
  };
}
