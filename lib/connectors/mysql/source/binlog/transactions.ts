// Groups events into transactions. The log can hold rows that were rolled back, and says so only after them, so
// nothing of a transaction is handed on before its end has been seen.
import { tokensOf, unquote } from '../../../../model/schema/mysql-tokens.ts';
import type { LogEvent, Rows, Statement, UnreadRows } from './events.ts';
import { anonymousId } from './point.ts';

/** A larger transaction is let go as it arrives, and read a second time. */
const MOST_KEPT_BYTES = 8_000_000;
const EVENT_OVERHEAD_BYTES = 400;
const CONTROL = /^(BEGIN$|COMMIT$|ROLLBACK$|ROLLBACK TO |SAVEPOINT |XA (START|END|COMMIT|ROLLBACK) )/;

export type Content = Rows | UnreadRows | Statement;

/** Under XA, the rows are logged when they are prepared, and the verdict later, as a transaction of its own. */
export type Ending = { kind: 'commit' } | { kind: 'xa-prepare' | 'xa-commit' | 'xa-rollback'; xid: string };

export interface Transaction {
  kind: 'transaction';
  id: string;
  gtid: string | undefined;
  file: string;
  /** Where it begins in its file, if the server says. */
  start: number | undefined;
  end: number;
  committedAt: number;
  ending: Ending;
  /** How many events of content it has, and those events if they were few enough to keep. */
  count: number;
  kept: Content[] | undefined;
  /** The stretches of its content whose rows were rolled back, in order. */
  undone: { from: number; to: number }[];
}

/** The log has come this far with no transaction open. */
export interface Gap {
  kind: 'gap';
  file: string;
  end: number;
  gtidsBefore?: string;
}

export const isContent = (event: LogEvent): event is LogEvent & Content =>
  event.kind === 'rows' || event.kind === 'unread' || (event.kind === 'statement' && !CONTROL.test(event.sql));

const startOf = ({ end, size }: LogEvent) => (end > 0 ? end - size : undefined);

export const idOf = (begin: LogEvent & { kind: 'begin' }) =>
  begin.gtid ?? anonymousId({ file: begin.file, offset: startOf(begin) ?? 0 });

const savepointName = (sql: string) => unquote(tokensOf(sql).at(-1)).toLowerCase();

class OpenTransaction {
  private count = 0;
  private bytes = 0;
  private kept: Content[] | undefined = [];
  private readonly undone: Transaction['undone'] = [];
  private savepoints: Map<string, number> | undefined;
  private xid = '';
  private isOpen: boolean;

  constructor(readonly begin: LogEvent & { kind: 'begin' }) {
    this.isOpen = begin.isOpen;
  }

  /** Answers the transaction if this event ends it. */
  add(event: LogEvent): Transaction | undefined {
    const ending = this.endingBy(event);
    if (!ending) return undefined;
    const { begin, count, kept, undone } = this;
    const place = { file: begin.file, start: startOf(begin), end: event.end };
    return {
      kind: 'transaction',
      id: idOf(begin),
      gtid: begin.gtid,
      ...place,
      committedAt: event.at,
      ending,
      count,
      kept,
      undone,
    };
  }

  private endingBy(event: LogEvent): Ending | undefined {
    if (event.kind === 'commit') return { kind: 'commit' };
    if (event.kind === 'prepare') return { kind: 'xa-prepare', xid: this.xid };
    if (event.kind === 'statement' && CONTROL.test(event.sql)) return this.control(event.sql);
    if (!isContent(event)) return undefined;
    if (!this.begin.isVoid) this.keep(event, event.kind === 'rows' ? event.images.length : event.size);
    return this.isOpen ? undefined : { kind: 'commit' };
  }

  private keep(content: Content, bytes: number): void {
    this.count++;
    this.bytes += bytes + EVENT_OVERHEAD_BYTES;
    if (this.bytes > MOST_KEPT_BYTES) this.kept = undefined;
    this.kept?.push(content);
  }

  private control(sql: string): Ending | undefined {
    const [first, second, xid = ''] = sql.split(' ');
    if (first === 'BEGIN' || second === 'START') this.isOpen = true;
    else if (first === 'COMMIT') return { kind: 'commit' };
    else if (first === 'SAVEPOINT') {
      this.savepoints ??= new Map();
      this.savepoints.set(savepointName(sql), this.count);
    } else if (first === 'XA' && second === 'END') this.xid = xid;
    else if (first === 'XA') return { kind: second === 'COMMIT' ? 'xa-commit' : 'xa-rollback', xid };
    // A savepoint that was set before the first row is not always logged.
    else if (second === 'TO') this.undoFrom(this.savepoints?.get(savepointName(sql)) ?? 0);
    else {
      this.undoFrom(0);
      return { kind: 'commit' };
    }
    return undefined;
  }

  private undoFrom(from: number): void {
    while ((this.undone.at(-1)?.from ?? -1) >= from) this.undone.pop();
    this.undone.push({ from, to: this.count });
  }
}

export class Assembler {
  private open: OpenTransaction | undefined;

  /** What these events complete. */
  add(events: LogEvent[]): (Transaction | Gap)[] {
    const done: (Transaction | Gap)[] = [];
    for (const event of events) {
      if (event.kind === 'begin') this.open = new OpenTransaction(event);
      else if (this.open && event.file === this.open.begin.file) {
        const transaction = this.open.add(event);
        if (!transaction) continue;
        done.push(transaction);
        this.open = undefined;
      } else {
        // One that is open at the end of its file was cut off by a crash of the server, which then rolled it back.
        this.open = undefined;
        const gtidsBefore = event.kind === 'new-file' ? event.gtidsBefore : undefined;
        done.push({ kind: 'gap', file: event.file, end: event.end, gtidsBefore });
      }
    }
    return done;
  }
}
