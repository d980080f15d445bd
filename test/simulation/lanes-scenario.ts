// A deploy adds and drops foreign keys faster than lanes are handed over. Batches come late to a retired lane, which is
// slow to look at them, while newer ones go straight to the newest.
import { ServiceFailure } from '../../lib/model/failures.ts';
import { refreshRelations } from '../../lib/store/relations.ts';
import { RelatedScenario } from './related-scenario.ts';

const MOST_CHANGES = 10;
const STEPS_A_ROUND = 150;

export class LanesScenario extends RelatedScenario {
  private changesLeft = MOST_CHANGES;
  private wasOutrun = false;
  private retired = new Set();

  constructor(world) {
    const { random } = world;
    // A MySQL source's cascading keys keep their tables in one lane.
    const engine = random.pick(['postgres', 'postgres', 'postgres', 'mysql']);
    const feed = random.pick(['log', 'inbox', 'http']);
    super(world, { engine, feed, targetKeys: 'changing', hasFilters: false, syncs: random.chance(0.2) });
  }

  private async changeLanes() {
    const { world, target, fitKeys, incarnation } = this;
    this.changesLeft--;
    const fits = (key) => target.orphansOf(key).length === 0 && world.random.chance(0.8);
    target.foreignKeys = target.foreignKeys.length > 0 ? [] : fitKeys.filter(fits);
    await world.interpose((services) =>
      refreshRelations(services, { id: 'sim', incarnation }).catch((error) => {
        if (!(error instanceof ServiceFailure)) throw error;
      }),
    );
  }

  /** The lanes change after a sender has chosen one, and its batch is slow to get there. */
  private async outrunSenders() {
    const { world, target } = this;
    const sends = world.batchSends.filter(({ delay }) => delay === undefined);
    const outrun = sends.filter(() => world.random.chance(this.wasOutrun ? 0.7 : 0.2));
    // ALTER TABLE needs the tables to itself.
    const changes = outrun.length > 0 && this.changesLeft > 0 && target.open.size === 0;
    for (const call of sends) call.delay = changes && outrun.includes(call) ? world.random.pick([5, 100, 300]) : 0;
    if (sends.length > 0) this.wasOutrun = changes;
    if (changes) await this.changeLanes();
  }

  /** Some wait for longer than their sender does. */
  private delayLateBatches() {
    const { aws, random, now } = this.world;
    for (const message of aws.queues.writes.filter(({ isSeen }) => !isSeen)) {
      message.isSeen = true;
      const { type } = JSON.parse(message.body).command;
      if (type === 'hand-over') this.retired.add(message.group);
      if (type === 'batch' && this.retired.has(message.group))
        message.visibleAt = now + random.pick([0, 2000, 10_000, 30_000]);
    }
  }

  private async step() {
    await this.outrunSenders();
    this.delayLateBatches();
    if (!(await this.world.step(true))) this.world.now += 20;
  }

  post(changes) {
    return super.post(changes, () => this.step());
  }

  async play(rounds) {
    await this.begin();
    for (let round = 0; round < rounds; round++) {
      this.commit();
      await this.feed.deliver();
      for (let left = this.world.random.below(STEPS_A_ROUND); left > 0; left--) await this.step();
    }
  }
}
