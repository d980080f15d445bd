// The statements that an alteration still takes, given what the target has.

import { isDeepStrictEqual } from 'node:util';
import type { Alteration } from '../../../model/structure/alterations.ts';
import type { IndexStructure, ObjectName } from '../../../model/structure/structure.ts';
import { quote } from '../pool.ts';
import {
  checkLike,
  freeName,
  indexesLike,
  isIdentitysSequence,
  isMade,
  keyLike,
  keyShapeOf,
  ownConstraints,
  remainderOf,
  type Session,
  shapeOf,
} from './present.ts';
import { alterTable, named, otherName } from './spell/clauses.ts';
import type { ColumnAlteration } from './spell/columns.ts';
import { changesFamily, convertedExpression } from './spell/conversions.ts';
import { spell } from './spell/statements.ts';

export const validate = (table: ObjectName, name: string) => alterTable(table, `VALIDATE CONSTRAINT ${quote(name)}`);

/** PostgreSQL reads a column's checks and indexes again with its new type, and would find no operator for `flag = true`. */
async function aroundExpressions(session: Session, alteration: ColumnAlteration): Promise<Alteration[]> {
  const { table, actual, wanted, aspects } = alteration;
  if (!aspects.includes('type') || !changesFamily(actual, wanted)) return [alteration];
  const convert = (sql: string) => convertedExpression(sql, actual, wanted);
  const { checks, indexes } = await ownConstraints(session, table);
  const [before, after]: [Alteration[], Alteration[]] = [[], []];
  for (const check of checks) {
    const sql = convert(check.condition.sql);
    if (sql === check.condition.sql) continue;
    before.push({ kind: 'drop-check', table, check });
    after.push({ kind: 'add-check', table, check: { ...check, condition: { sql } } });
  }
  for (const index of indexes) {
    const parts = index.parts.map((part) =>
      part.expression ? { ...part, expression: convert(part.expression) } : part,
    );
    const converted: IndexStructure = { ...index, parts, ...(index.where && { where: convert(index.where) }) };
    if (isDeepStrictEqual(converted, index)) continue;
    before.push({ kind: 'drop-index', table, index });
    after.push({ kind: 'add-index', table, index: converted });
  }
  return [...before, alteration, ...after];
}

/** None if it has been made. An index or a constraint has been if one of any name does the same. */
export async function remainingStatements(session: Session, alteration: Alteration): Promise<string[]> {
  const spelt = (...all: Alteration[]) => all.flatMap((one) => spell(one, session.dialect));
  if (await isMade(session, alteration)) return [];
  switch (alteration.kind) {
    case 'create-table': {
      const { table } = alteration;
      if (!table.primaryKeyIndex) break;
      const name = await freeName(session, table, table.primaryKeyIndex.name, 'key', true);
      return spelt({ ...alteration, table: { ...table, primaryKeyIndex: { ...table.primaryKeyIndex, name } } });
    }
    case 'create-sequence': {
      // An identity that is about to become a serial has the name that the serial's sequence wants.
      const { sequence } = alteration;
      if (!(await isIdentitysSequence(session, sequence))) break;
      return [
        `ALTER SEQUENCE ${named(sequence)} RENAME TO ${quote(otherName(sequence.name, 'identity'))}`,
        ...spelt(alteration),
      ];
    }
    case 'alter-column': {
      const remainder = await remainderOf(session, alteration);
      return remainder.aspects.length > 0 ? spelt(...(await aroundExpressions(session, remainder))) : [];
    }
    case 'add-index': {
      const { table, index } = alteration;
      const alike = await indexesLike(session, table, index, (await ownConstraints(session, table)).indexes);
      if (alike.some(({ isUnfinished }) => !isUnfinished)) return [];
      const name = alike[0]?.name ?? (await freeName(session, table, index.name, shapeOf(index), true));
      const drops = alike.map((unfinished): Alteration => ({ kind: 'drop-index', table, index: unfinished }));
      return spelt(...drops, { ...alteration, index: { ...index, name } });
    }
    case 'add-check': {
      const { table, check } = alteration;
      const alike = await checkLike(session, table, check, (await ownConstraints(session, table)).checks);
      if (alike) return alike.isUnproven && !check.isUnproven ? [validate(table, alike.name)] : [];
      return spelt({
        ...alteration,
        check: { ...check, name: await freeName(session, table, check.name, check.condition.sql, false) },
      });
    }
    case 'add-foreign-key': {
      const { table, key } = alteration;
      const alike = keyLike(key, (await ownConstraints(session, table)).foreignKeys);
      if (alike) return alike.isUnproven && !key.isUnproven ? [validate(table, alike.name)] : [];
      return spelt({
        ...alteration,
        key: { ...key, name: await freeName(session, table, key.name, keyShapeOf(key), false) },
      });
    }
  }
  return spelt(alteration);
}
