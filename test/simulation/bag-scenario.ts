// Tables without a key, full of equal rows. A change that is lost or written twice leaves a count wrong for good.
import assert from 'node:assert/strict';
import { ADDRESS, Database } from './fakes/database.ts';
import { Pipeline } from './pipeline.ts';
import { contentsOf } from './related/contents.ts';
import { LogReader } from './related/log-reader.ts';

const BAG = { columns: ['code', 'slot'], key: [] };

const visible = ({ [ADDRESS]: _, ...row }) => row;

export class BagScenario extends Pipeline {
  log = [];

  constructor(world) {
    const { random } = world;
    super(world, ['a', 'b'].slice(0, 1 + random.below(2)));
    const engine = random.pick(['postgres', 'mysql']);
    const layouts = { a: BAG, b: BAG };
    this.isPushed = random.chance(0.3);
    this.codes = ['x', 'y', 'x', 'y', ...(random.chance(0.6) ? ['long'] : [])];
    this.source = new Database(this.names, { layouts, codeLength: 9 });
    this.target = new Database(this.names, { layouts, engine });
    world.databases.set('postgres://source/db', this.source).set(`${engine}://target/db`, this.target);
    this.reader = new LogReader(this, { log: this.log, database: this.source });
  }

  /** Answers the transaction's changes as a producer would push them. */
  private commit() {
    const { world } = this;
    const { random } = world;
    const transaction = this.source.begin();
    for (let left = 1 + random.below(4); left > 0; left--) {
      const table = random.pick(this.names);
      const old = random.chance(0.6) ? random.pick(transaction.rows(table)) : undefined;
      const row = {
        ...(old ?? this.source.newRow(table)),
        code: random.pick(this.codes),
        slot: random.pick([null, 's']),
      };
      transaction.change(table, old, old && random.chance(0.5) ? undefined : row);
    }
    transaction.commit();
    this.log.push({ events: transaction.events, committedAt: world.now });
    return transaction.events.map(({ table, old, row }) =>
      old && row
        ? { table, op: 'update', row: visible(row), before: visible(old) }
        : { table, op: row ? 'insert' : 'delete', row: visible(row ?? old) },
    );
  }

  async play(rounds) {
    const { world, target, isPushed } = this;
    const { random } = world;
    for (let left = isPushed ? 0 : 10; left > 0; left--) this.commit();
    await this.create({
      source: { type: 'postgres', url: 'postgres://source/db', changes: isPushed ? 'push' : 'logical' },
      target: { type: target.engine, url: `${target.engine}://target/db` },
      initialSync: isPushed ? 'none' : 'full',
      consistency: random.chance(0.3) ? 'task' : undefined,
      dirtyThreshold: random.pick([4, 1000]),
      resumeFullSync: random.chance(0.5),
    });
    await this.ok('POST', '/start');
    const actions = [
      ...this.disturbances(),
      () => this.call('POST', '/dirty/retry', { all: true }),
      () => this.call('POST', '/resync', { confirm: true, tables: [random.pick(this.names)] }),
    ];
    for (let round = 0; round < rounds; round++) {
      if (random.chance(0.35)) await random.pick(actions)();
      else if (isPushed) await this.post(this.commit());
      else this.commit();
      if (!isPushed && random.chance(0.5)) this.reader.deliver();
      await world.run(random.pick([0, 3, 10, 30, 100]));
    }
    if (!isPushed) this.reader.deliver();
  }

  async verify() {
    this.target.codeLength = 9;
    await this.call('POST', '/dirty/retry', { all: true });
    await this.world.rest();
    assert.deepEqual(await this.list('/dirty'), []);
    assert.deepEqual(contentsOf(this.target, this.names), contentsOf(this.source, this.names));
    for (const { drift } of await this.list('/tables')) assert.equal(drift, null);
  }
}
