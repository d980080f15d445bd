// What a verify asks a lane's writer to repair.
import { digest } from '../../general/text.ts';
import type { Stowed } from '../stored/stored.ts';
import type { Image, Shape, Value } from '../values/image.ts';
import type { WatchName } from './key-watch.ts';
import type { DifferenceKind } from './verification.ts';

/** What is read from the source, and written, at a time. */
export const REPAIR_STEP = { rows: 5000, size: 8_000_000 };

export interface RepairRow {
  /** In the watch. */
  place: number;
  kind: DifferenceKind;
  /** In a table without a key, the whole row. */
  key: Value[];
  /** Where the target holds the key hashed: the source's own, sealed. */
  sealedKey?: string;
  /** A read of the whole source has not met it. It cannot be looked up there. */
  isAbsent?: true;
  /** The `stateOf` the source's row, read before the watermark that the repair stands behind. */
  state?: string;
  /** Those that differ. */
  columns: string[];
  size: number;
  /** The target has the key more than once. */
  isDoubled?: true;
}

export interface RepairRequest {
  keyColumns: string[];
  /** Set for a table without a key: how the source's rows are spelt. */
  bagShape?: Shape;
  /** The extra ones first. */
  rows: RepairRow[];
}

export interface Repair {
  watch: WatchName;
  /** Otherwise a row that another row stands in the way of is left for a later pass, and does not become dirty. */
  insists: boolean;
}

/** One for a whole lane, since rows of several tables may only fit together. */
export interface RepairCommand extends Repair {
  type: 'repair';
  requests: { table: string; request: Stowed; total: number }[];
}

/** A digest for each column, so that one which stands still can be told in a row that keeps changing. */
export const stateOf = (row: Image | undefined) =>
  row?.values.map((value) => digest(JSON.stringify(value)).slice(0, 12)).join(' ') ?? '';

export const weightOf = ({ size }: Pick<RepairRow, 'size'>) => Math.max(size, REPAIR_STEP.size / REPAIR_STEP.rows);
