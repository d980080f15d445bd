// Tables with foreign keys that keep changing through full syncs, pauses and changes of lane. They must end equal to
// their source: by themselves if it is healthy, and otherwise once the causes are mended.
import assert from 'node:assert/strict';
import { Database } from './fakes/database.ts';
import { Pipeline } from './pipeline.ts';
import { Application, movesKey, told } from './related/application.ts';
import { CatchUps } from './related/catch-ups.ts';
import { contentsOf, surplusOf } from './related/contents.ts';
import { LogReader } from './related/log-reader.ts';
import { Producer } from './related/producer.ts';
import { randomSchema, selfReference, tablesBelow } from './related/schema.ts';
import { randomTraits } from './related/traits.ts';
import { watchKeys } from './related/watch-keys.ts';
import { watchTransactions } from './related/watch-transactions.ts';

export class RelatedScenario extends Pipeline {
  private catchUps = new CatchUps(this);

  /** No key joins two `families`. The task has the `idle` tables too, which stay empty. */
  constructor(
    world,
    given,
    { families = [['t0', 't1', 't2', 't3'].slice(0, 2 + world.random.below(3))], idle = [] } = {},
  ) {
    const { random } = world;
    super(world, families.flat());
    const traits = randomTraits(random, given);
    const { engine, targetEngine, targetKeys, isSlotUnique } = traits;
    const schemas = families.map((names) => randomSchema(random, names, traits));
    const layouts = Object.assign({}, ...schemas.map((schema) => schema.layouts));
    const foreignKeys = schemas.flatMap((schema) => schema.foreignKeys);
    this.allNames = [...this.names, ...idle];
    this.traits = traits;
    this.filtered = this.names.filter(() => traits.hasFilters && random.chance(0.5));
    /** The keys that the target may have. A child whose parent is filtered out would be dirty for good. */
    this.fitKeys = foreignKeys.filter(({ parent }) => targetKeys !== 'none' && !this.filtered.includes(parent));
    this.strictKey = targetKeys === 'stricter' ? random.pick(this.fitKeys) : undefined;
    const common = { isSlotUnique, isSlotDeferrable: isSlotUnique && this.mayDeferSlot(foreignKeys) };
    this.source = new Database(this.allNames, {
      ...common,
      engine,
      layouts,
      codeLength: 9,
      printsCopy: engine === 'postgres',
      foreignKeys: foreignKeys.filter((key) => key !== this.strictKey),
    });
    this.target = new Database(this.allNames, {
      ...common,
      engine: targetEngine,
      layouts,
      foreignKeys: [
        ...this.fitKeys.filter(() => targetKeys !== 'changing' || random.chance(0.5)),
        ...(targetKeys === 'none' ? [] : idle.map(selfReference)),
      ],
    });
    this.application = new Application(world, this.source, this.names, foreignKeys, traits);
    world.databases.set(`${targetEngine}://target/db`, this.target);
    if (traits.hasSource) world.databases.set(`${engine}://source/db`, this.source);
  }

  /** No foreign key can refer to a deferrable constraint. */
  private mayDeferSlot(foreignKeys) {
    const { defers, targetEngine } = this.traits;
    const isReferred = foreignKeys.some(({ parentColumns }) => parentColumns.includes('slot'));
    return defers && targetEngine === 'postgres' && !isReferred && this.world.random.chance(0.4);
  }

  keeps(table, row) {
    return !this.filtered.includes(table) || row.tier === 'in';
  }

  definition() {
    const { random } = this.world;
    const { engine, targetEngine, feed, format, hasSource, syncs, stopsTables } = this.traits;
    const changes = feed !== 'log' ? 'push' : engine === 'postgres' ? 'logical' : 'binlog';
    return {
      source: hasSource ? { type: engine, url: `${engine}://source/db`, changes } : undefined,
      target: { type: targetEngine, url: `${targetEngine}://target/db` },
      tables: this.allNames.map((source) => ({
        source,
        where: this.filtered.includes(source) ? { tier: 'in' } : undefined,
      })),
      format,
      initialSync: syncs ? undefined : 'none',
      consistency: random.chance(0.1) ? 'task' : undefined,
      dirtyThreshold: stopsTables ? random.pick([3, 1000]) : 1000,
      resumeFullSync: random.chance(0.5),
      copyConnections: random.pick([1, 3, 8]),
    };
  }

  /** Gives the databases what they hold before the task exists. */
  fill() {
    for (let left = this.traits.syncs ? 12 : 0; left > 0; left--) this.application.commit();
  }

  start() {
    return this.ok('POST', '/start');
  }

  async begin() {
    const { feed, syncs, hasBadRows, hasFilters, targetKeys, truncates, defers } = this.traits;
    this.fill();
    this.firstFed = this.application.log.length;
    this.feed = new (feed === 'log' ? LogReader : Producer)(this, this.application);
    await this.create(this.definition());
    await this.start();
    watchKeys(this);
    // MySQL commits each truncate by itself.
    const isWhole = feed === 'log' && targetKeys === 'all' && (defers || !truncates);
    if (isWhole && !syncs && !hasBadRows && !hasFilters) watchTransactions(this);
  }

  /** A child waits for its parents. A parent waits for the tables below it only once it has removed something. */
  mayWaitFor(table, other) {
    const { source, application, traits } = this;
    const { foreignKeys, log } = application;
    const removes = (event) =>
      event.table === table &&
      (event.isTruncate || (event.old && (!event.row || movesKey(source, event) || traits.isSlotUnique)));
    const mayHaveRemoved =
      traits.syncs || this.filtered.includes(table) || log.some(({ events }) => events.some(removes));
    // A cascade that the feed leaves out may come from any table above.
    const isChild = traits.listsCascades
      ? foreignKeys.some(({ child, parent }) => child === table && parent === other)
      : tablesBelow(foreignKeys, other).includes(table);
    return isChild || (mayHaveRemoved && tablesBelow(foreignKeys, table).includes(other));
  }

  dropKey(key) {
    this.target.foreignKeys = this.target.foreignKeys.filter((one) => one !== key);
  }

  /** As ALTER TABLE, it needs the tables to itself, and adds no key that a row breaks. */
  private addOrDropKey() {
    const { target } = this;
    const key = this.world.random.pick(this.fitKeys);
    if (!key || target.open.size > 0) return;
    if (target.foreignKeys.includes(key)) this.dropKey(key);
    else if (target.orphansOf(key).length === 0) target.foreignKeys = [...target.foreignKeys, key];
  }

  /** Tables that refer to it must go with it only where the target has their keys. */
  private resync() {
    const { random } = this.world;
    const keys = random.chance(0.5) ? this.application.foreignKeys : this.fitKeys;
    this.catchUps.forget();
    return this.call('POST', '/resync', { confirm: true, tables: tablesBelow(keys, random.pick(this.names)) });
  }

  actions() {
    const { syncs, targetKeys, stopsTables, hasBadRows } = this.traits;
    const [addOrDropKey, resync] = [() => this.addOrDropKey(), () => this.resync()];
    return [
      () => this.catchUps.request(),
      () => this.call('POST', '/start', { confirm: true }),
      ...(stopsTables ? this.disturbances() : [() => this.call('POST', '/pause')]),
      ...(hasBadRows ? [() => this.call('POST', '/dirty/retry', { all: true })] : []),
      ...(syncs ? [resync] : []),
      ...(targetKeys === 'changing' ? [addOrDropKey, addOrDropKey, addOrDropKey] : []),
    ];
  }

  commit() {
    this.application.commit();
  }

  async play(rounds) {
    const { world } = this;
    const { random } = world;
    await this.begin();
    const actions = this.actions();
    for (let round = 0; round < rounds; round++) {
      if (random.chance(0.65)) this.commit();
      else await random.pick(actions)();
      if (random.chance(0.5) || this.traits.isPrompt) await this.feed.deliver();
      await world.run(random.pick([0, 3, 10, 30, 100]));
      if (random.chance(0.3)) await this.catchUps.checkOldest();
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
    for (let left = 8; left > 0; left--) this.commit();
  }

  /** However often a feed sent a change, it is counted once. A key change counts twice. */
  private async assertEachReadOnce() {
    const { source, application, traits } = this;
    const events = application.log.slice(this.firstFed).flatMap((one) => one.events);
    const countIn = (some) => some.length + some.filter((event) => movesKey(source, event)).length;
    for (const { source: name, counters } of await this.list('/tables')) {
      const own = events.filter(({ table }) => table === name);
      // What a truncate in the same batch overtakes is not taken apart.
      const least = traits.truncates ? told(source, own).length : countIn(told(source, own));
      const most = countIn(own);
      // A followed cascade counts too, as do rows in doubt. Without a source one is followed once any change is rejected.
      const isBounded =
        (traits.listsCascades && traits.hasSource) || source.foreignKeys.every(({ child }) => child !== name);
      // A pushed key change that leaves columns out is in doubt too.
      const mayBeRead = traits.feed !== 'log' && traits.movesKeys;
      const fits = counters.read >= least && (counters.read <= most || !isBounded || mayBeRead || this.hasOutlastedKey);
      assert.ok(fits, `${name} has read ${counters.read} changes, not ${least} to ${most}`);
    }
  }

  differencesIn(given) {
    // A keyless table cannot tell the repeat of a request whose `Idempotency-Key` has run out from more equal rows.
    const names = given.filter((name) => !this.hasOutlastedKey || this.source.layoutOf(name).key.length > 0);
    const wanted = contentsOf(this.source, names, (name, row) => this.keeps(name, row));
    const found = contentsOf(this.target, names);
    return [
      ...surplusOf(wanted, found).map((row) => `missing ${row}`),
      ...surplusOf(found, wanted).map((row) => `extra ${row}`),
    ];
  }

  /** The tables that must be equal. A log's are `behind` and never `ok` here, since the stand-in reader tells no lag. */
  greenAmong(tables) {
    return tables.filter(({ health }) => health !== 'attention');
  }

  /** Whether a cascade may have reached rows of it that cannot be looked up. */
  mayDrift(table) {
    const { listsCascades, feed } = this.traits;
    const [isKeyless, isPushed] = [this.source.layoutOf(table).key.length === 0, feed !== 'log'];
    const isFiltered = this.filtered.some((name) => tablesBelow(this.source.foreignKeys, name).includes(table));
    return !listsCascades && (isKeyless ? isPushed || isFiltered : isPushed && isFiltered);
  }

  /** Does what an operator would about bad rows and about a key that the source does not keep. */
  async mend() {
    if (!this.traits.hasBadRows && !this.strictKey) return;
    this.target.codeLength = 9;
    this.dropKey(this.strictKey);
    if ((await this.list('/dirty')).length > 0) await this.ok('POST', '/dirty/retry', { all: true });
    await this.world.rest();
  }

  private async assertRightWhereGreen() {
    const tables = await this.list('/tables');
    for (const { source, drift } of tables) assert.ok(drift === null || this.mayDrift(source), `${source}: ${drift}`);
    const green = this.greenAmong(tables).map(({ source }) => source);
    assert.deepEqual(this.differencesIn(green), [], `wrong while green: ${this.differencesIn(green)}`);
    return tables;
  }

  /** Answers false if a table has drift that no copy can mend. */
  private async resyncDrifted(tables) {
    const { hasSource, feed, hasKeylessChild } = this.traits;
    if (tables.every(({ drift }) => drift === null)) return true;
    if (!hasSource || (feed !== 'log' && hasKeylessChild)) return false;
    await this.ok('POST', '/resync', { confirm: true, tables: this.names });
    await this.world.rest();
    return true;
  }

  async verify() {
    await this.assertRightWhereGreen();
    await this.mend();
    await this.catchUps.assertAllDone();
    if (!this.traits.syncs && this.filtered.length === 0) await this.assertEachReadOnce();
    if (!(await this.resyncDrifted(await this.assertRightWhereGreen()))) return;
    const dirty = (await this.list('/dirty')).map(
      ({ table, op, row, message }) => `${table}: ${op} ${Object.values(row)}: ${message}`,
    );
    const unwell = (await this.list('/tables'))
      .filter(({ health }) => health === 'attention')
      .map(({ source, health, drift }) => `${source}: ${health} ${drift}`);
    const wrong = [...dirty, ...unwell, ...this.differencesIn(this.names)];
    assert.ok(wrong.length === 0, wrong.join('\n'));
  }
}
