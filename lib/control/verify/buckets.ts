// Rows are summed up in buckets by their ids, the source's up and the target's down. Equal buckets come to nothing.

import { createHash } from 'node:crypto';
import { hashOf } from '../../store/dirty-index.ts';
import type { Row } from './rows.ts';

const BUCKETS = 2 ** 16;

export class Bits {
  readonly bytes: Buffer;

  constructor(size: number, given?: Buffer) {
    this.bytes = Buffer.alloc(size / 8);
    given?.copy(this.bytes);
  }

  has(at: number): boolean {
    return Boolean(this.bytes.readUInt8(at >> 3) & (1 << (at & 7)));
  }

  add(at: number): void {
    this.bytes.writeUInt8(this.bytes.readUInt8(at >> 3) | (1 << (at & 7)), at >> 3);
  }
}

export const bucketOf = (id: string) => hashOf(id) % BUCKETS;

export const bucketsIn = (text: string) => new Bits(BUCKETS, Buffer.from(text, 'base64'));

export class Sums {
  private readonly sums = new BigInt64Array(BUCKETS);
  readonly bytes = Buffer.from(this.sums.buffer);

  constructor(
    private readonly seed: number,
    stored?: Buffer,
  ) {
    stored?.copy(this.bytes);
  }

  add({ id, cells }: Row, side: 'source' | 'target'): void {
    const amount = createHash('sha256')
      .update(JSON.stringify([this.seed, cells]))
      .digest()
      .readBigInt64BE();
    const bucket = bucketOf(id);
    this.sums[bucket] = (this.sums[bucket] ?? 0n) + (side === 'source' ? amount : -amount);
  }

  /** For `bucketsIn`. Undefined if none differs. */
  differing(): string | undefined {
    if (this.sums.every((sum) => sum === 0n)) return undefined;
    const buckets = new Bits(BUCKETS);
    for (const [bucket, sum] of this.sums.entries()) if (sum !== 0n) buckets.add(bucket);
    return buckets.bytes.toString('base64');
  }
}
