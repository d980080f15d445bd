// Pushed changes without a database source. The target's keys stay on and act, so a key change that was taken for a
// delete would cost the children. Debezium sends one as a delete and a create, at times in two requests.
import { RelatedScenario } from './related-scenario.ts';

export class InOrderScenario extends RelatedScenario {
  constructor(world) {
    const { random } = world;
    super(world, {
      hasSource: false,
      feed: random.pick(['http', 'inbox']),
      format: random.pick(['debezium', 'debezium', 'native']),
      targetKeys: 'all',
      movesKeys: random.chance(0.8),
      sendsLateHalves: random.chance(0.15),
      syncs: false,
      hasFilters: false,
      hasKeylessChild: false,
    });
  }

  mayDrift() {
    return this.feed.wasLate;
  }

  /** Children follow only when their parent's dirty change is written, and nothing marks them meanwhile. */
  greenAmong(tables) {
    return tables.every(({ health }) => health !== 'attention') ? tables : [];
  }
}
