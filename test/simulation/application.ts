// A random schema of related tables, and an application that changes them. Its commits are the source's log.
import { Database } from './fakes/database.ts';

const COLUMNS = ['id', 'code', 'slot', 'note', 'up', 'side'];
const ACTIONS = ['cascade', 'cascade', 'set-null', 'refuse'];
const IDS = [...'abcdefgh'];

/** `up` makes chains and trees. `side` may refer to any table, which makes cycles and rows that refer to their own table. */
function randomKeys(random, names, { engine, isSlotUnique, hasCycles }) {
  const key = (child, column, parent) => ({
    name: `${child}_${column}`,
    child,
    columns: [column],
    parent,
    parentColumns: [isSlotUnique && random.chance(0.2) ? 'slot' : 'id'],
    onDelete: random.pick(ACTIONS),
    onUpdate: random.pick(ACTIONS),
    deferrable: engine === 'postgres' && random.chance(0.2),
    isPartial: false,
  });
  return names.flatMap((child, at) => {
    const [earlier, any] = [names.slice(0, at), hasCycles ? names : names.slice(0, at)];
    return [
      ...(at > 0 && random.chance(0.9) ? [key(child, 'up', random.pick(earlier))] : []),
      ...(any.length > 0 && random.chance(0.4) ? [key(child, 'side', random.pick(any))] : []),
    ];
  });
}

export class Application {
  /** The committed transactions. */
  log = [];
  private serial = 0;

  constructor(
    readonly world,
    readonly names,
    readonly traits,
  ) {
    const { engine, isSlotUnique } = traits;
    const foreignKeys = randomKeys(world.random, names, traits);
    const layouts = Object.fromEntries(names.map((name) => [name, { columns: COLUMNS, key: ['id'] }]));
    this.database = new Database(names, { engine, layouts, codeLength: 9, isSlotUnique, foreignKeys });
  }

  private newId() {
    return this.traits.reusesKeys ? this.world.random.pick(IDS) : `${this.world.random.pick(IDS)}${++this.serial}`;
  }

  private values(transaction, table) {
    const { random } = this.world;
    const references = this.database.foreignKeys
      .filter(({ child }) => child === table)
      .map(({ columns, parent, parentColumns }) => [
        columns[0],
        (random.chance(0.9) && random.pick(transaction.rows(parent))?.[parentColumns[0]]) || null,
      ]);
    return {
      code: this.traits.hasBadRows && random.chance(0.15) ? 'long' : random.pick(['x', 'y']),
      slot: random.chance(0.8) ? this.newId().toUpperCase() : null,
      ...Object.fromEntries(references),
    };
  }

  /** One that the source refuses leaves nothing. */
  private statement(transaction) {
    const { random } = this.world;
    const table = random.pick(this.names);
    const rows = transaction.rows(table);
    const [old, id, note] = [random.pick(rows), this.newId(), `n${++this.serial}`];
    const values = this.values(transaction, table);
    const some = { ...Object.fromEntries(Object.entries(values).filter(() => random.chance(0.4))), note };
    const insert = () => transaction.insert(table, { id, ...values, note });
    const update = () => transaction.write(table, 'patch', { id: old.id, ...some });
    const remove = () => transaction.write(table, 'delete', old);
    const move = () => transaction.update(table, old, { id, ...(random.chance(0.3) && some) });
    const changes = [update, update, remove, this.traits.movesKeys ? move : update];
    transaction.statement(random.below(7) >= rows.length ? insert : random.pick(changes));
  }

  commit() {
    const transaction = this.database.begin();
    if (this.traits.defers) transaction.checks = 'deferred';
    for (let left = 1 + this.world.random.below(4); left > 0; left--) this.statement(transaction);
    if (transaction.brokenSince(0, 'immediate')) return transaction.end();
    transaction.commit();
    this.log.push({ events: transaction.events, committedAt: this.world.now });
  }
}
