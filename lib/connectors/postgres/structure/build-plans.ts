// How an alteration of a large table is made while writes go on. A plan is drawn from the catalog alone, so that any
// process can tell how far an earlier one got.

import { digest } from '../../../general/text.ts';
import type { Alteration } from '../../../model/structure/alterations.ts';
import type { CheckStructure, ForeignKeyStructure, ObjectName } from '../../../model/structure/structure.ts';
import { quote, select } from '../pool.ts';
import {
  checkLike,
  constraintsOf,
  freeName,
  indexesLike,
  keyLike,
  keyShapeOf,
  remainderOf,
  type Session,
  shapeOf,
} from './present.ts';
import { BUILDING } from './read/constraints.ts';
import { remainingStatements, validate } from './remaining.ts';
import { waitBriefly } from './session.ts';
import {
  alterTable,
  checkClause,
  commentOn,
  createIndex,
  deferralClause,
  foreignKeyClause,
  isConstraint,
  isLegacy,
  named,
  otherName,
  uniqueness,
  words,
} from './spell/clauses.ts';
import { dropConstraint, spell } from './spell/statements.ts';

export interface Plan {
  /** What is left to run, with its own transactions. */
  steps: string[];
  /** An earlier run stopped in a long step, and left something unfinished. */
  hasFailed: boolean;
  /** Removes what the runs so far have made. */
  undo: string[];
}

export type Relation = ObjectName & { oid: string };

export interface Site extends Session {
  table: Relation;
  /** The partitions that hold its rows. None unless it is partitioned. */
  leaves: Relation[];
}

/** For statements whose lock holds up others. The rest may wait as long as they must. */
export const briefly = ({ dialect }: Session, ...statements: string[]) =>
  statements.length > 0 ? ['BEGIN', waitBriefly(isLegacy(dialect)), ...statements, 'COMMIT'] : [];

/** In a pipeline, the last of its own transactions would take in the statements after it. */
const concurrently = (statement: string) => [statement, 'BEGIN', 'COMMIT'];

const NOTHING: Plan = { steps: [], hasFailed: false, undo: [] };

const joined = (plans: Plan[], last: string[]): Plan => ({
  steps: [...plans.flatMap(({ steps }) => steps), ...last],
  hasFailed: plans.some(({ hasFailed }) => hasFailed),
  undo: plans.flatMap(({ undo }) => undo),
});

const allConstraints = (site: Site) =>
  constraintsOf(
    site,
    [site.table, ...site.leaves].map(({ oid }) => oid),
  );

/** A partitioned table's index cannot be made concurrently, but it adopts those of its partitions that are like it. */
async function indexPlan(site: Site, alteration: Extract<Alteration, { index: unknown }>): Promise<Plan> {
  const { index } = alteration;
  const of = await allConstraints(site);

  async function planFor(table: Relation, wish: string): Promise<Plan> {
    const isPartition = table !== site.table;
    const alike = await indexesLike(site, table, index, of(table.oid, { ownOnly: true }).indexes);
    const made = alike.find(({ isUnfinished }) => !isUnfinished);
    const name = (made ?? alike[0])?.name ?? (await freeName(site, table, wish, shapeOf(index), true));
    const constrain = words(
      `ADD CONSTRAINT ${quote(name)}`,
      uniqueness(index),
      `USING INDEX ${quote(name)}`,
      deferralClause(index.deferral),
    );
    const last = isConstraint(index) && !made?.isConstraint ? briefly(site, alterTable(table, constrain)) : [];
    const drops = alike
      .filter((one) => one.isUnfinished || (isPartition && one.name === wish))
      .flatMap((one) =>
        one.isConstraint
          ? briefly(site, dropConstraint(table, one.name))
          : concurrently(`DROP INDEX CONCURRENTLY IF EXISTS ${named({ ...table, name: one.name })}`),
      );
    if (made) return { steps: last, hasFailed: false, undo: drops };
    return {
      steps: [...concurrently(createIndex(table, { ...index, name }, { concurrently: true })), ...last],
      hasFailed: alike.length > 0,
      undo: drops,
    };
  }

  if (site.leaves.length === 0) return planFor(site.table, index.name);
  const last = await remainingStatements(site, alteration);
  if (last.length === 0) return NOTHING;
  const plans: Plan[] = [];
  for (const leaf of site.leaves) plans.push(await planFor(leaf, otherName(leaf.name, `${leaf.name} ${index.name}`)));
  return joined(plans, briefly(site, ...last));
}

/** Tells a constraint that a build has left unproven from one that the target's owner has. */
const UNDER_WAY = 'Rowkeeper is validating this constraint.';

const COMMENT = "select obj_description(oid, 'pg_constraint') from pg_constraint where conrelid = $1 and conname = $2";

/** Adds it as NOT VALID, which reads no rows, and then validates it, which holds up no writes. */
async function provingPlan(
  site: Site,
  table: Relation,
  alike: CheckStructure | ForeignKeyStructure | undefined,
  fresh: () => Promise<{ name: string; clause: string }>,
): Promise<Plan> {
  if (alike && !alike.isUnproven) return NOTHING;
  if (alike) {
    const hasFailed = (await select(site.client, COMMENT, [table.oid, alike.name]))[0]?.[0] === UNDER_WAY;
    const undo = hasFailed ? briefly(site, dropConstraint(table, alike.name)) : [];
    return { steps: ['BEGIN', validate(table, alike.name), 'COMMIT'], hasFailed, undo };
  }
  const { name, clause } = await fresh();
  const note = (text?: string) => commentOn(`CONSTRAINT ${quote(name)} ON ${named(table)}`, text);
  const adding = briefly(site, alterTable(table, `ADD ${clause}`), note(UNDER_WAY));
  return { ...NOTHING, steps: [...adding, 'BEGIN', validate(table, name), note(), 'COMMIT'] };
}

async function checkPlan(site: Site, check: CheckStructure): Promise<Plan> {
  const { table } = site;
  const alike = await checkLike(site, table, check, (await allConstraints(site))(table.oid).checks);
  return provingPlan(site, table, alike, async () => {
    const name = await freeName(site, table, check.name, check.condition.sql, false);
    return { name, clause: checkClause({ ...check, name, isUnproven: true }) };
  });
}

/** Before version 18 a partitioned table's key cannot be NOT VALID. It adopts its partitions' keys, as an index does. */
async function foreignKeyPlan(site: Site, alteration: Extract<Alteration, { key: unknown }>): Promise<Plan> {
  const { key } = alteration;
  const of = await allConstraints(site);

  async function planFor(table: Relation, wish: string): Promise<Plan> {
    const alike = keyLike(key, of(table.oid, { ownOnly: true }).foreignKeys);
    const plan = await provingPlan(site, table, alike, async () => {
      const name = await freeName(site, table, wish, keyShapeOf(key), false);
      return { name, clause: foreignKeyClause({ ...key, name, isUnproven: true }) };
    });
    return table !== site.table && alike?.name === wish
      ? { ...plan, undo: briefly(site, dropConstraint(table, wish)) }
      : plan;
  }

  if (site.leaves.length === 0 || keyLike(key, of(site.table.oid).foreignKeys)) return planFor(site.table, key.name);
  const plans: Plan[] = [];
  for (const leaf of site.leaves) plans.push(await planFor(leaf, otherName(key.name, 'partition')));
  return joined(plans, briefly(site, ...(await remainingStatements(site, alteration))));
}

const IS_PROVEN = 'select convalidated from pg_constraint where conrelid = $1 and conname = $2';

/**
 * One transaction, which would leave no trace if it failed, and so be run again without end. A check is therefore added
 * before it, and dropped within it. With a `proof`, that check is validated first, and spares NOT NULL its scan.
 */
async function markedPlan(site: Site, alteration: Alteration, purpose: string, proof?: string): Promise<Plan> {
  const { table } = site;
  const name = BUILDING + digest(purpose).slice(0, 16);
  const [[isProven] = []] = await select(site.client, IS_PROVEN, [table.oid, name]);
  const unmark = dropConstraint(table, name);
  const undo = isProven ? briefly(site, unmark) : [];
  const statements = await remainingStatements(site, alteration);
  if (statements.length === 0) return { ...NOTHING, steps: undo };
  const mark = alterTable(table, `ADD ${checkClause({ name, condition: { sql: proof ?? 'true' }, isUnproven: true })}`);
  const proving = proof ? ['BEGIN', validate(table, name), 'COMMIT'] : [];
  const steps = [...(isProven ? [] : [...briefly(site, mark), ...proving]), ...briefly(site, ...statements, unmark)];
  return { steps, hasFailed: isProven === 'f', undo };
}

/** Undefined if the alteration reads no rows. */
export async function planOf(site: Site, alteration: Alteration): Promise<Plan | undefined> {
  const whole = () => markedPlan(site, alteration, spell(alteration, site.dialect).join());
  switch (alteration.kind) {
    case 'add-index':
      // An exclusion constraint cannot adopt an index, and a deferrable one's would be strict until it was adopted.
      return alteration.index.kind === 'exclusion' || alteration.index.deferral ? whole() : indexPlan(site, alteration);
    case 'add-check':
      return alteration.check.isUnproven ? undefined : checkPlan(site, alteration.check);
    case 'add-foreign-key':
      return alteration.key.isUnproven ? undefined : foreignKeyPlan(site, alteration);
    case 'add-column':
      return whole();
    case 'alter-column': {
      const { actual, wanted, aspects } = await remainderOf(site, alteration);
      if (aspects.some((aspect) => ['type', 'generated', 'identity'].includes(aspect))) return whole();
      if (!alteration.aspects.includes('nullable') || wanted.nullable) return undefined;
      // For a composite value, IS NOT NULL would ask about each of its fields.
      const test = actual.type.kind === 'other' ? 'IS DISTINCT FROM NULL' : 'IS NOT NULL';
      return markedPlan(site, alteration, actual.name, `${quote(actual.name)} ${test}`);
    }
    default:
      return undefined;
  }
}
