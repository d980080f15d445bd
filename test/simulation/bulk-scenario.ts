// From PostgreSQL to PostgreSQL, pages and long rows of inserts go to an unrelated table as COPY's text, unread.
import { RelatedScenario } from './related-scenario.ts';

export class BulkScenario extends RelatedScenario {
  constructor(world) {
    const settled = { engine: 'postgres', targetEngine: 'postgres', feed: 'log', hasFilters: false };
    super(world, { ...settled, isUnrelated: true, loads: true });
  }

  /** A batch takes that path only if all of it is inserts into one table. */
  commit() {
    if (this.world.random.chance(0.7)) this.application.load(this.names[0]);
    else super.commit();
  }
}
