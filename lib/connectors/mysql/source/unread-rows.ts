// A result's rows as the server sent them. Making a string of each value is most of a copy's work, and is often not needed.
import { endLine, putField, putNull } from '../../../model/values/copy-bytes.ts';
import type { Value } from '../../../model/values/image.ts';
import type { RowPacket } from '../queries.ts';

/** What a value takes in memory beyond its bytes, once it is read. */
const VALUE_OVERHEAD = 8;

export class UnreadRows {
  private readonly packets: RowPacket[] = [];
  private bytes = 0;

  /** `encodings` has one for each of the result's fields. */
  constructor(readonly encodings: BufferEncoding[]) {}

  get count(): number {
    return this.packets.length;
  }

  get size(): number {
    return this.bytes + this.count * this.encodings.length * VALUE_OVERHEAD;
  }

  add(packet: RowPacket): void {
    this.packets.push(packet);
    this.bytes += packet.length();
  }

  /** The first `width` fields of each row. */
  values(width = this.encodings.length): Value[][] {
    const encodings = this.encodings.slice(0, width);
    return this.packets.map((packet) => valuesOf(packet, encodings));
  }

  lastValues(): Value[] {
    const last = this.packets.at(-1);
    return last ? valuesOf(last, this.encodings) : [];
  }

  /** The same as COPY's lines, for fields that are text. */
  lines(width: number): Buffer {
    // NULL grows most, from one byte to three.
    const lines = Buffer.allocUnsafe(2 * this.bytes + this.count * width);
    let end = 0;
    for (const packet of this.packets) {
      packet.reset();
      for (let field = 0; field < width; field++) {
        const length = packet.readLengthCodedNumber();
        const { buffer, offset } = packet;
        end = length === null ? putNull(lines, end) : putField(lines, end, buffer, offset, offset + length);
        packet.skip(length ?? 0);
      }
      endLine(lines, end);
    }
    return lines.subarray(0, end);
  }
}

function valuesOf(packet: RowPacket, encodings: BufferEncoding[]): Value[] {
  packet.reset();
  return encodings.map((encoding) =>
    encoding === 'utf8'
      ? packet.readLengthCodedString(encoding)
      : (packet.readLengthCodedBuffer()?.toString(encoding) ?? null),
  );
}
