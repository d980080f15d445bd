// Runs the real handlers one outside call at a time, in an order and with faults that the seed decides.
import { setImmediate as settleMicrotasks } from 'node:timers/promises';
import * as api from '../../functions/api.ts';
import * as copier from '../../functions/copier.ts';
import * as ingest from '../../functions/ingest.ts';
import * as notifier from '../../functions/notifier.ts';
import * as retrier from '../../functions/retrier.ts';
import * as writer from '../../functions/writer.ts';
import { ServiceFailure } from '../../lib/model/failures.ts';
import { QUEUES, SWEEP } from '../../lib/model/topology.ts';
import { MemoryAws } from './fakes/aws.ts';
import { MUST_WAIT, OUT_OF_MEMORY } from './fakes/outside.ts';
import { servicesIn } from './fakes/services.ts';

const MOST_STEPS = 30_000;
const INVITED_ODDS = 0.25;

/** `stall`: a handler stands still, and then goes on. A writer's or a copier's messages are handed to another meanwhile. */
export const NO_FAULTS = { kill: 0, throttle: 0, duplicate: 0, stall: 0 };

export class World {
  now = Date.UTC(2027, 0, 1);
  aws = new MemoryAws(() => this.now);
  /** By function name; a scenario adds those that it needs. */
  handlers = { api, copier, ingest, notifier, retrier, writer };
  faults = NO_FAULTS;
  /** Kills the writer at exactly this point: twice the number of its calls so far, plus one for "after". */
  killAt;
  writerCalls = 0;
  databases = new Map();
  bugs = [];
  running = new Set();

  private waiting = [];
  private delivered = [];
  private ids = 0;
  private steps = 0;

  constructor(readonly random) {}

  newId() {
    return (Math.imul(++this.ids, 0x9e3779b1) >>> 0).toString(36).padStart(8, '0').repeat(2);
  }

  /** `onEnd` gets the handler's answer, or nothing if it was killed. */
  private invoke(name, event, onEnd, { createHandler } = this.handlers[name]) {
    const cleanUps = [];
    const end = (answer) => {
      if (!this.running.delete(run)) return;
      for (const cleanUp of cleanUps) cleanUp();
      onEnd(answer);
    };
    const run = { name, end, stalledUntil: 0 };
    const outside = {
      call: (work, options) =>
        new Promise((resolve, reject) => void this.waiting.push({ run, work, ...options, resolve, reject })),
      atEnd: (cleanUp) => cleanUps.push(cleanUp),
    };
    this.running.add(run);
    createHandler(servicesIn(this, outside))(event, { getRemainingTimeInMillis: () => 900_000 }).then(end, (error) =>
      this.bugs.push(error.stack),
    );
    return run;
  }

  private carryOut(call) {
    const { run, work, service, partly, invites, mayBeSlow, resolve, reject } = call;
    const { random, faults } = this;
    this.waiting.splice(this.waiting.indexOf(call), 1);
    const point = run.name === 'writer' ? 2 * this.writerCalls++ : -2;
    const strikes = (fault) => faults[fault] > 0 && random.chance(fault === invites ? INVITED_ODDS : faults[fault]);
    // One fault to a run: a writer that has stalled lives to tell of its late writes.
    const isSpared = run.stalledUntil > 0;
    let isKilled = this.killAt === point || this.killAt === point + 1 || (strikes('kill') && !isSpared);
    const isThrottled = service && random.chance(faults.throttle) && !isSpared;
    const takesEffect =
      !(isKilled || isThrottled) || (this.killAt === undefined ? random.chance(0.5) : this.killAt > point);
    let answer = () => reject(new ServiceFailure(service, 'network', 'Throttled'));
    try {
      const result = takesEffect ? work() : partly?.();
      if (!isThrottled) answer = () => resolve(result);
    } catch (error) {
      if (error === MUST_WAIT && !isKilled) return void this.waiting.push(call);
      isKilled ||= error === OUT_OF_MEMORY;
      answer = () => reject(error);
    }
    if (mayBeSlow) this.now += random.pick([0, 0, 2000, 6000]);
    if (isKilled) return run.end();
    if (run.name !== 'api' && !run.stalledUntil && strikes('stall')) this.stall(run);
    answer();
  }

  private stall(run) {
    run.stalledUntil = this.steps + this.random.pick([1, 30, 100, 400]);
    for (const message of [...this.aws.queues.writes, ...this.aws.queues.copies])
      if (message.heldBy === run) Object.assign(message, { heldBy: undefined, visibleAt: this.now });
  }

  private deliverable() {
    return Object.entries(this.aws.queues).flatMap(([queue, messages]) => {
      const heads = new Map(messages.toReversed().map((message) => [message.group, message]));
      return [...heads.values()]
        .filter((head) => !head.heldBy && head.visibleAt <= this.now)
        .map((head) => ({ queue, head }));
    });
  }

  private deliver({ queue, head }) {
    const messages = this.aws.queues[queue];
    const taken = messages.filter(({ group }) => group === head.group).slice(0, 1 + this.random.below(10));
    for (const message of taken)
      Object.assign(message, { receives: message.receives + 1, visibleAt: this.now + 20_000 });
    const Records = taken.map(({ id, body, receives, group }) => ({
      messageId: id,
      receiptHandle: id,
      body,
      attributes: { ApproximateReceiveCount: String(receives), SequenceNumber: id, MessageGroupId: group },
    }));
    const run = this.invoke(QUEUES[queue].consumer, { Records }, (answer) => {
      for (const message of taken.filter(({ heldBy }) => heldBy === run)) {
        message.heldBy = undefined;
        if (!answer || answer.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === message.id)) continue;
        messages.splice(messages.indexOf(message), 1);
        this.delivered.push({ queue, message });
      }
    });
    for (const message of taken) message.heldBy = run;
  }

  /** Delivers a message that was handled long ago once more. */
  private duplicate() {
    const { queue, message } = this.random.pick(this.delivered) ?? {};
    const messages = this.aws.queues[queue];
    if (!message || messages.some(({ group, heldBy }) => heldBy && group === message.group)) return;
    if (!messages.some(({ id }) => id === message.id)) messages.unshift({ ...message, visibleAt: 0 });
  }

  forgetDelivered(name) {
    this.delivered = this.delivered.filter(({ queue }) => queue !== name);
  }

  /** Answers false if nothing can happen until time passes. With `mayIdle`, a stalled handler is left as it is. */
  async step(mayIdle) {
    if (++this.steps > MOST_STEPS) throw new Error('The world does not come to rest');
    await settleMicrotasks();
    if (this.random.chance(this.faults.duplicate)) this.duplicate();
    this.waiting = this.waiting.filter(({ run }) => this.running.has(run));
    for (const call of this.waiting) call.delay &&= call.delay - 1;
    const awake = this.waiting.filter(({ run, delay }) => run.stalledUntil <= this.steps && !delay);
    const ready = awake.length === 0 || this.random.chance(0.2) ? this.deliverable() : [];
    if (ready.length > 0) this.deliver(this.random.pick(ready));
    else if (awake.length > 0) this.carryOut(this.random.pick(awake));
    else if (mayIdle || this.waiting.length === 0) return false;
    else this.carryOut(this.random.pick(this.waiting));
    this.now += this.random.chance(0.01) ? 2000 : 5;
    return true;
  }

  async run(steps) {
    for (let left = steps; left > 0 && (await this.step(Number.isFinite(steps))); left--);
  }

  sweep() {
    this.aws.enqueue('retries', JSON.stringify(SWEEP.message));
  }

  /** Does all that falls due in that time. */
  async runFor(milliseconds) {
    const end = this.now + milliseconds;
    while (this.now < end) {
      await this.run(Number.POSITIVE_INFINITY);
      const times = Object.values(this.aws.queues).flatMap((messages) => messages.map(({ visibleAt }) => visibleAt));
      if (times.length === 0 && !Number.isFinite(end)) return;
      this.now = Math.max(this.now, Math.min(end, ...times.filter((at) => at > this.now)));
    }
  }

  /** Lets time pass until no message or timer is left. */
  rest() {
    this.sweep();
    return this.runFor(Number.POSITIVE_INFINITY);
  }

  /**
   * Nothing else moves meanwhile, so the model knows what the request saw, unless `step` takes the world's steps.
   * Status 0 means that it was killed.
   */
  async request(httpMethod, address, body, headers = {}, step?) {
    const [path, query] = address.split('?');
    const event = {
      httpMethod,
      path,
      headers: { authorization: 'Bearer token', ...headers },
      queryStringParameters: Object.fromEntries(new URLSearchParams(query)),
      body: JSON.stringify(body),
    };
    const outcome = {};
    const run = this.invoke('api', event, (answer) => Object.assign(outcome, answer));
    while (step && this.running.has(run)) await step();
    await this.finish(run);
    return { status: outcome.statusCode ?? 0, json: JSON.parse(outcome.body ?? '{}') };
  }

  /** Does `work(services)` between two steps of everything else. */
  interpose(work) {
    return this.finish(this.invoke('api', {}, () => {}, { createHandler: (services) => () => work(services) }));
  }

  private async finish(run) {
    for (await settleMicrotasks(); this.running.has(run); await settleMicrotasks()) {
      const call = this.waiting.find((one) => one.run === run);
      if (call) this.carryOut(call);
    }
  }

  /** The calls that are about to send a batch to the lane chosen for it. One waits for as many steps as its `delay` says. */
  get batchSends() {
    return this.waiting.filter(({ run, isBatch }) => isBatch && this.running.has(run));
  }

  async withoutFaults(work) {
    const { faults } = this;
    this.faults = NO_FAULTS;
    const result = await work();
    this.faults = faults;
    return result;
  }
}
