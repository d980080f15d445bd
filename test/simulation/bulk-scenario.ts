// From PostgreSQL to PostgreSQL, pages and the log's rows go to the target as COPY's text, unread.
import { RelatedScenario } from './related-scenario.ts';

export class BulkScenario extends RelatedScenario {
  constructor(world) {
    const settled = { engine: 'postgres', targetEngine: 'postgres', feed: 'log', hasFilters: false };
    super(world, { ...settled, isUnrelated: world.random.chance(0.4) });
  }
}
