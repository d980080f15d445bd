// Several families of related tables share a lane with idle ones, and someone locks a table at the target now and then.
import { RelatedScenario } from './related-scenario.ts';

const FAMILIES = [['t0', 't1', 't2'], ['u0', 'u1'], ['v0']];
/** With these alone, there are families enough to share a lane. */
const IDLE_TABLES = 11;

export class SharedScenario extends RelatedScenario {
  constructor(world) {
    const { random } = world;
    const given = {
      // A MySQL source's cascading keys keep a family out of shared lanes.
      ...(random.chance(0.8) ? { engine: 'postgres' } : { engine: 'mysql', actions: ['refuse'] }),
      ...(random.chance(0.7) && { feed: 'log', targetKeys: 'all', hasFilters: false, hasKeylessChild: false }),
      // Only then is each commit held against the source's.
      ...(random.chance(0.4) && { syncs: false, hasBadRows: false, stopsTables: false }),
    };
    const idle = Array.from({ length: IDLE_TABLES }, (_, at) => `idle${at}`);
    super(world, given, { families: FAMILIES, idle });
  }

  actions() {
    const { world, target, names } = this;
    const lockOrRelease = () => {
      target.lockedTable = target.lockedTable ? undefined : world.random.pick(names);
    };
    return [...super.actions(), lockOrRelease, lockOrRelease, lockOrRelease];
  }

  async play(rounds) {
    await super.play(rounds);
    this.target.lockedTable = undefined;
  }
}
