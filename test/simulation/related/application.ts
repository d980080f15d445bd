// An application that changes the source's tables at random. Its commits are the source's log.
import { differ, rowOf, valuesOf } from '../fakes/rows.ts';
import { tablesBelow } from './schema.ts';

const IDS = [...'abcdefgh'];

/** Beside a row's change, the log has `{ table, isTruncate }`. */
export const opOf = ({ old, row, isTruncate }) =>
  isTruncate ? 'truncate' : old && row ? 'update' : row ? 'insert' : 'delete';

export const movesKey = (database, { table, old, row }) =>
  Boolean(old && row) && differ(old, row, database.layoutOf(table).key);

/** What its log tells of these events. */
export const told = ({ engine }, events) => events.filter(({ isCascade }) => engine === 'postgres' || !isCascade);

export class Application {
  /** The committed transactions. */
  log = [];
  private serial = 0;

  /** It gives its rows parents by `foreignKeys`, whether or not the database has them. */
  constructor(
    readonly world,
    readonly database,
    readonly names,
    readonly foreignKeys,
    readonly traits,
  ) {}

  private newId() {
    return this.traits.reusesKeys ? this.world.random.pick(IDS) : `${this.world.random.pick(IDS)}${++this.serial}`;
  }

  private references(transaction, table) {
    const { random } = this.world;
    const parentOf = (parent) => (random.chance(0.9) ? random.pick(transaction.rows(parent)) : undefined);
    return this.foreignKeys
      .filter(({ child }) => child === table)
      .map(({ columns, parent, parentColumns }) => rowOf(columns, valuesOf(parentOf(parent), parentColumns)));
  }

  /** Values for a row, in groups that an update sets together. Those of a keyless table are often equal. */
  private values(transaction, table) {
    const { random } = this.world;
    const { key } = this.database.layoutOf(table);
    const common = [
      { code: this.traits.hasBadRows && random.chance(0.15) ? 'long' : random.pick(['x', 'y']) },
      { tier: random.chance(0.75) ? 'in' : 'out' },
      ...this.references(transaction, table),
    ];
    if (key.length === 0) return common;
    return [
      ...common,
      { slot: random.chance(0.8) ? this.newId().toUpperCase() : null },
      // COPY's text must escape this one.
      { body: `b\\${++this.serial}` },
      { id: this.newId(), ...(key.includes('part') && { part: random.pick(['1', '2']) }) },
    ];
  }

  /** The statements that could come next. Each write of a keyed row gives it a note that no other has. */
  private statementsOn(transaction, table) {
    const { random } = this.world;
    const { key } = this.database.layoutOf(table);
    const old = random.pick(transaction.rows(table));
    const note = key.length > 0 && { note: `n${++this.serial}` };
    const values = this.values(transaction, table);
    const isOfKey = (group) => key.some((name) => name in group);
    const merged = (groups) => Object.assign({}, ...groups, note);
    const some = (odds) => values.filter((group) => !isOfKey(group) && random.chance(odds));
    const keyed = (row, write) => (valuesOf(row, key).includes(null) ? 'not-null' : write());
    const insert = (row) => keyed(row, () => transaction.insert(table, row));
    const update = (given) => keyed({ ...old, ...given }, () => transaction.update(table, old, given));
    const remove = () => transaction.write(table, 'delete', old);
    return {
      insert: () => insert(merged(values)),
      update: () => update(merged(some(0.4))),
      move: () => update(merged([random.pick(values.filter(isOfKey)), ...some(0.15)])),
      remove,
      replace: () => remove() ?? insert({ ...old, ...note }),
    };
  }

  /** One that the source refuses leaves nothing. */
  private statement(transaction) {
    const { random } = this.world;
    const { movesKeys, skipsChecks, targetKeys } = this.traits;
    const table = random.pick(this.names);
    const { insert, update, move, remove, replace } = this.statementsOn(transaction, table);
    if (random.below(7) >= transaction.rows(table).length) return transaction.statement(insert);
    const changes = [update, update, remove, movesKeys ? move : update];
    if (!skipsChecks || random.chance(0.75)) return transaction.statement(random.pick(changes));
    transaction.asReplica = true;
    // The orphans that the others leave would be dirty for good at a target that has the key.
    transaction.statement(targetKeys === 'none' ? random.pick([replace, remove, changes[3]]) : replace);
    transaction.asReplica = false;
  }

  /** Answers the log's entries. Only PostgreSQL's own log may name a parent before its children. */
  private truncate(transaction) {
    const below = tablesBelow(this.foreignKeys, this.world.random.pick(this.names)).sort();
    for (const table of below) for (const row of transaction.rows(table)) transaction.change(table, row, undefined);
    return (this.traits.defers ? below : below.reverse()).map((table) => ({ table, isTruncate: true }));
  }

  /** `work` answers the log's entries, where those are not just its rows' changes. */
  transact(work) {
    const transaction = this.database.begin();
    if (this.traits.defers) transaction.checks = 'deferred';
    const events = work(transaction) ?? transaction.events;
    if (this.traits.defers && transaction.brokenSince(0, 'immediate')) return transaction.end();
    transaction.commit();
    this.log.push({ events, committedAt: this.world.now });
  }

  load(table) {
    this.transact((transaction) => {
      for (let left = 2 + this.world.random.below(4); left > 0; left--)
        transaction.statement(this.statementsOn(transaction, table).insert);
    });
  }

  commit() {
    const { random } = this.world;
    const { loads, truncates, defers } = this.traits;
    if (loads && random.chance(0.3)) return this.load(random.pick(this.names));
    const isTruncating = truncates && random.chance(0.12);
    if (isTruncating && !defers) return this.transact((transaction) => this.truncate(transaction));
    this.transact((transaction) => {
      const { events } = transaction;
      const run = (count) => {
        const mark = events.length;
        for (let left = count; left > 0; left--) this.statement(transaction);
        return events.slice(mark);
      };
      if (!isTruncating) return run(1 + random.below(4));
      return [...run(random.below(2)), ...this.truncate(transaction), ...run(random.below(3))];
    });
  }
}
