import type { Delta } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Checks, Phase, TargetTransaction } from '../../ports/target.ts';
import type { Link, OpenTables } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Ledger } from './ledger.ts';

/** Does again what the source's foreign keys did, where its log leaves that out. */
export interface Cascading {
  /** Whether the table's deletes and key changes can set off any. */
  startsAt(mapper: Mapper): boolean;
  /** Whether an update changes a value that the source's rows refer to. */
  rekeys(entry: Entry): boolean;
  /** Whether a row of one table may be written ahead of an earlier delete in another. */
  mayPassDelete(written: Mapper, deleted: Mapper): boolean;
  /** For deletes of one table, or for one update. `perform` writes them. Their cascades are written even if they are refused. */
  around(pass: Pass, entries: Entry[], perform: () => Promise<void>): Promise<void>;
  /** Corrects entries that a cascade has passed by, before they are written. */
  bringUpToDate(entries: Entry[], work: { phase: Phase; isCorrected?: boolean }): Promise<void>;
  /** The same for entries that were refused in their place, before they are tried again behind the step's cascades. */
  bringRefusedUpToDate(entries: Entry[]): Promise<void>;

  /** Whether rows have been written as the source has them now, so that later changes are older than they. */
  isAhead(): boolean;
  noteAhead(table: Table): void;
  /** What must be stored once the transaction has committed. The entries have their verdicts. */
  deltas(entries: Entry[]): Promise<Delta[]>;
}

/** What one target transaction is written with. */
export interface Scene {
  lane: Lane;
  tables: OpenTables;
  transaction: TargetTransaction;
  phase: Phase;
  /** Skipping triggers has switched the target's foreign keys off too, so Rowkeeper keeps them true itself. */
  isUnchecked: boolean;
  /** The target's own triggers fire, and may read any table. */
  firesTriggers: boolean;
  mayUncheck: boolean;
  cascades?: Cascading;
  /** Which of a table's keys had a dirty row before this transaction. */
  dirtyAmong(table: Table, keys: string[]): Promise<Set<string>>;
  /** Set where the changes may be older than the target's rows. The source's rows now, parallel to `keys`. */
  sourceRows?(mapper: Mapper, keys: Value[][]): Promise<(Image | undefined)[]>;
}

/** One way through some entries, with its own idea of when constraints are judged. */
export interface Pass extends Scene {
  checks: Checks;
  ledger: Ledger;
  /** The entries have failed in order, and may need one statement to fit. */
  isRetried: boolean;
  /** Updates that may change a referred column which is not the key. */
  rekeys: Set<Entry>;
  /** In an attempt that judges late: values that a parent gave up while rows referred to them. */
  givenUp: { entries: Entry[]; link: Link; values: Value[][] }[];
}

/** Whether the target itself judges its foreign keys and carries out their actions. */
export const isEnforced = ({ isUnchecked, checks }: Pass) => !isUnchecked && checks !== 'off';

/** Whether Rowkeeper refuses what would break the link. A partial one is judged only where the target otherwise would. */
export const isJudgedHere = (pass: Pass, link: Link) => !isEnforced(pass) && (!link.isPartial || !pass.isUnchecked);

export const foreignKeyRejection = (link: Link, message: string, side: 'child' | 'parent'): Rejection => ({
  cause: 'foreign-key',
  column: side === 'child' && link.columns.length === 1 ? (link.columns[0] as string) : null,
  code: null,
  message,
});

export const withCascades = (pass: Pass, entries: Entry[], perform: () => Promise<void>) =>
  pass.cascades ? pass.cascades.around(pass, entries, perform) : perform();
