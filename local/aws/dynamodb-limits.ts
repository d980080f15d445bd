// dynalite counts characters where DynamoDB counts bytes, and takes expressions of any length.

import type { AttributeValue, WriteRequest } from '@aws-sdk/client-dynamodb';
import { sum } from '../../lib/general/collections.ts';
import { demand } from './protocol.ts';

type Attributes = Record<string, AttributeValue>;

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_KEY_BYTES = { pk: 2048, sk: 1024 };
const MAX_EXPRESSION_BYTES = 4096;

/** A list or a map costs 3 bytes and 1 for each element, and a number about 1 for two digits. */
function bytesOf({ S, N, L, M }: AttributeValue): number {
  if (L) return 3 + L.length + sum(L.map(bytesOf));
  if (M) return 3 + Object.keys(M).length + itemBytes(M);
  if (N) return 1 + Math.ceil(N.length / 2);
  return S === undefined ? 1 : Buffer.byteLength(S);
}

const itemBytes = (item: Attributes) =>
  sum(Object.entries(item).map(([name, value]) => Buffer.byteLength(name) + bytesOf(value)));

export function checkItem(item: Attributes): void {
  demand(itemBytes(item) <= MAX_ITEM_BYTES, 'ValidationException', 'The item is too large');
  for (const [name, most] of Object.entries(MAX_KEY_BYTES))
    demand(Buffer.byteLength(item[name]?.S ?? '') <= most, 'ValidationException', `The key ${name} is too long`);
}

export function checkRequest(input: { Item?: Attributes; Key?: Attributes; RequestItems?: object }): void {
  const batched: WriteRequest[] = Object.values(input.RequestItems ?? {}).flat();
  for (const item of [input.Item, input.Key, ...batched.map(({ PutRequest }) => PutRequest?.Item)])
    if (item) checkItem(item);
  for (const [name, text] of Object.entries(input)) {
    if (name.endsWith('Expression') && typeof text === 'string')
      demand(Buffer.byteLength(text) <= MAX_EXPRESSION_BYTES, 'ValidationException', `The ${name} is too long`);
  }
}
