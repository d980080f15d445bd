// Pushed changes, compared with the model exactly. The model moves whenever a table's record says that it has.
import assert from 'node:assert/strict';
import { Database } from './memory-databases.ts';
import { TableModel } from './model.ts';
import { Pipeline } from './pipeline.ts';

const IDS = ['a', 'A', 'b', 'c', 'C', 'd', 'e'];

export function randomChange(random, table) {
  const id = random.pick(IDS);
  const values = {
    code: random.pick(['x', 'y', 'z', 'long']),
    slot: random.pick([null, '1', '2', '3', '4', '5']),
    note: `n${random.below(1000)}`,
  };
  if (random.chance(0.03)) values.note = values.note.padEnd(7000, '.');
  const some = Object.fromEntries(Object.entries(values).filter(() => random.chance(0.5)));
  if (random.chance(0.02)) return { table, op: 'truncate' };
  return random.pick([
    { table, op: 'insert', row: { id, ...values } },
    { table, op: 'insert', row: { id, ...values } },
    { table, op: 'insert', row: { id, ...some } },
    { table, op: 'update', row: { id, ...some } },
    { table, op: 'update', row: { id, ...some } },
    { table, op: 'update', row: { id, ...some }, before: { id: random.pick(IDS) } },
    { table, op: 'delete', row: { id } },
  ]);
}

export class PushScenario extends Pipeline {
  private upToOf = new Map();
  private made = 0;

  constructor(world) {
    super(world, ['posted', 'queued']);
    world.observers.push((old, item) => this.follow(old, item));
  }

  /** Each incarnation has a target of its own, so anything that an old one writes to the new is seen. */
  async begin(settings = {}) {
    const url = `postgres://target/${++this.made}`;
    this.database = new Database(this.names, { isSlotUnique: true });
    this.world.databases.set(url, this.database);
    this.models = new Map(this.names.map((name) => [name, new TableModel(name, this.database)]));
    await this.create({ target: { type: 'postgres', url }, ...settings });
    await this.ok('POST', '/start');
  }

  private follow(old, item) {
    const model = this.models?.get(this.tableOf(item));
    if (!model) return;
    while (model.counters.read < item.counters.read && model.pending.length > 0) model.applyNext();
    const tally = (job) => (job ? job.written + job.ignored + job.stillDirty : 0);
    const [job] = item.jobs;
    if (old?.intent && tally(job) > tally(old.jobs[0]))
      model.handle(job.kind, this.upToOf.get(job.operation)?.[model.name] ?? model.serial);
  }

  async send(table, changes) {
    for (const change of changes) this.models.get(table).accept(change);
    if (table === 'posted') await this.post(changes);
    else this.world.aws.enqueue('inbox', JSON.stringify(changes), { group: 'sim' });
  }

  private async handle(action) {
    const upTo = Object.fromEntries([...this.models].map(([name, { serial }]) => [name, serial]));
    const { status, json } = await this.call('POST', `/dirty/${action}`, { all: true });
    for (const { sk } of this.world.aws.itemsOf(`operations#${this.incarnation}`))
      if (!this.upToOf.has(sk)) this.upToOf.set(sk, upTo);
    if (status === 202) this.accepted.push(json.id);
  }

  async play(rounds) {
    const { world } = this;
    const { random } = world;
    const settings = () => ({
      dirtyThreshold: random.pick([2, 4, 1000]),
      onThreshold: random.pick(['abort-table', 'abort-table', 'abort-task']),
      retry: { enabled: random.chance(0.8), attempts: 2 },
    });
    this.accepted = [];
    await this.begin(settings());
    const actions = [
      ...this.disturbances(),
      () => this.handle('ignore'),
      () => this.handle('retry'),
      () => this.handle('retry'),
      () => {
        // The model judges a row when its verdict is recorded, so the rules change only when none is on its way.
        if (world.running.size === 0 && this.records.every(({ intent }) => !intent)) this.database.codeLength = 9;
      },
    ];
    for (let round = 0; round < rounds; round++) {
      const table = random.pick(this.names);
      if (random.chance(0.6))
        await this.send(
          table,
          Array.from({ length: 1 + random.below(6) }, () => randomChange(random, table)),
        );
      else if (random.chance(0.97) || world.aws.queues.inbox.length > 0) await random.pick(actions)();
      else {
        await this.ok('POST', '/pause');
        await this.ok('DELETE', '?confirm=true');
        world.forgetDelivered('inbox');
        this.accepted = [];
        await this.begin(settings());
      }
      await world.run(random.pick([0, 3, 10, 40, 150]));
    }
  }

  async verify() {
    for (const [name, model] of this.models) {
      assert.deepEqual(model.pending, [], `${name}: changes were lost`);
      assert.deepEqual(this.database.tables.get(name), model.rows, `${name}: the target`);
      const dirty = (await this.list(`/dirty?table=${name}`)).map(({ key, op, row, cause }) => [
        key.id.toLowerCase(),
        { op, row, cause },
      ]);
      assert.equal(dirty.length, model.dirty.size, `${name}: the number of dirty rows`);
      for (const [key, { row, cause }] of dirty) {
        const expected = model.dirty.get(key);
        assert.equal(cause, expected?.cause, `${name}: the cause of ${key}`);
        // A dirty row may also carry values that the target already has.
        const standing = { code: null, slot: null, note: null, ...(expected.op === 'update' && model.rows.get(key)) };
        assert.deepEqual({ ...standing, ...row }, { ...standing, ...expected.row }, `${name}: the dirty row ${key}`);
      }
      const { read, written, superseded, ignored } = (await this.ok('GET', `/tables/${name}`)).counters;
      assert.deepEqual({ read, written, superseded, ignored }, model.counters, `${name}: the counters`);
    }
    for (const id of this.accepted ?? [])
      assert.match((await this.ok('GET', `/operations/${id}`)).status, /done|failed/);
  }
}
