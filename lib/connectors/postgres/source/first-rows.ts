// Reads a COPY until a page is full, so that no row size can exhaust memory.
import pg from 'pg';
import { PAGE_SIZE } from '../../sql/paging.ts';
import type { PostgresPool } from '../pool.ts';

/** Most tables of a schema fit into this. */
const SMALL_PAGE = 65_536;
/** Reading this much past a full page costs less than a new connection. */
const DRAIN_BYTES = 500_000;

/** Several pages are written together while the next is read. */
const MOST_SPARES = 9;
/** New buffers of a page's size would set off a full collection every few pages, and the target would rest meanwhile. */
const spares: Buffer[] = [];

class Page {
  count = 0;
  /** Where the last row begins. */
  lastAt = 0;
  /** The bytes of the rows that were left out. */
  surplus = 0;
  private bytes: Buffer = Buffer.allocUnsafe(SMALL_PAGE);
  private size = 0;

  add(row: Buffer): void {
    const size = this.size + row.length;
    if (this.surplus > 0 || (size > PAGE_SIZE && this.count > 0)) {
      this.surplus += row.length;
      return;
    }
    if (size > this.bytes.length) {
      const { data } = this;
      this.bytes = size > PAGE_SIZE ? Buffer.allocUnsafe(size) : (spares.pop() ?? Buffer.allocUnsafe(PAGE_SIZE));
      this.bytes.set(data);
    }
    this.bytes.set(row, this.size);
    [this.lastAt, this.size] = [this.size, size];
    this.count++;
  }

  release(): void {
    if (this.bytes.length === PAGE_SIZE && spares.length < MOST_SPARES) spares.push(this.bytes);
    this.bytes = Buffer.alloc(0);
  }

  get data(): Buffer {
    return this.bytes.subarray(0, this.size);
  }
}

/** `isRow` tells the rows from what else the format sends. */
export async function firstRows(pool: PostgresPool, sql: string, isRow = (_message: Buffer) => true) {
  const client = await pool.connect();
  const page = new Page();
  let hasEnded = false;
  try {
    hasEnded = await new Promise<boolean>((resolve, reject) => {
      const query = new pg.Query(sql, undefined, (error) => (error ? reject(error) : resolve(true)));
      // The driver hands each row to this method. A stream of them would cost three times as much.
      const handleCopyData = ({ chunk }: { chunk: Buffer }) => {
        if (isRow(chunk)) page.add(chunk);
        if (page.surplus > DRAIN_BYTES) resolve(false);
      };
      client.query(Object.assign(query, { handleCopyData }));
    });
  } finally {
    // Only closing its connection stops a COPY at once.
    client.release(!hasEnded);
  }
  return {
    data: page.data,
    count: page.count,
    lastAt: page.lastAt,
    isCut: page.surplus > 0,
    release: () => page.release(),
  };
}
