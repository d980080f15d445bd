// Tables with foreign keys that keep changing through full syncs, pauses and changes of lane. They must end equal to
// their source: by themselves if it is healthy, and otherwise after one retry.
import assert from 'node:assert/strict';
import { Application } from './application.ts';
import { Database } from './fakes/database.ts';
import { LogReader, Producer } from './feeds.ts';
import { Pipeline } from './pipeline.ts';

/** A seed has only some of the troubles, so that one does not hide another. */
function randomTraits(random) {
  const [engine, feed] = [random.pick(['postgres', 'mysql']), random.pick(['log', 'log', 'inbox', 'http'])];
  const listsCascades = engine === 'postgres';
  const some = ['hasBadRows', 'hasCycles', 'isSlotUnique', 'movesKeys', 'reusesKeys', 'syncs', 'stopsTables'];
  return {
    engine,
    feed,
    listsCascades,
    defers: feed === 'log',
    ...Object.fromEntries(some.map((name) => [name, random.chance(0.5)])),
    // Without the key at the target, nothing would tell of a cascade that a producer leaves out.
    changesLanes: (listsCascades || feed === 'log') && random.chance(0.4),
  };
}

const spell = (row) =>
  Object.entries(row)
    .sort()
    .map(([, value]) => value ?? '-')
    .join(' ');
const contentsOf = (database, names) =>
  names.flatMap((name) => [...database.rowsOf(name).values()].map((row) => `${name}: ${spell(row)}`)).sort();

export class RelatedScenario extends Pipeline {
  private catchUps = [];

  constructor(world, traits = {}) {
    const { random } = world;
    super(world, ['t0', 't1', 't2', 't3'].slice(0, 2 + random.below(3)));
    this.traits = { ...randomTraits(random), ...traits };
    this.application = new Application(world, this.names, this.traits);
    this.source = this.application.database;
    const engine = random.chance(0.7) ? this.source.engine : random.pick(['postgres', 'mysql']);
    const { layouts, isSlotUnique, foreignKeys } = this.source;
    for (const key of foreignKeys) key.deferrable &&= engine === 'postgres';
    const kept = foreignKeys.filter(() => !this.traits.changesLanes || random.chance(0.5));
    this.target = new Database(this.names, { engine, layouts, isSlotUnique, foreignKeys: kept });
    world.databases.set(`${this.source.engine}://source/db`, this.source).set(`${engine}://target/db`, this.target);
  }

  async begin(settings = {}) {
    const { source, target, traits, application } = this;
    const { random } = this.world;
    for (let left = traits.syncs ? 12 : 0; left > 0; left--) application.commit();
    const log = source.engine === 'postgres' ? 'logical' : 'binlog';
    this.feed = new (traits.feed === 'log' ? LogReader : Producer)(this, application, traits);
    await this.create({
      source: {
        type: source.engine,
        url: `${source.engine}://source/db`,
        changes: traits.feed === 'log' ? log : 'push',
      },
      target: { type: target.engine, url: `${target.engine}://target/db` },
      initialSync: traits.syncs ? undefined : 'none',
      consistency: random.chance(0.1) ? 'task' : undefined,
      dirtyThreshold: traits.stopsTables ? random.pick([3, 1000]) : 1000,
      resumeFullSync: random.chance(0.5),
      ...settings,
    });
    await this.ok('POST', '/start');
    if (traits.feed === 'log' && !traits.syncs && !traits.hasBadRows && !traits.changesLanes) this.watchTransactions();
  }

  /** While no table stands still, each commit at the target must show its tables as a commit at the source left them. */
  private watchTransactions() {
    const { source, target, names, world } = this;
    const history = [new Map(names.map((name) => [name, '']))];
    const reached = new Map();
    let hasStopped = false;
    world.aws.observers.push((_, item) => {
      hasStopped ||= this.tableOf(item) !== undefined && item.mode !== 'working';
      hasStopped ||= item.journal?.text?.match(/"mode":"(?!working)/) != null;
    });
    source.observers.push(() => history.push(new Map(names.map((name) => [name, contentsOf(source, [name]).join()]))));
    target.observers.push(({ events: [event] }) => {
      if (!event || hasStopped) return;
      const lane = new Set([event.table]);
      for (const name of lane) for (const { child, parent } of target.keysAround(name)) lane.add(child).add(parent);
      const now = [...lane].map((name) => [name, contentsOf(target, [name]).join()]);
      const at = history.findIndex(
        (state, place) =>
          place >= (reached.get(event.table) ?? 0) && now.every(([name, rows]) => state.get(name) === rows),
      );
      if (at === -1) world.bugs.push(`The source never held ${now.map(([, rows]) => rows)}`);
      for (const name of lane) reached.set(name, at);
    });
  }

  private isBelow(table, top) {
    const below = new Set([top]);
    for (const name of below)
      for (const { child, parent } of this.source.foreignKeys) if (parent === name) below.add(child);
    return below.has(table);
  }

  /** A child waits for its parents. A parent waits for the tables below it only once it has removed something. */
  mayWaitFor(table, other) {
    const removes = ({ table: own, old, row }) =>
      own === table && old && (old.id !== row?.id || old.slot !== row.slot || this.traits.isSlotUnique);
    const hasRemoved = this.traits.syncs || this.application.log.some(({ events }) => events.some(removes));
    const isChild = this.source.foreignKeys.some(({ child, parent }) => child === table && parent === other);
    return isChild || (hasRemoved && this.isBelow(other, table));
  }

  /** As ALTER TABLE, it needs the tables to itself, and adds no key that a row breaks. */
  private addOrDropKey() {
    const { target } = this;
    const key = this.world.random.pick(this.source.foreignKeys);
    if (!key || target.open.size > 0) return;
    const valuesOf = (table, [column]) => [...target.rowsOf(table).values()].map((row) => row[column]);
    const parents = [null, ...valuesOf(key.parent, key.parentColumns)];
    if (target.foreignKeys.includes(key)) target.foreignKeys = target.foreignKeys.filter((one) => one !== key);
    else if (valuesOf(key.child, key.columns).every((value) => parents.includes(value)))
      target.foreignKeys = [...target.foreignKeys, key];
  }

  private resync() {
    const top = this.world.random.pick(this.names);
    this.catchUps = [];
    return this.call('POST', '/resync', {
      confirm: true,
      tables: this.names.filter((name) => this.isBelow(name, top)),
    });
  }

  private async catchUp() {
    await this.feed.deliver();
    const rows = this.names.flatMap((name) => [...this.source.rowsOf(name)].map(([key, row]) => ({ name, key, row })));
    const { status, json } = await this.call('POST', '/catch-up');
    if (status === 202) this.catchUps.push({ id: json.id, rows });
  }

  /** Once one is done, the target has each row that has not changed since it was asked for, unless something is dirty. */
  private async checkCatchUp() {
    const [first] = this.catchUps;
    if (!first || (await this.ok('GET', `/operations/${first.id}`)).status !== 'done') return;
    this.catchUps.shift();
    const isLate = ({ name, key, row }) =>
      this.source.rowsOf(name).get(key) === row && spell(this.target.rowsOf(name).get(key) ?? {}) !== spell(row);
    const late = first.rows.filter(isLate).map(({ name, row }) => `${name}: ${spell(row)}`);
    if (late.length > 0 && (await this.list('/dirty')).length === 0) assert.fail(`A catch-up was done without ${late}`);
  }

  actions() {
    const { syncs, changesLanes, stopsTables, hasBadRows } = this.traits;
    const [addOrDropKey, resync] = [() => this.addOrDropKey(), () => this.resync()];
    return [
      () => this.catchUp(),
      () => this.call('POST', '/start', { confirm: true }),
      ...(stopsTables ? this.disturbances() : [() => this.call('POST', '/pause')]),
      ...(hasBadRows ? [() => this.call('POST', '/dirty/retry', { all: true })] : []),
      ...(syncs ? [resync] : []),
      ...(changesLanes ? [addOrDropKey, addOrDropKey, addOrDropKey] : []),
    ];
  }

  async play(rounds) {
    const { world } = this;
    const { random } = world;
    await this.begin();
    const actions = this.actions();
    for (let round = 0; round < rounds; round++) {
      if (random.chance(0.65)) this.application.commit();
      else await random.pick(actions)();
      if (random.chance(0.5)) await this.feed.deliver();
      await world.run(random.pick([0, 3, 10, 30, 100]));
      if (random.chance(0.3)) await this.checkCatchUp();
    }
    if (this.traits.stopsTables) await this.pauseOneTable();
    await this.feed.deliver();
  }

  /** Leaves the task running with one table paused, so that the end shows who waits for it. */
  private async pauseOneTable() {
    const { world } = this;
    for (const database of world.databases.values()) database.isUp = true;
    await this.call('POST', '/start', { confirm: true });
    await this.call('POST', `/tables/${world.random.pick(this.names)}/pause`);
    for (let left = 8; left > 0; left--) this.application.commit();
  }

  /** However often a feed sent a change, it is counted once. A key change counts twice. */
  private async assertEachReadOnce() {
    const events = this.application.log
      .flatMap(({ events }) => events)
      .filter(({ isCascade }) => this.traits.listsCascades || !isCascade);
    for (const { source, counters } of await this.list('/tables')) {
      const own = events.filter(({ table }) => table === source);
      const moves = own.filter(({ old, row }) => old && row && old.id !== row.id);
      assert.equal(
        counters.read,
        own.length + moves.length,
        `${source} has read ${counters.read} changes of ${own.length + moves.length}`,
      );
    }
  }

  async assertEqual() {
    const dirty = (await this.list('/dirty')).map(
      ({ table, op, row, message }) => `${table}: ${op} ${spell(row)}: ${message}`,
    );
    const [source, target] = [contentsOf(this.source, this.names), contentsOf(this.target, this.names)];
    const missing = source.filter((row) => !target.includes(row));
    const extra = target.filter((row) => !source.includes(row));
    assert.ok(dirty.length + missing.length + extra.length === 0, JSON.stringify({ dirty, missing, extra }));
  }

  async verify() {
    if (this.traits.hasBadRows && (await this.list('/dirty')).length > 0) {
      this.target.codeLength = 9;
      await this.ok('POST', '/dirty/retry', { all: true });
      await this.world.rest();
    }
    await this.assertEqual();
    if (!this.traits.syncs) await this.assertEachReadOnce();
    for (const { id } of this.catchUps) assert.equal((await this.ok('GET', `/operations/${id}`)).status, 'done');
  }
}
