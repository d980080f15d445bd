// Rows from PostgreSQL's log travel in bulk, as COPY's lines. Making an object of each change and a string of each value
// would cost more than both databases spend on them, so that is done only where a rule or a verdict needs it.

import { sortable } from '../stored/keys.ts';
import type { ColumnType } from '../values/column.ts';
import { parseCopy } from '../values/copy-text.ts';
import type { Shape, Value } from '../values/image.ts';
import { postgresReader } from '../values/postgres-output.ts';
import type { RowChange, SourceTransaction } from './change.ts';

export const PLACE_DIGITS = 12;

/** What one line holds. */
export interface LineLayout {
  shape: Shape;
  /** Missing unless the source's catalog knew every column. */
  types?: ColumnType[];
  /** The types by which values are turned into Rowkeeper's text. Missing where all are that already. */
  printedAs?: (ColumnType | null)[];
}

/** A change is one line, or with `before` two, of which that is the first. */
export interface ChangeForm {
  op: RowChange['op'];
  row: LineLayout;
  before?: LineLayout;
}

/**
 * A run is changes of one form that follow each other in one transaction. These are the places of its numbers. `index`
 * and `place` count the changes before its first, in its message and in its transaction.
 */
export const RUN = {
  form: 0,
  count: 1,
  bytes: 2,
  index: 3,
  place: 4,
  lsnHigh: 5,
  lsnLow: 6,
  xid: 7,
  timeHigh: 8,
  timeLow: 9,
};
export const RUN_WIDTH = 10;

export interface Bulk {
  forms: ChangeForm[];
  runs: Uint32Array;
  lines: Buffer;
}

const hex = (number: number | undefined) => (number as number).toString(16).padStart(8, '0');

/** `at` is where a run begins. */
const lsnOf = (runs: Uint32Array, at: number) => hex(runs[at + RUN.lsnHigh]) + hex(runs[at + RUN.lsnLow]);

/** Changes take the odd places of their transaction. A description stands just before the next change. */
export const positionIn = (runs: Uint32Array, at: number, place: number) =>
  `${lsnOf(runs, at)}.${sortable(place, PLACE_DIGITS)}`;

/** Of the run's change with this number. */
export const positionOf = (runs: Uint32Array, at: number, row: number) =>
  positionIn(runs, at, 2 * ((runs[at + RUN.place] as number) + row) + 1);

export const lastPositionIn = ({ runs }: Pick<Bulk, 'runs'>) =>
  positionOf(runs, runs.length - RUN_WIDTH, (runs[runs.length - RUN_WIDTH + RUN.count] as number) - 1);

export const transactionOf = (runs: Uint32Array, at: number): SourceTransaction => ({
  id: `${runs[at + RUN.xid]}@${BigInt(`0x${lsnOf(runs, at)}`)}`,
  committedAt: (runs[at + RUN.timeHigh] as number) * 2 ** 32 + (runs[at + RUN.timeLow] as number),
});

function imageReader({ shape, printedAs = [] }: LineLayout): (cells: Value[]) => Value[] {
  const readers = printedAs.flatMap((type, at) => {
    const read = type && postgresReader(type);
    return read ? [{ at, read }] : [];
  });
  return (cells) => {
    for (const { at, read } of readers) if (cells[at] != null) cells[at] = read(cells[at]);
    // An empty line is one empty text.
    return shape.columns.length === 0 ? [] : cells;
  };
}

/** Calls `visit` for each change, with its run and its number in that. */
export function readBulk(
  { forms, runs, lines }: Bulk,
  visit: (change: RowChange, position: string, at: number, row: number) => void,
  charset?: BufferEncoding,
): void {
  const cells = parseCopy(lines, charset);
  const readers = forms.map(({ row, before }) => ({ row: imageReader(row), before: before && imageReader(before) }));
  let [line, lsn, transaction] = [0, '', undefined as SourceTransaction | undefined];
  for (let at = 0; at < runs.length; at += RUN_WIDTH) {
    const isSame = (field: number) => runs[at + field] === runs[at + field - RUN_WIDTH];
    if (!(isSame(RUN.lsnLow) && isSame(RUN.lsnHigh))) [lsn, transaction] = [lsnOf(runs, at), transactionOf(runs, at)];
    const form = forms[runs[at + RUN.form] as number] as ChangeForm;
    const read = readers[runs[at + RUN.form] as number] as (typeof readers)[number];
    for (let row = 0; row < (runs[at + RUN.count] as number); row++) {
      const old = read.before?.(cells[line++] as Value[]);
      const change: RowChange = {
        op: form.op,
        shape: form.row.shape,
        values: read.row(cells[line++] as Value[]),
        transaction,
      };
      if (old && form.before) change.before = { shape: form.before.shape, values: old };
      visit(change, `${lsn}.${sortable(2 * ((runs[at + RUN.place] as number) + row) + 1, PLACE_DIGITS)}`, at, row);
    }
  }
}
