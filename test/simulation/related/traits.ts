// What is special about one seed's databases, feed and operator.

/** A seed has only some of the troubles, so that one does not hide another. */
const ODDS = {
  hasBadRows: 0.5,
  hasCycles: 0.5,
  isSlotUnique: 0.5,
  movesKeys: 0.5,
  reusesKeys: 0.5,
  /** There is a first copy, and resyncs. */
  syncs: 0.5,
  stopsTables: 0.5,
  /** Keys of several columns, and keys that hold their parent's. */
  hasCompositeKeys: 0.4,
  hasKeylessChild: 0.25,
  hasFilters: 0.2,
  truncates: 0.15,
  /** Some transactions are a long row of inserts. */
  loads: 0.15,
  /** PostgreSQL leaves a large value out of an update that does not change it. */
  hasLargeValues: 0.3,
  /** MySQL's application sometimes sets `foreign_key_checks = 0`. */
  skipsChecks: 0.3,
};

/** `given` decides some, and the rest are drawn to fit. */
export function randomTraits(random, given = {}) {
  const traits = {
    engine: random.pick(['postgres', 'mysql']),
    feed: random.pick(['log', 'log', 'inbox', 'http']),
    format: random.pick(['native', 'debezium']),
    /** Which of the source's foreign keys the target has. `stricter` has one that the source lacks. */
    targetKeys: random.pick(['all', 'all', 'all', 'changing', 'changing', 'none', 'none', 'stricter']),
    hasSource: true,
    /** Its producer sends each change within the settling time, so no row is read from the source ahead of its change. */
    isPrompt: false,
    ...Object.fromEntries(Object.entries(ODDS).map(([name, odds]) => [name, random.chance(odds)])),
    ...given,
  };
  const { engine, feed, syncs, hasCycles } = traits;
  const isLogged = feed === 'log';
  return {
    targetEngine: random.chance(0.7) ? engine : random.pick(['postgres', 'mysql']),
    ...traits,
    format: isLogged ? 'native' : traits.format,
    listsCascades: engine === 'postgres',
    // A producer's requests are no transactions, so each of its statements must be right by itself.
    defers: isLogged && engine === 'postgres',
    hasLargeValues: traits.hasLargeValues && engine === 'postgres',
    // No producer tells that the checks were off.
    skipsChecks: traits.skipsChecks && engine === 'mysql' && isLogged,
    // Nothing aligns a keyless table's copy with pushed changes.
    hasKeylessChild: traits.hasKeylessChild && (isLogged || !syncs),
    // The tables of a cycle can only be emptied in one transaction.
    truncates: traits.truncates && (!hasCycles || (isLogged && engine === 'postgres')),
  };
}
