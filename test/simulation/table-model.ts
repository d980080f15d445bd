// One table as the contract describes it, applying one change at a time. It shares no code with the writer or the fake
// database, and reads nothing that Rowkeeper has stored. It knows what was sent, what the operator saw, and what the
// target committed, and keeps every state that explains all of that.
import assert from 'node:assert/strict';

const BLANK = { id: null, code: null, slot: null, note: null };
const START = { applied: 0, rows: {}, dirty: {}, counters: { written: 0, superseded: 0, ignored: 0 } };

const keyOf = ({ id }) => id.toLowerCase();
const without = (all, key) => Object.fromEntries(Object.entries(all).filter(([other]) => other !== key));
const counted = (state, name, count = 1) => ({
  ...state,
  counters: { ...state.counters, [name]: state.counters[name] + count },
});
const spellRow = (row) =>
  Object.keys(BLANK)
    .map((name) => String(row[name] ?? null).slice(0, 8))
    .join();
const spellAll = (byKey, spell) =>
  Object.keys(byKey)
    .sort()
    .map((key) => spell(byKey[key], key))
    .join(' | ');
const spellRows = (rows) => spellAll(rows, spellRow);

/** A dirty update may also carry values that the target has already. */
const whole = ({ rows }, op, row) => ({ ...BLANK, ...(op === 'update' && rows[keyOf(row)]), ...row });

function attempt(state, dirty, codeLength) {
  const [key, row] = [keyOf(dirty.row), whole(state, dirty.op, dirty.row)];
  const others = without(state.rows, key);
  const isTaken = row.slot && Object.values(others).some(({ slot }) => slot === row.slot);
  const cause = dirty.op !== 'delete' && (row.code?.length > codeLength ? 'too-long' : isTaken && 'unique');
  if (cause) return { ...state, dirty: { ...state.dirty, [key]: { ...dirty, cause } } };
  const rows = dirty.op === 'delete' ? others : { ...others, [key]: row };
  return counted({ ...state, rows, dirty: without(state.dirty, key) }, 'written');
}

function applied(before, { op, row }, codeLength) {
  const state = { ...before, applied: before.applied + 1 };
  if (op === 'truncate')
    return counted(
      counted({ ...state, rows: {}, dirty: {} }, 'written'),
      'superseded',
      Object.keys(state.dirty).length,
    );
  const earlier = state.dirty[keyOf(row)];
  if (op === 'delete') state.moved = earlier ? whole(state, earlier.op, earlier.row) : state.rows[keyOf(row)];
  if (op === 'moved') [op, row] = ['insert', { ...state.moved, ...row }];
  if (op === 'update' && earlier) [op, row] = [earlier.op, { ...earlier.row, ...row }];
  return attempt(earlier ? counted(state, 'superseded') : state, { op, row }, codeLength);
}

function distinct(states) {
  const spell = ({ applied, rows, dirty, counters, moved }) =>
    `${applied} ${moved && spellRow(moved)} ${spellRows(rows)} ${JSON.stringify(counters)} ${spellAll(dirty, (one) => one.op + one.cause + Object.keys(one.row) + spellRow(one.row))}`;
  return states.length < 2 ? states : [...new Map(states.map((state) => [spell(state), state])).values()];
}

export class TableModel {
  private changes = [];
  private commits = [];
  private ignorable = [];

  constructor(
    readonly name,
    database,
  ) {
    database.observers.push(({ asked, events }) => {
      const own = asked.filter(({ table }) => table === name);
      // A truncate of an empty table shows nothing.
      if (own.length === 0 && asked.length + events.length > 0 && !events.some(({ table }) => table === name)) return;
      this.commits.push({
        rows: spellRows(Object.fromEntries(database.rowsOf(name))),
        retried: own.filter(({ phase }) => phase === 'retry').map(({ key }) => key),
        accepted: this.changes.length,
        codeLength: database.codeLength,
      });
    });
  }

  accept(change) {
    const { op, row, before } = change;
    if (op !== 'update' || !before || keyOf(before) === keyOf(row)) this.changes.push(change);
    else this.changes.push({ op: 'delete', row: before }, { op: 'moved', row });
  }

  /** An ignore may take the rows that the operator saw, and no others. A later change may come first. */
  mayIgnore({ row }) {
    this.ignorable.push({ row, accepted: this.changes.length });
  }

  private afterNext(state, codeLength) {
    const { row } = this.changes[state.applied];
    const next = applied(state, this.changes[state.applied], codeLength);
    const dirty = row && next.dirty[keyOf(row)];
    const isSeen = (seen) => next.applied <= seen.accepted && this.isListedAs(next, dirty, seen.row);
    if (!dirty || !this.ignorable.some(isSeen)) return [next];
    return [next, counted({ ...next, dirty: without(next.dirty, keyOf(row)) }, 'ignored')];
  }

  private isListedAs(state, { op, row }, listed) {
    return spellRow(whole(state, op, listed)) === spellRow(whole(state, op, row));
  }

  private afterCommit(states, { rows, retried, accepted, codeLength }) {
    const reached = [...states];
    if (retried.length > 0) {
      const retry = (state, key) => (state.dirty[key] ? attempt(state, state.dirty[key], codeLength) : state);
      reached.push(...states.map((state) => retried.reduce(retry, state)));
    } else {
      for (let wave = states; wave.length > 0; reached.push(...wave))
        wave = distinct(wave.flatMap((state) => (state.applied < accepted ? this.afterNext(state, codeLength) : [])));
    }
    return distinct(reached.filter((state) => spellRows(state.rows) === rows));
  }

  /** Takes the dirty rows and the counters as the API gives them. */
  assertEnd(listed, { written, superseded, ignored }) {
    let states = [START];
    for (const [at, commit] of this.commits.entries()) {
      states = this.afterCommit(states, commit);
      assert.ok(states.length > 0, `${this.name}: nothing explains commit ${at}: ${JSON.stringify(commit)}`);
    }
    const ends = states.filter((state) => state.applied === this.changes.length);
    assert.ok(ends.length > 0, `${this.name}: changes were lost`);
    const found = { written, superseded, ignored };
    const fits = (state) =>
      JSON.stringify(state.counters) === JSON.stringify(found) &&
      Object.keys(state.dirty).length === listed.length &&
      listed.every(
        ({ row, cause }) =>
          state.dirty[keyOf(row)]?.cause === cause && this.isListedAs(state, state.dirty[keyOf(row)], row),
      );
    const show = ({ counters, dirty }) =>
      `${JSON.stringify(counters)} ${spellAll(dirty, ({ cause, row }) => `${cause} ${spellRow(row)}`)}`;
    assert.ok(
      ends.some(fits),
      `${this.name}: it has\n${show({ counters: found, dirty: listed })}\nand should have one of\n${ends.map(show).join('\n')}`,
    );
  }
}
