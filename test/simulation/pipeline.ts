// One task in a world: how to drive it, and what must hold of it whatever the scenario.

import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { isThrottled } from '../../lib/control/alerts/gate.ts';
import { sum } from '../../lib/general/collections.ts';
import { LATE_WRITE } from '../../lib/model/state/gaps.ts';

const BASE = '/v1/tasks/sim';
const KEY_HONOURED_MS = 5 * 60_000;

export class Pipeline {
  /** Nothing more is promised of such a table than that it says so. */
  hasToldOfLateWrite = false;
  /** A request was still being sent after its `Idempotency-Key` had run out, so its changes may count twice. */
  hasOutlastedKey = false;
  private owed = [];
  private requests = 0;
  private latest = new Map();

  constructor(
    readonly world,
    readonly names,
  ) {
    world.aws.observers.push((old, item) => {
      this.noteOwedByTask(old, item);
      // A save that changes no record points to the same journal, also after its tables have gone on to other lanes.
      if (item.journal && isDeepStrictEqual(item.journal, old?.journal)) return;
      for (const record of this.recordsIn(item)) this.noteRecord(record);
    });
  }

  async create(definition) {
    const notify = { channels: [{ type: 'email', custom: ['oncall@example.com'] }] };
    await this.ok('PUT', '', { tables: this.names.map((source) => ({ source })), notify, ...definition });
    this.incarnation = this.world.aws.itemsOf('tasks')[0].incarnation;
    this.nameOf = new Map(this.planned.map(({ id, source }) => [id, source]));
    this.owed = [];
  }

  call(method, path, body = {}, headers = {}, step?) {
    return this.world.request(method, BASE + path, body, headers, step);
  }

  async ok(method, path, body) {
    const { status, json } = await this.world.withoutFaults(() => this.call(method, path, body));
    assert.ok(status >= 200 && status < 300, `${method} ${path}: ${status} ${json?.detail}`);
    return json;
  }

  async list(path) {
    const items = [];
    for (let cursor = ''; cursor !== null; ) {
      const page = await this.ok('GET', `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}`);
      items.push(...page.items);
      cursor = page.cursor;
    }
    return items;
  }

  /** As a producer would: the same request again until it is accepted. */
  async post(changes, step?) {
    const headers = { 'idempotency-key': String(++this.requests) };
    const since = this.world.now;
    while ((await this.call('POST', '/events', changes, headers, step)).status !== 202);
    this.hasOutlastedKey ||= this.world.now - since > KEY_HONOURED_MS;
  }

  /** The name of the table whose record this is, if it is one of this task's. */
  tableOf(item) {
    return item.pk === `tables#${this.incarnation}` ? this.nameOf.get(item.sk) : undefined;
  }

  /** A table's item holds its record, and a lane's the records of all its tables. */
  recordsIn(item) {
    return (item.journal ? this.unstow(item.journal) : [item]).filter(({ pk }) => pk === `tables#${this.incarnation}`);
  }

  get records() {
    const lanes = this.world.aws.itemsOf(`state#${this.incarnation}`);
    const journals = new Map(lanes.map((item) => [item.sk, this.recordsIn(item)]));
    return this.world.aws
      .itemsOf(`tables#${this.incarnation}`)
      .map((item) => journals.get(item.lane)?.find(({ sk }) => sk === item.sk) ?? item);
  }

  unstow({ text, blob }) {
    return JSON.parse(text ?? this.world.aws.objects.get(blob)).document;
  }

  get planned() {
    return this.unstow(this.world.aws.itemsOf('tasks')[0].storedPlan).tables;
  }

  private noteOwedByTask(old, item) {
    const owe = (kind) => this.owed.push({ kind, at: this.world.now });
    if (item.pk === 'tasks' && item.status !== old?.status) {
      if (item.status === 'aborted') owe('task-aborted');
      if (item.status === 'retrying' && item.attempt === 1) owe('task-retrying');
    }
  }

  private noteRecord(item) {
    const owe = (kind, table) => this.owed.push({ kind, table, at: this.world.now });
    const old = this.latest.get(item.sk);
    this.latest.set(item.sk, item);
    this.hasToldOfLateWrite ||= item.drift === LATE_WRITE;
    const table = this.tableOf(item);
    if (!table) return;
    if (item.mode === 'aborted' && old?.mode !== 'aborted') owe('table-aborted', table);
    if (item.attempt === 1 && old?.attempt !== 1) owe('table-retrying', table);
    const { read, written, dirty, superseded, ignored, held } = item.counters;
    if (read !== written + dirty + superseded + ignored || Math.min(held, dirty, item.thresholdCount) < 0) {
      this.world.bugs.push(
        `The counters of ${table} are wrong: ${JSON.stringify([item.counters, item.thresholdCount])}`,
      );
    }
  }

  /** What an operator or the machines around Rowkeeper might do at any moment. */
  disturbances() {
    const { world } = this;
    const table = () => world.random.pick(this.names);
    return [
      () => this.call('POST', '/pause'),
      () => this.call('POST', '/start', { confirm: true }),
      () => this.call('POST', '/start', { confirm: true }),
      () => this.call('POST', `/tables/${table()}/${world.random.pick(['pause', 'start', 'start'])}`),
      () => {
        const database = world.random.pick([...world.databases.values()]);
        database.isUp = world.random.chance(0.6);
      },
      () => {
        world.now += world.random.pick([6000, 30_000, 130_000, 190_000]);
        world.sweep();
      },
    ];
  }

  /** Whether the contract lets the table wait while the other stands still. */
  mayWaitFor(_table, _other) {
    return false;
  }

  /** Left alone, a table must be done, or wait for an operator, or for a table that it depends on and that does. */
  async assertNothingIsStuck() {
    await this.world.rest();
    const tables = await this.list('/tables');
    const explained = new Set(
      tables.filter(({ status }) => ['paused', 'aborted', 'pending'].includes(status)).map(({ source }) => source),
    );
    const behind = tables.filter(({ status, counters }) => status !== 'incremental' || counters.held > 0);
    for (const other of explained)
      for (const { source, waitingFor } of behind)
        if (waitingFor.includes(other) && this.mayWaitFor(source, other)) explained.add(source);
    assert.deepEqual(
      behind
        .filter(({ source }) => !explained.has(source))
        .map(({ source, status, waitingFor }) => `${source} is stuck as ${status}, waiting for [${waitingFor}]`),
      [],
    );
  }

  async drain() {
    for (let round = 0; round < 100; round++) {
      await this.ok('POST', '/start', { confirm: true });
      for (const { source } of this.planned) await this.ok('POST', `/tables/${source}/start`);
      for (const { source, error } of await this.list('/tables'))
        if (/keeps dying.*needs another/.test(error))
          await this.ok('POST', '/resync', { confirm: true, tables: [source] });
      await this.world.rest();
      if ((await this.list('/tables')).every(({ status, counters }) => status === 'incremental' && counters.held === 0))
        return;
    }
    const show = ({ source, status, waitingFor, error }) => `${source} is ${status} [${waitingFor}] ${error ?? ''}`;
    assert.fail(`The tables do not go on: ${(await this.list('/tables')).map(show).join('; ')}`);
  }

  async assertBooksAndAlerts() {
    assert.deepEqual(this.world.bugs, []);
    for (const record of this.records.filter((one) => this.tableOf(one))) {
      const items = this.world.aws.itemsOf(`dirty#${this.incarnation}#${record.sk}#${record.generation}`);
      assert.equal(record.counters.dirty, items.length, 'the dirty counter');
      assert.equal(sum(record.causes.map(({ count }) => count)), items.length, 'the summary');
      assert.equal(
        record.thresholdCount,
        items.filter(({ row }) => JSON.parse(row).epoch === record.epoch).length,
        'the threshold count',
      );
    }
    const alerts = await this.list('/alerts');
    for (const { kind, table, at } of this.owed) {
      const isTold = (alert) =>
        alert.kind === kind && Date.parse(alert.at) >= at && (!table || alert.tables.includes(table));
      assert.ok(alerts.some(isTold), `No ${kind} alert for ${table} at ${new Date(at).toISOString()}`);
    }
    assert.deepEqual(
      alerts.filter(({ deliveries: [{ status, error }] }) => status !== 'sent' && !error?.includes('no longer true')),
      [],
    );
    const taskAlertTimes = alerts.filter(({ kind }) => isThrottled(kind)).map(({ at }) => Date.parse(at));
    assert.ok(
      taskAlertTimes.every((at, place) => place === 0 || taskAlertTimes[place - 1] - at >= 10_000),
      'the throttle',
    );
  }
}
