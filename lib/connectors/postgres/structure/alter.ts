// Makes alterations in a transaction.

import type { Alteration } from '../../../model/structure/alterations.ts';
import type { Refusal } from '../../../ports/structure.ts';
import type { DriverError } from '../../sql/faults.ts';
import { addPartitionFromDefault } from './default-partition.ts';
import { isMade, type Session } from './present.ts';
import { remainingStatements } from './remaining.ts';
import { refusalOf, run, runAll, waitBriefly } from './session.ts';
import { isLegacy } from './spell/clauses.ts';
import { sequelsOf, spell } from './spell/statements.ts';

const CHECK_VIOLATION = '23514';
const ATTEMPTS = 3;

/** What a statement meets when another session has just made or renamed the same thing. */
function isRace({ code = '', message, schema }: DriverError & { schema?: string }): boolean {
  if (code === '23505') return schema === 'pg_catalog';
  return /^(42(P0[167]|70[134]|710)|55000)$/.test(code) || message.includes('tuple concurrently');
}

/** Answers whether there was anything to do. */
async function makeOne(session: Session, alteration: Alteration): Promise<boolean> {
  const { client } = session;
  const statements = await remainingStatements(session, alteration);
  if (statements.length === 0) return false;
  if (alteration.kind === 'add-partition') {
    await client.query('savepoint partition');
    await runAll(client, statements).catch(async (error: DriverError) => {
      if (error.code !== CHECK_VIOLATION) throw error;
      await client.query('rollback to partition');
      await addPartitionFromDefault(session, alteration, statements);
    });
    await client.query('release partition');
  } else await runAll(client, statements);
  return true;
}

/** Within a transaction. A new table's foreign keys come last, since their parents may be further down the list. */
export async function make(session: Session, alterations: Alteration[]): Promise<void> {
  const keys: Alteration[] = [];
  for (const alteration of alterations) {
    if (!(await makeOne(session, alteration))) continue;
    for (const sequel of sequelsOf(alteration)) {
      if (sequel.kind === 'add-foreign-key') keys.push(sequel);
      else await makeOne(session, sequel);
    }
  }
  for (const key of keys) await makeOne(session, key);
}

/** Begins again after a race, and then finds the thing made. A refusal that names no statement is put down to `about`. */
export async function inTransaction<T>(
  session: Session,
  about: Alteration,
  work: () => Promise<T>,
): Promise<T | Refusal> {
  const { client, dialect } = session;
  for (let attempt = 1; ; attempt++) {
    try {
      await client.query(`begin; set local standard_conforming_strings = on; ${waitBriefly(isLegacy(dialect))}`);
      const result = await work();
      await client.query('commit');
      return result;
    } catch (error) {
      const refusal = refusalOf(error, spell(about, dialect)[0] ?? '');
      await client.query('rollback');
      if (attempt === ATTEMPTS || !isRace(error as DriverError)) return refusal;
    }
  }
}

const makeTogether = (session: Session, alterations: Alteration[]) =>
  inTransaction(session, alterations[0] as Alteration, () => make(session, alterations).then(() => undefined));

/** PostgreSQL 9.2 adds none within a transaction. */
async function addLegacyLabel(session: Session, alteration: Alteration): Promise<Refusal | undefined> {
  const [sql = ''] = spell(alteration, session.dialect);
  const refusal = await run(session.client, sql).then(
    () => undefined,
    (error) => refusalOf(error, sql),
  );
  return refusal && (await isMade(session, alteration)) ? undefined : refusal;
}

const isForLabels = (one: Alteration) =>
  ['create-schema', 'add-label', 'rename-label'].includes(one.kind) ||
  (one.kind === 'create-type' && one.type.kind === 'enum');

/** A new label cannot be used in its own transaction, so labels are committed first. */
export async function alter(session: Session, alterations: Alteration[]): Promise<{ kind: 'done' } | Refusal> {
  const first = alterations.some(({ kind }) => kind === 'add-label') ? alterations.filter(isForLabels) : [];
  for (const one of first) {
    const isApart = one.kind === 'add-label' && isLegacy(session.dialect);
    const refusal = await (isApart ? addLegacyLabel(session, one) : makeTogether(session, [one]));
    if (refusal) return refusal;
  }
  const rest = first.length > 0 ? alterations.filter((one) => !isForLabels(one)) : alterations;
  return (rest.length > 0 && (await makeTogether(session, rest))) || { kind: 'done' };
}
