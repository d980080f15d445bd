// How one table's changes travel and wait. All their texts are stored as one, and numbers say where to cut it, since
// JSON spends far more on many short strings than on one long one.

import { getOrMake } from '../general/collections.ts';
import type { Change, RowChange, SourceTransaction } from '../model/changes/change.ts';
import { isRowChange } from '../model/changes/change.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import { serialize } from '../model/stored/stored.ts';
import type { Image, Shape, Value } from '../model/values/image.ts';
import { unpackBulk } from './bulk-batches.ts';

export interface Batch {
  changes: Change[];
  /** Parallel to `changes`, where they came from a feed. They compare as text. */
  positions?: string[];
  /** Parallel to `changes`, where their message has other tables too: each one's place in it. */
  indexes?: number[];
}

const OPS = ['insert', 'update', 'delete'] as const;
/** A change's code is its place in `OPS` or else `OTHER`, plus a flag for each thing that follows it. */
const [OTHER, NEW_TRANSACTION, BEFORE, SKIPS_ACTIONS, POSITION, LOG_PLACE] = [3, 4, 8, 16, 32, 64];
const NULL = -1;

interface Packed extends Pick<Batch, 'indexes'> {
  shapes: Shape[];
  /** The changes whose code is `OTHER`, in order. */
  others: Change[];
  /** For each change its code, and then the numbers of its shapes and the lengths of its texts. */
  numbers: number[];
  text: string;
}

class Packer {
  readonly shapes = new Map<Shape, number>();
  readonly others: Change[] = [];
  readonly numbers: number[] = [];
  texts = '';
  private transaction: SourceTransaction | undefined;

  private text(value: Value | undefined): void {
    this.numbers.push(value?.length ?? NULL);
    if (value) this.texts += value;
  }

  private image({ shape, values }: Image): void {
    const { shapes } = this;
    this.numbers.push(shapes.get(shape) ?? getOrMake(shapes, shape, () => shapes.size));
    for (let at = 0; at < shape.columns.length; at++) this.text(values[at]);
  }

  add(change: Change, position: string | undefined): void {
    const { transaction } = change;
    const row = isRowChange(change) ? change : undefined;
    const isNew = transaction !== this.transaction;
    const rowFlags =
      (row?.before ? BEFORE : 0) | (row?.skipsActions ? SKIPS_ACTIONS : 0) | (row?.logPlace ? LOG_PLACE : 0);
    const flags = rowFlags | (isNew ? NEW_TRANSACTION : 0) | (position === undefined ? 0 : POSITION);
    this.numbers.push((row ? OPS.indexOf(row.op) : OTHER) | flags);
    this.transaction = transaction;
    if (isNew) this.text(transaction?.id);
    if (isNew) this.text(transaction?.committedAt?.toString());
    if (position !== undefined) this.text(position);
    if (row) this.image(row);
    else this.others.push({ ...change, transaction: undefined });
    if (row?.before) this.image(row.before);
    if (row?.logPlace) this.text(row.logPlace);
  }
}

export function packBatch({ changes, positions, indexes }: Batch): string {
  const packer = new Packer();
  for (let at = 0; at < changes.length; at++) packer.add(changes[at] as Change, positions?.[at]);
  const { shapes, others, numbers, texts } = packer;
  return serialize({ shapes: [...shapes.keys()], others, numbers, text: texts, indexes } satisfies Packed);
}

class Unpacker {
  readonly positions: string[] = [];
  private transaction: SourceTransaction | undefined;
  private nextNumber = 0;
  private nextCharacter = 0;
  private nextOther = 0;

  constructor(private readonly packed: Packed) {}

  get isDone(): boolean {
    return this.nextNumber >= this.packed.numbers.length;
  }

  private number(): number {
    return this.packed.numbers[this.nextNumber++] as number;
  }

  private text(): Value {
    const length = this.number();
    if (length === NULL) return null;
    this.nextCharacter += length;
    return this.packed.text.slice(this.nextCharacter - length, this.nextCharacter);
  }

  private image(): Image {
    const shape = this.packed.shapes[this.number()] as Shape;
    const values = new Array<Value>(shape.columns.length);
    for (let at = 0; at < values.length; at++) values[at] = this.text();
    return { shape, values };
  }

  private readTransaction(): SourceTransaction | undefined {
    const [id, committedAt] = [this.text(), this.text()];
    if (id === null) return undefined;
    return committedAt === null ? { id } : { id, committedAt: Number(committedAt) };
  }

  next(): Change {
    const code = this.number();
    if (code & NEW_TRANSACTION) this.transaction = this.readTransaction();
    if (code & POSITION) this.positions.push(this.text() as string);
    const { transaction } = this;
    const op = OPS[code & OTHER];
    if (!op) return { ...(this.packed.others[this.nextOther++] as Change), transaction };
    const { shape, values } = this.image();
    const change: RowChange = { op, shape, values, transaction };
    if (code & BEFORE) change.before = this.image();
    if (code & LOG_PLACE) change.logPlace = this.text() as string;
    if (code & SKIPS_ACTIONS) change.skipsActions = true;
    return change;
  }
}

export function unpackBatch(text: string): Batch {
  if (text.endsWith('\n')) return unpackBulk(Buffer.from(text));
  const packed = deserialize<Packed>(text, 'batch');
  const unpacker = new Unpacker(packed);
  const changes: Change[] = [];
  while (!unpacker.isDone) changes.push(unpacker.next());
  const { positions } = unpacker;
  return { changes, positions: positions.length > 0 ? positions : undefined, indexes: packed.indexes };
}
