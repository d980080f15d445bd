// A reader's place: its point in the log, and what it must remember of all that lies before.
import { crc32 } from 'node:zlib';
import { GtidSet, MariadbGtidPosition } from '@vlasky/zongji';
import { sortable } from '../../../../model/stored/keys.ts';
import type { ResumeToken } from '../../../../ports/change-log.ts';
import type { Whereabouts } from './followed.ts';
import { isBefore, type Point } from './point.ts';
import { logLost, type Server } from './server.ts';
import type { Gap, Transaction } from './transactions.ts';

export interface StoredPlace extends Point {
  /** How many transactions have been passed. Unlike a file's offsets, that is the same on a replica. */
  count?: number;
  moved?: Whereabouts;
}

const COUNT_DIGITS = 12;

export const readToken = (token: ResumeToken): StoredPlace => JSON.parse(token);
export const tokenOf = (place: StoredPlace): ResumeToken => JSON.stringify(place);

function gtidTracker(gtids: string, { isMariadb }: Server): { add(gtid: string): void; toString(): string } {
  if (!isMariadb) return GtidSet.parse(gtids);
  const position = MariadbGtidPosition.parse(gtids);
  return {
    add(gtid) {
      const [domainId, serverId, seqNo = ''] = gtid.split('-');
      position.add({ domainId: Number(domainId), serverId: Number(serverId), seqNo });
    },
    toString: () => position.toString(),
  };
}

export class Place {
  private point: Omit<Point, 'gtids'>;
  private gtids: ReturnType<typeof gtidTracker> | undefined;
  private count: number;
  readonly moved: Whereabouts;

  constructor(
    private readonly server: Server,
    { count = 0, moved = {}, gtids, ...point }: StoredPlace,
    private readonly queuedThrough: string,
  ) {
    this.point = point;
    this.count = count;
    this.moved = moved;
    this.gtids = gtids === undefined ? undefined : gtidTracker(gtids, server);
  }

  /** What the positions of the next transaction's changes begin with. */
  prefixFor({ id }: Transaction): string {
    const number = sortable(this.count + 1, COUNT_DIGITS);
    const prefix = `${number}.${(crc32(id) & 0xffff).toString(16).padStart(4, '0')}.`;
    // Its changes would be taken for those that are queued already, and left out.
    if (this.queuedThrough.startsWith(number) && !this.queuedThrough.startsWith(prefix))
      throw logLost('The source has lost a transaction that was being read. Recover it there if it is needed.');
    return prefix;
  }

  pass(step: Transaction | Gap): void {
    const point = { server: this.server.identity, file: step.file, offset: step.end };
    // To find a GTID, the server starts at the head of a file.
    if (point.server !== this.point.server || isBefore(this.point, point)) this.point = point;
    if (step.kind === 'transaction') {
      this.count++;
      if (step.gtid === undefined) this.gtids = undefined;
      else this.gtids?.add(step.gtid);
    } else if (step.gtidsBefore) {
      // GTIDs have been switched on since the task began.
      this.gtids ??= gtidTracker(step.gtidsBefore, this.server);
    }
  }

  get token(): ResumeToken {
    return tokenOf({ ...this.point, gtids: this.gtids?.toString(), count: this.count, moved: this.moved });
  }
}
