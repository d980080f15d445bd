import type { Rejection } from '../../model/values/rejection.ts';
import type { Encoder } from '../../model/values/values.ts';
import { rejectionOf } from '../../model/values/values.ts';
import type { Write } from '../../ports/target.ts';

/** Encodes the writes' values, and leaves out the writes that cannot be encoded. */
export function encodeWrites(
  writes: Write[],
  encoderOf: (column: string) => Encoder,
  rejections: Map<number, Rejection>,
): EncodedWrite[] {
  const encoded: EncodedWrite[] = [];
  let columns: string[] = [];
  let encoders: Encoder[] = [];
  for (const [index, write] of writes.entries()) {
    if (write.columns !== columns) [columns, encoders] = [write.columns, write.columns.map(encoderOf)];
    let { values } = write;
    let at = 0;
    try {
      for (; at < encoders.length; at++) {
        const value = values[at] ?? null;
        const text = value === null ? null : (encoders[at] as Encoder)(value);
        if (text === value) continue;
        if (values === write.values) values = [...values];
        values[at] = text;
      }
      encoded.push({ op: write.op, key: write.key, columns, values, index });
    } catch (error) {
      rejections.set(index, rejectionOf(error, columns[at] as string));
    }
  }
  return encoded;
}

export interface EncodedWrite extends Write {
  /** Its place among the batch's writes. */
  index: number;
}
