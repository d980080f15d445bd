// Leaves the planner one way to find rows. Statistics that call a table empty would otherwise have it read the whole
// table for each row that is sought, and a target's tables are empty until the moment that they are filled.
import type { PoolClient } from 'pg';
import { leadsStraightTo } from '../../sql/indexes.ts';
import type { PostgresTable } from '../catalog.ts';

/** For a whole transaction, so that it also holds for the plans that PostgreSQL keeps for its checks of foreign keys. */
export const BY_INDEX = 'enable_seqscan = off';

/** Statements that begin and end a stretch with other settings. A rollback to a savepoint before it ends it too. */
export interface Plan {
  enter: string;
  leave: string;
}

const switching = (off: string[]): Plan => ({
  enter: off.map((name) => `set local enable_${name} = off`).join(';'),
  leave: off.map((name) => `set local enable_${name} to default`).join(';'),
});

export const ANY_PLAN = switching([]);

/**
 * Unlike an index scan, a bitmap scan cannot read a whole index for its order. So a join must search for each value.
 * Which index it searches is still the planner's choice: no setting names one.
 */
const PROBING = switching(['indexscan', 'indexonlyscan']);

/** A join that may not loop reads each side once. */
const HASHING = switching(['nestloop']);

/** One search of an index for all the values, which visits each page once, and then a join that may not loop. */
export const SWEEPING = switching(['indexscan', 'indexonlyscan', 'nestloop']);

const WHOLE_TABLES: Plan = {
  enter: `${HASHING.enter};set local enable_seqscan = on`,
  leave: `${HASHING.leave};set local ${BY_INDEX}`,
};

export interface Access {
  /** An index leads to the rows of each value. Without one, all values are looked for in one pass. */
  isIndexed: boolean;
  /** For a join of the values with the table. */
  plan: Plan;
  /** A column whose index spares that pass the rows which have none of the values. */
  narrowedBy?: string;
}

export function accessBy({ indexes }: PostgresTable, sought: string[]): Access {
  // Nothing is known of what stands behind a view.
  if (indexes.length === 0) return { isIndexed: false, plan: ANY_PLAN };
  if (indexes.every((own) => own.some((index) => leadsStraightTo(index, sought))))
    return { isIndexed: true, plan: PROBING };
  const narrowedBy = sought.find((name) => indexes.every((own) => own.some(({ columns }) => columns[0] === name)));
  return { isIndexed: false, plan: HASHING, narrowedBy };
}

/** For work that is meant to read all of its tables, once. If it fails, so has the transaction. */
export async function readingWhole<T>(client: PoolClient, work: () => Promise<T>): Promise<T> {
  await client.query(WHOLE_TABLES.enter);
  const result = await work();
  await client.query(WHOLE_TABLES.leave);
  return result;
}
